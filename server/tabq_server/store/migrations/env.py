"""Alembic runs this to migrate, inside the transaction that opening.py has begun."""

from alembic import context

from tabq_server.store.opening import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
