"""Run by Alembic, on the connection that `mcp_server.store.migrate` has locked."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], render_as_batch=True)
with context.begin_transaction():
    context.run_migrations()
