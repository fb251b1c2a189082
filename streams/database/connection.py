"""Transactions and bulk writes. Everything else in this package is the same for both databases."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cache
from typing import Any

import msgspec
from sqlalchemy import Connection, Engine, Executable, Table
from sqlalchemy.exc import DBAPIError, SQLAlchemyError
from sqlalchemy.exc import TimeoutError as PoolTimeout

from streams.database.routine import Routine, prepared
from streams.database.tables import Text, storable
from streams.errors import Collision, Unavailable

Rows = Sequence[Sequence[Any]]  # each with a value for every column of its table, in their order

# Transactions are begun by hand, so that a lone read takes one round trip.
ENGINE_OPTIONS: dict[str, Any] = {
    "isolation_level": "AUTOCOMMIT",
    "hide_parameters": True,  # they hold health data
    "pool_use_lifo": True,
    "max_overflow": 20,
}


class Database(ABC):
    """Safe from any thread. A passing fault raises Unavailable."""

    engine: Engine
    _driver_error: type[Exception]
    _begin = "BEGIN"
    _one_writer: AbstractContextManager[Any] = nullcontext()

    def __init__(self) -> None:
        self._open = threading.local()

    @property
    def _transaction(self) -> Connection | None:
        return getattr(self._open, "connection", None)

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        """The one that this thread has a transaction on, if any."""
        try:
            if joined := self._transaction:
                yield joined
                return
            with self.engine.connect() as connection:
                try:
                    yield connection
                except self._driver_error:  # from a direct call, so the pool might keep a dead one
                    connection.invalidate()
                    raise
        except PoolTimeout:
            raise Unavailable("The database is too busy.") from None
        except (DBAPIError, self._driver_error) as error:
            if translated := self._translate(getattr(error, "orig", error)):
                raise translated from None
            raise

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """All that this thread does meanwhile is one transaction."""
        if joined := self._transaction:
            yield joined
            return
        with self._one_writer, self.connection() as connection:
            driver_of(connection).execute(self._begin)
            self._open.connection = connection
            try:
                yield connection
                ended = driver_of(connection).execute("COMMIT")
                # PostgreSQL's answer if a statement had failed, and its error was caught.
                if getattr(ended, "statusmessage", None) == "ROLLBACK":
                    raise Collision
            except BaseException:
                with suppress(SQLAlchemyError):  # the fault may have ended it already
                    connection.exec_driver_sql("ROLLBACK")
                raise
            finally:
                self._open.connection = None

    def rows(self, query: Executable, **parameters: Any) -> Sequence[Any]:
        with self.connection() as connection:
            return connection.execute(query, parameters).all()

    def column(self, query: Executable, **parameters: Any) -> list[Any]:
        return [row[0] for row in self.rows(query, **parameters)]

    def value(self, query: Executable, **parameters: Any) -> Any:
        return next(iter(self.column(query, **parameters)), None)

    def run(self, statement: Executable, **parameters: Any) -> int:
        """How many rows it changed."""
        with self._one_writer, self.connection() as connection:
            return connection.execute(statement, parameters).rowcount

    def routine(self, statement: Routine, **parameters: Any) -> list[tuple[Any, ...]]:
        """For a statement that is a constant, and runs with every batch. It is compiled once and
        goes straight to the driver, at a third of the cost. Its rows are plain tuples."""
        with self._one_writer if statement.is_dml else nullcontext(), self.connection() as opened:
            sql, bind, has_rows, same_plan = prepared(statement, opened.dialect)
            cursor = self._execute(opened, sql, bind(parameters), same_plan)
            return cursor.fetchall() if has_rows else []

    def put(
        self,
        table: Table,
        rows: Rows,
        replacing: Sequence[str] | None = None,
        *,
        adding: bool = False,
        only_if: str = "true",
    ) -> None:
        """Where a key is taken, it replaces these columns, or all of them; or it adds to them.

        `only_if` is a test in SQL of the row that is there. It knows the new one as `excluded`.
        """
        if not rows:
            return
        width, names = len(table.primary_key), None if replacing is None else tuple(replacing)
        # In order of key, so that two writers cannot deadlock; and each key once.
        unique = {tuple(row[:width]): row for row in rows}
        columns: list[Sequence[Any]] = list(zip(*map(unique.get, sorted(unique)), strict=True))
        for i, column in enumerate(table.columns):
            if isinstance(column.type, Text):
                columns[i] = [each and storable(each) for each in columns[i]]
        with self.writing() as connection:
            self._put(connection, table, columns, _on_conflict(table, names, adding, only_if))

    def close(self) -> None:
        self.engine.dispose()

    @abstractmethod
    def append(self, table: Table, rows: Rows) -> None:
        """By the driver's fastest way, within `writing`. Raises Collision if a key is taken."""

    @abstractmethod
    def keep_others_out(self) -> None:
        """Within `writing`: until it ends, nobody else can add to the log."""

    @abstractmethod
    def compact(self) -> bool:
        """Clears deleted rows out of its files. False if it cannot now."""

    def _execute(self, connection: Connection, sql: str, values: Any, same_plan: bool) -> Any:
        return driver_of(connection).execute(sql, values)

    @abstractmethod
    def _put(self, connection: Connection, table: Table, columns: Rows, ending: str) -> None: ...

    @abstractmethod
    def _translate(self, error: Any) -> Exception | None:
        """The driver's error as one of ours. None if it is a mistake in the call."""


def driver_of(connection: Connection) -> Any:
    return connection.connection.driver_connection


@cache
def _on_conflict(
    table: Table, replacing: tuple[str, ...] | None, adding: bool, only_if: str
) -> str:
    key = table.primary_key.columns.keys()
    names = [c.name for c in table.columns if c.name not in key] if replacing is None else replacing
    change = '"{0}" = excluded."{0}"' + f' + "{table.name}"."{{0}}"' * adding
    changes = ", ".join(map(change.format, names))
    action = f"UPDATE SET {changes} WHERE {only_if}" if names else "NOTHING"
    conflict = ", ".join(f'"{name}"' for name in key)
    return f"ON CONFLICT ({conflict}) DO {action}"


def as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()
