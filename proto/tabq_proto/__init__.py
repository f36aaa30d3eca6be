"""What the client and the server share: the wire format, CSV columns and colours."""
