"""How calls arrive: gRPC and REST, who is let in, and the embedded and standalone servers."""
