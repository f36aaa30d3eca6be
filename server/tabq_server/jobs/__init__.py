"""From a request's settings to stored results: queued runs, batches, an executor, the store."""
