"""The tabq service."""

from importlib.metadata import version

VERSION = version("tabq")
