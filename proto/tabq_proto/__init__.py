"""What the client and the server share: the wire format, CSV columns and colours."""

VERSION = "0.2.0"  # of all of tabq; pyproject.toml reads it here
