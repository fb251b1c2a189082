"""A large table repeats its people, times and weights. Each is read and checked only once."""

from collections.abc import Callable
from operator import itemgetter

from msgspec.structs import replace

from streams.events.parse import BadEvent
from streams.events.schema import WeighIn
from streams.files.rows import Table

_KEPT = 200_000  # of each


class Repeats:
    def __init__(self, table: Table, time_in: Callable[[Table, list[str]], str]) -> None:
        header, at = table.header, table.header.at
        self._table, self._time_in, self._width = table, time_in, len(header.cells)
        self._who = _cells(at.get("participant_id"), header.surname, *table.marks.values())
        self._when = _cells(at["date"], at.get("time"), at.get("timezone"))
        rest = (at[role] for role in at.keys() - {"participant_id", "date", "time"})
        self._what = _cells(*(column.at for column in header.weights), header.metric, *rest)
        self._people: dict[object, str] = {}
        self._times: dict[object, str] = {}
        self._weights: dict[object, WeighIn] = {}

    def learn(self, cells: list[str], event: WeighIn) -> None:
        """From a row that was one good weigh-in, and nothing else."""
        if len(self._weights) < _KEPT and not event.event_id:
            self._people[self._who(cells)] = event.participant_id
            self._weights[self._what(cells)] = event

    def weigh_in(self, cells: list[str]) -> WeighIn | None:
        """None if the row has to be read in full."""
        who, like = self._people.get(self._who(cells)), self._weights.get(self._what(cells))
        if not (who and like and len(cells) == self._width):
            return None
        if time := self._times.get(when := self._when(cells)):
            return replace(like, participant_id=who, time=time)
        try:
            event = replace(like, participant_id=who, time=self._time_in(self._table, cells))
            self._table.parser.check(event)
        except BadEvent:
            return None
        if len(self._times) == _KEPT:
            self._times.clear()
        self._times[when] = event.time
        return event


def _cells(*columns: int | None) -> Callable[[list[str]], object]:
    present = {at for at in columns if at is not None}
    return itemgetter(*present) if present else lambda _: None
