"""Opens a database, and brings its schema up to this version's."""

from pathlib import Path

from sqlalchemy import inspect, select, text

from streams.database import tables
from streams.database.connection import Database
from streams.database.sqlite import APPLICATION_ID, Sqlite
from streams.errors import WeighpointError


def is_postgres(location: str) -> bool:
    return location.startswith(("postgresql://", "postgres://"))


class NotSetUp(WeighpointError):
    def __init__(self) -> None:
        super().__init__("The database is empty, or of an earlier version.")


def open_database(location: str, namespace: str | None = None, *, set_up: bool = True) -> Database:
    """A PostgreSQL URL or a file's path. Without a namespace, a file opens whichever it holds.

    Without `set_up`, it raises NotSetUp rather than create or upgrade anything.
    """
    if is_postgres(location):
        from streams.database.postgres import Postgres

        database: Database = Postgres(location, namespace or "weighpoint")
    elif "://" in location:
        raise WeighpointError("The database is a file path, or a postgresql:// URL.")
    elif set_up or Path(location).expanduser().exists():
        database = Sqlite(Path(location).expanduser())
    else:
        raise NotSetUp
    try:
        if (found := format_of(database)) != tables.FORMAT:
            check_format(found)
            if not set_up:
                raise NotSetUp
            from streams.database.migrations import migrate

            migrate(database, namespace or "weighpoint")
        owner = database.value(select(tables.installation.c.namespace))
    except BaseException:
        database.close()
        raise
    if isinstance(database, Sqlite) and namespace not in (None, owner):
        database.close()  # a file has no schemas, so each further namespace has a file beside it
        return open_database(f"{location}.{namespace}", namespace, set_up=set_up)
    return database


def format_of(database: Database) -> int:
    """0 for a database that is empty."""
    if isinstance(database, Sqlite):
        ((owner, version, size),) = database.rows(
            text(
                "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master) "
                "FROM pragma_application_id, pragma_user_version"
            )
        )
        if size and owner != APPLICATION_ID:
            raise WeighpointError(f"{database.path} is another program's database.")
        return int(version)
    with database.connection() as connection:
        if not inspect(connection).has_table("alembic_version"):
            return 0
    return int(database.value(text("SELECT version_num FROM alembic_version")))


def check_format(found: int) -> None:
    if found > tables.FORMAT:
        raise WeighpointError(
            f"The stored data has format {found}, and this version reads up to {tables.FORMAT}. "
            "Upgrade Weighpoint."
        )
