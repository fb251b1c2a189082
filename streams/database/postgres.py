"""The database that many machines share. Each namespace is a schema."""

import re
from functools import cache
from hashlib import blake2b
from typing import Any

import psycopg
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import Connection, Double, Table, create_engine, text
from sqlalchemy.dialects import postgresql

from streams.database.connection import ENGINE_OPTIONS, Database, Rows, driver_of
from streams.errors import Collision, Unavailable, WeighpointError

_LONGEST_NAME = 63
_NEVER = 1 << 62
_DEFAULTS = {"connect_timeout": "5", "keepalives_idle": "20", "tcp_user_timeout": "30000"}
_SESSION = """
SET search_path = "{schema}";
SET random_page_cost = 1.1;  -- or it would read a whole list to change a few of its rows
SET jit = off;  -- compiling would take longer than any of these queries
SET statement_timeout = '60s';  -- with the next, this frees the locks of a frozen process
SET idle_in_transaction_session_timeout = '30s';
"""
_REFUSED = re.compile(
    r"authentication failed|no password supplied|pg_hba\.conf|(role|database) .* does not exist"
)
# These pass too: a failover has left this server a standby, or a restore is under way.
_PASSING = (
    *(psycopg.OperationalError, psycopg.InterfaceError, errors.IdleInTransactionSessionTimeout),
    *(errors.ReadOnlySqlTransaction, errors.UndefinedTable),
)


class Postgres(Database):
    _driver_error = psycopg.Error

    def __init__(self, url: str, namespace: str) -> None:
        super().__init__()
        try:
            self._parameters: dict[str, Any] = {**_DEFAULTS, **conninfo_to_dict(url)}
        except psycopg.Error:  # whose text would repeat the password
            raise WeighpointError("The database's PostgreSQL URL is not valid.") from None
        self.schema = namespace
        if len(namespace) > _LONGEST_NAME or namespace.startswith("pg_"):
            self.schema = f"weighpoint_{blake2b(namespace.encode(), digest_size=12).hexdigest()}"
        self.engine = create_engine(
            "postgresql+psycopg://", creator=self._connect, **ENGINE_OPTIONS
        )

    def _connect(self) -> psycopg.Connection[Any]:
        # A plan that was made while a table was empty would go on reading all of it. So a plan is
        # kept only where a statement asks for that.
        connection = psycopg.connect(**self._parameters, autocommit=True, prepare_threshold=_NEVER)
        connection.execute(_SESSION.format(schema=self.schema).encode())
        return connection

    def append(self, table: Table, rows: Rows) -> None:
        with (
            self.connection() as connection,
            driver_of(connection)
            .cursor()
            .copy(f'COPY "{table.name}" FROM STDIN (FORMAT BINARY)') as copy,
        ):
            copy.set_types(_types(table))
            for row in rows:
                copy.write_row(row)

    def keep_others_out(self) -> None:
        self.run(text("LOCK TABLE log IN EXCLUSIVE MODE"))

    def compact(self) -> bool:
        """Autovacuum frees the space, and later rows overwrite it."""
        return True

    def _put(self, connection: Connection, table: Table, columns: Rows, ending: str) -> None:
        arrays = ", ".join(f"%b::{kind}[]" for kind in _types(table))
        values = [
            [each if each is None else float(each) for each in column]
            if isinstance(declared.type, Double)
            else list(column)
            for declared, column in zip(table.columns, columns, strict=True)
        ]
        statement = f'INSERT INTO "{table.name}" SELECT * FROM unnest({arrays}) {ending}'
        driver_of(connection).execute(statement, values, prepare=True)

    def _execute(self, connection: Connection, sql: str, values: Any, same_plan: bool) -> Any:
        return driver_of(connection).execute(sql, values, prepare=same_plan)

    def _translate(self, error: Any) -> Exception | None:
        said = " ".join(str(error).partition("DETAIL")[0].partition("CONTEXT")[0].split())
        if isinstance(error, errors.UniqueViolation | errors.DeadlockDetected):
            return Collision()
        if isinstance(error, errors.InsufficientPrivilege) or (
            isinstance(error, psycopg.OperationalError) and _REFUSED.search(said)
        ):
            return WeighpointError(
                f"PostgreSQL refuses this user: {said}. Check the database's URL."
            )
        if isinstance(error, _PASSING):
            self.engine.dispose()  # the other connections are as dead, or lead to the same standby
            return Unavailable(f"PostgreSQL is unavailable: {said}")
        return None


@cache
def _types(table: Table) -> list[str]:
    dialect = postgresql.dialect()  # type: ignore[no-untyped-call]
    declared = (column.type.compile(dialect) for column in table.columns)
    return [each.partition(" COLLATE")[0].lower() for each in declared]
