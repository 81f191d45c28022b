"""Alembic's entry point. `db.schema.upgrade` supplies the connection and owns the transaction."""

from alembic import context

from db.models import Base

context.configure(context.config.attributes["connection"], target_metadata=Base.metadata, transactional_ddl=True)
context.run_migrations()
