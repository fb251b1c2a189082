"""A look over everyone, for what no batch can see: stopped feeds, and the program's totals.

One process takes it and stores it. Every other reads the result.
"""

from collections import Counter
from functools import lru_cache
from itertools import pairwise

import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from streams.database import installation, lists, log
from streams.database.connection import Database, as_json
from streams.database.installation import Installation
from streams.engine import classes
from streams.events.times import day_at, midnight
from streams.models.card import DROPOUT_MODELS
from streams.monitor.attendance.status import STATUSES
from streams.monitor.feeds import Census, Stop
from streams.monitor.header import MODELS
from streams.monitor.rules import Rules
from streams.monitor.weight.patterns import PATTERNS
from streams.state.people import People

_FRESH_SECONDS = 600
_FRESH_SECONDS_A_PERSON = 0.0005  # so that reading a million or more takes little of the time
_FEW_PEOPLE = 1000  # so few are read again after any event
_COUNTABLE = 100_000
_DRIFT_PEOPLE = 100  # with fewer, chance alone looks like drift
_USUAL_IMPORT_DAYS, _IMPORTS_REMEMBERED_DAYS = 7, 100


class Survey(Struct, frozen=True):
    at: float = 0
    revision: int = -1
    arrivals: int = -1
    people: int = 0
    stops: list[Stop] = []  # their absence alerts wait
    overdue: list[Stop] = []  # those of them that are not just waiting for their next import
    statuses: dict[str, int] = {}
    patterns: dict[str, int] = {}  # of active people, as are the scores
    tenths: dict[str, list[int]] = {}  # for each model, how many people are in each tenth of risk
    drift: dict[str, float] = {}
    programs: dict[str, dict[str, int]] = {}  # the statuses in each
    unknown_programs: dict[str, int] = {}  # names that enrolments give, with their people


def stored(seen: Installation) -> Survey:
    return _decode(seen.survey) if seen.survey else Survey()


@lru_cache(maxsize=4)
def _decode(text: str) -> Survey:
    return msgspec.json.decode(text, type=Survey)


def is_fresh(db: Database, moment: float) -> bool:
    seen = installation.read(db)
    last = stored(seen)
    fresh_for = max(_FRESH_SECONDS, last.people * _FRESH_SECONDS_A_PERSON)
    if abs(moment - last.at) > fresh_for or last.revision != seen.revision:
        return False
    if last.arrivals == seen.arrivals or last.people > _COUNTABLE:
        return True
    return last.people >= _FEW_PEOPLE and abs(lists.size(db) - last.people) < last.people / 10


def refresh(people: People, moment: float) -> Survey:
    classes.take_stock(people, moment)
    survey = take(people, moment)
    installation.change(people.db, survey=as_json(survey))
    return survey


def take(people: People, moment: float) -> Survey:
    db, (seen, config, *_) = people.db, people.situation()
    today = day_at(moment, config.rules.timezone)
    census, patterns, scores = Census(today), Counter[str](), []
    unknown = Counter[str]()
    for page in log.pages_of_ids(db, 512, ongoing=True):
        for states in people.readable(page):
            for rules, who in config.programs.as_judged(states):
                census.add(states if len(who) == len(states) else states.take(who), rules)
            unknown.update(config.programs.unknown_among(states))
            active = states.headers["status"] == STATUSES.index("active")
            patterns.update(
                [*PATTERNS, "unknown"][i] for i in states.headers["pattern"][active].tolist()
            )
            scores.append(states.headers["scores"][active])

    tenths, drift, every = {}, {}, np.concatenate([np.zeros((0, len(MODELS))), *scores]).round(4)
    for model in DROPOUT_MODELS:
        own = every[:, MODELS.index(model)]
        own = own[~np.isnan(own)]
        tenths[str(model)] = np.histogram(own, 10, (0, 1))[0].tolist()
        if len(own) >= _DRIFT_PEOPLE and not np.isnan(
            index := config.models.cards[model].drift(own)
        ):
            drift[str(model)] = index
    stops, programs = census.stops(), lists.statuses_by_program(db)
    statuses = dict(sum((Counter(each) for each in programs.values()), Counter[str]()))
    overdue = [
        stop for stop in stops if _is_overdue(db, stop, today, config.programs.of(stop.program))
    ]
    counts = seen.revision, seen.arrivals, sum(statuses.values())
    found = Survey(moment, *counts, stops, overdue, statuses, dict(patterns), tenths, drift)
    return replace(found, programs=programs, unknown_programs=dict(unknown))


def _is_overdue(db: Database, stop: Stop, today: int, rules: Rules) -> bool:
    """Between two imports a feed is always quiet. It has stopped once the next one is late."""
    began = midnight(stop.since - _IMPORTS_REMEMBERED_DAYS, rules.timezone)
    days = [day_at(at, rules.timezone) for at in log.import_times(db, began)]
    if not days or days[-1] < stop.since - 1:  # its last events did not come by an import
        return True
    usual = max([_USUAL_IMPORT_DAYS, *(later - earlier for earlier, later in pairwise(days))])
    return today - rules.entry_lag_days - stop.since > usual + rules.feed_quiet_days
