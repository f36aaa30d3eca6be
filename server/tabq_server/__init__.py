"""The tabq service."""

from tabq_proto import VERSION

__all__ = ["VERSION"]
