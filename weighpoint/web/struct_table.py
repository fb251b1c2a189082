"""A table of users, tokens, invitations or sessions, read and written as structs."""

from collections.abc import Iterable
from typing import Any, Generic, TypeVar

import msgspec
from sqlalchemy import Table, bindparam, delete, select, update

from streams.database.connection import Database

T = TypeVar("T")


class StructTable(Generic[T]):
    """The fields of a `who` are columns like any other."""

    def __init__(self, db: Database, table: Table, kind: type[T]) -> None:
        self._db, self._table, self._kind = db, table, kind
        self._one = select(table).where(table.c.key == bindparam("key"))

    def get(self, key: str) -> T | None:
        return self._as_structs(self._db.rows(self._one, key=key)).get(key)

    def all(self) -> dict[str, T]:
        return self._as_structs(self._db.rows(select(self._table)))

    def _as_structs(self, found: Iterable[Any]) -> dict[str, T]:
        rows = ({str(name): value for name, value in row._mapping.items()} for row in found)
        return {
            row["key"]: msgspec.convert(row | {"who": row}, self._kind)
            for row in rows
            if not row.get("ended")
        }

    def put(self, key: str, value: T) -> None:
        row = msgspec.to_builtins(value)
        row |= row.get("who", {}) | {"key": key, "ended": False}
        self._db.put(self._table, [[row[column.name] for column in self._table.columns]])

    def end(self, key: str) -> None:
        """The row stays, or importing an older export would fill its place again."""
        blank = {name: "" for name in ("name", "password_hash") if name in self._table.c}
        self._db.run(
            update(self._table).where(self._table.c.key == key).values(ended=True, **blank)
        )

    def delete(self, key: str) -> bool:
        """True for just one of any callers who race to delete it."""
        return self._db.run(delete(self._table).where(self._table.c.key == key)) == 1
