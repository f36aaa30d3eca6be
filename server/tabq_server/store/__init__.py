"""All that is kept, and the only place with SQL.

The query modules are plain functions of a connection, from `Database.read` or `Database.write`.
"""
