"""The latest look over everyone, as it is stored. `streams.engine.survey` takes it."""

from collections.abc import Sequence
from functools import lru_cache

import msgspec
from msgspec import Struct

from streams.database.installation import Installation
from streams.monitor.feeds import Stop
from streams.monitor.outages import Outage


class Survey(Struct, frozen=True):
    at: float = 0
    revision: int = -1
    arrivals: int = -1
    people: int = 0
    stops: list[Stop] = []  # their absence alerts wait
    # To tell the operator of: stops and stopped signals that are not just between two imports.
    overdue: list[Stop] = []
    statuses: dict[str, int] = {}
    patterns: dict[str, int] = {}  # of active people, as are the scores
    tenths: dict[str, list[int]] = {}  # for each model, how many people are in each tenth of risk
    drift: dict[str, float] = {}
    programs: dict[str, dict[str, int]] = {}  # the statuses in each
    unknown_programs: dict[str, int] = {}  # names that enrolments give, with their people
    outages: list[Outage] = []  # of the signals that the model reads

    def outages_of(self, signals: Sequence[str]) -> list[Outage]:
        return [each for each in self.outages if each.signal in signals]


def stored(seen: Installation) -> Survey:
    return _decode(seen.survey) if seen.survey else Survey()


@lru_cache(maxsize=4)
def _decode(text: str) -> Survey:
    return msgspec.json.decode(text, type=Survey)
