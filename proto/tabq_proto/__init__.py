"""The wire format that the client and the server share."""
