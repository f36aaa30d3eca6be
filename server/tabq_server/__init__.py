"""The tabq service. Imports point down: api, jobs, store, worlds, engine."""
