"""One function for each call of the service, named after it."""
