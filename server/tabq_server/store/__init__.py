"""All that is kept, and the only place with SQL.

The query modules are plain functions of a connection, from `Database.read` or `Database.write`.
They fetch all of a query's rows at once, or else read them within `with connection.execute(...)`.
A cursor that is left open would hold its connection to that moment, even back in the pool.
"""
