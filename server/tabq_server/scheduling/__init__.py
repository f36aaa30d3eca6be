"""From queued runs to stored results: batches, executors, and which experiment trains next."""
