"""Alembic brings a database up to this version's format. Only this package knows format 1."""

from pathlib import Path

from sqlalchemy import text

from streams.database.connection import Database
from streams.database.sqlite import APPLICATION_ID, Sqlite
from streams.database.tables import FORMAT


def migrate(db: Database, namespace: str) -> None:
    """In one transaction, so that an interruption changes nothing."""
    from alembic import command  # slow to import, and seldom needed
    from alembic.config import Config

    config = Config(attributes={"database": db, "namespace": namespace})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    if isinstance(db, Sqlite):
        db.pragma("journal_mode = WAL")
    with db.writing() as connection:
        if not connection.in_transaction():
            connection.begin()  # or Alembic would take the transaction for its own, and end it
        if not isinstance(db, Sqlite):  # workers that start together take turns
            db.run(text("SELECT pg_advisory_xact_lock(:id)"), id=APPLICATION_ID)
            if not db.value(text("SELECT current_schema()")):
                db.run(text(f'CREATE SCHEMA "{getattr(db, "schema")}"'))  # noqa: B009
        command.upgrade(config, str(FORMAT))
        if isinstance(db, Sqlite):
            db.pragma(f"application_id = {APPLICATION_ID}")
            db.pragma(f"user_version = {FORMAT}")  # which makes older versions refuse the file
