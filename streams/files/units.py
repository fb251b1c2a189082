"""Whether a column's weights can be read at all, which no single cell can tell."""

import re

from streams.errors import Unreadable
from streams.events.schema import Unit
from streams.files.cells import POUNDS_A_STONE, is_blank, names_unit
from streams.files.options import Unclear

_DECIMAL = re.compile(r"\d\d?[.,](\d{1,15})", re.ASCII)


class UnitSurvey:
    def __init__(self) -> None:
        self._bare = self._named = self._decimal = False
        self._dotted: str | None = None

    def add(self, cell: str, unit: Unit | None, row_has_unit: bool) -> None:
        """`unit` is that of the cell's column or table."""
        if unit == "st" and (match := _DECIMAL.fullmatch(cell)):
            if len(match[1]) > 2 or int(match[1]) >= POUNDS_A_STONE:
                self._decimal = True
            elif int(match[1]) >= 10:
                self._dotted = cell
        elif not (unit or self._named or is_blank(cell)):
            self._bare, self._named = True, row_has_unit or names_unit(cell)

    def check(self) -> None:
        if self._bare and not self._named:
            raise Unclear("its weights have no unit. Give --unit kg or --unit lb.", "unit")
        if self._dotted and not self._decimal:
            raise Unreadable(
                f"{self._dotted} could be stones and pounds or a decimal. Write 13st 10lb, or "
                "give stones and pounds a column each."
            )
