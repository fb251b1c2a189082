"""Many values as one parameter or one answer, so that a statement is the same for any number."""

from typing import Any

from sqlalchemy import (
    Boolean,
    ColumnElement,
    LargeBinary,
    String,
    TableValuedAlias,
    TypeDecorator,
    bindparam,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import Function, FunctionElement

from streams.database.connection import as_json


class _Json(TypeDecorator[Any]):
    impl, cache_ok = String, True

    def process_bind_param(self, value: Any, dialect: Any) -> str:
        return as_json(value)


class _Among(FunctionElement[bool]):
    type, inherit_cache = Boolean(), True


class _EndToEnd(FunctionElement[bytes]):
    type, inherit_cache = LargeBinary(), True


class _Pairs(Function[Any]):
    inherit_cache = True


def among(column: ColumnElement[str], these: list[str] | None = None) -> ColumnElement[bool]:
    """The column is in `these`, or in the list or set that the statement is run with as such."""
    given = bindparam("these", these, type_=_Json, required=these is None)
    return _Among(column, given).as_comparison(1, 2)


def pairs() -> TableValuedAlias:
    """The dict that the statement is run with as `these`, in the columns `key` and `value`."""
    return _Pairs("pairs", bindparam("these", type_=_Json)).table_valued("key", "value")


def end_to_end(blobs: ColumnElement[bytes]) -> ColumnElement[bytes]:
    """Every row's bytes as one value."""
    return _EndToEnd(blobs)


def _spelled(kind: type, **by_dialect: str) -> None:
    @compiles(kind)
    def spell(element: Any, compiler: Any, **options: Any) -> str:
        parts = (compiler.process(each, **options) for each in element.clauses)
        return by_dialect[compiler.dialect.name].format(*parts)


_spelled(
    _Among,
    sqlite="{} IN (SELECT value FROM json_each({}))",
    postgresql="{} = ANY (ARRAY (SELECT json_array_elements_text({}::json)))",
)
_spelled(_Pairs, sqlite="json_each({})", postgresql="json_each_text({}::json)")
_spelled(_EndToEnd, sqlite="CAST(group_concat({}, '') AS BLOB)", postgresql="string_agg({}, '')")
