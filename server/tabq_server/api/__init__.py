"""The service, written once, and the two doors to it: gRPC and REST."""
