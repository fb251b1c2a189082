"""Alembic runs this file for `migrate`, inside its transaction."""

from alembic import context

with context.config.attributes["database"].connection() as connection:
    context.configure(connection)
    context.run_migrations()
