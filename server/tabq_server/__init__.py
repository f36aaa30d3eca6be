"""The tabq service. Imports point down: api, jobs, store, worlds, engine."""

from importlib.metadata import version

VERSION = version("tabq")
