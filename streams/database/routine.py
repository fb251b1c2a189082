"""Compiles a statement once, for the driver to run without SQLAlchemy in between."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

from sqlalchemy import Delete, Dialect, Select, Update
from sqlalchemy.sql.util import find_tables

from streams.database import tables

Routine = Select[*tuple[Any, ...]] | Update | Delete
_NEVER_GROW = frozenset((tables.installation, tables.offsets))


class Prepared(NamedTuple):
    sql: str
    bind: Callable[[dict[str, Any]], Any]  # from values by name to what the driver takes
    has_rows: bool
    same_plan: bool  # its tables never grow, so the plan that is made first will always do


@lru_cache(maxsize=256)
def prepared(statement: Routine, dialect: Dialect) -> Prepared:
    made: Any = statement.compile(dialect=dialect)
    constants = {name: each.value for each, name in made.bind_names.items() if not each.required}
    processors = {name: each.type.bind_processor(dialect) for each, name in made.bind_names.items()}

    def bind(given: dict[str, Any]) -> Any:
        values = constants | given
        for name, process in processors.items():
            values[name] = process(values[name]) if process else values[name]
        return [values[name] for name in made.positiontup] if made.positional else values

    same_plan = _NEVER_GROW.issuperset(find_tables(statement, include_crud=True))
    return Prepared(str(made), bind, len(statement.exported_columns) > 0, same_plan)
