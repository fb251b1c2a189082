"""A look over everyone, for what no batch can see: stopped feeds, and the program's totals.

One process takes it and stores it. Every other reads the result.
"""

from collections import Counter

import numpy as np
from msgspec.structs import replace

from streams.database import installation, lists, log, schedule
from streams.database.connection import Database, as_json
from streams.database.surveys import Survey, stored
from streams.engine import classes
from streams.engine.overdue import overdue_among
from streams.events.times import day_at
from streams.models.card import DROPOUT_MODELS
from streams.models.scorer import Models
from streams.monitor.attendance.status import STATUSES
from streams.monitor.feeds import Census
from streams.monitor.header import MODELS
from streams.monitor.history.entries import SIGNAL_DAYS
from streams.monitor.outages import Outage, SignalCensus
from streams.monitor.programs import Programs
from streams.monitor.ragged import Floats
from streams.monitor.weight.patterns import PATTERNS
from streams.state.people import People

_FRESH_SECONDS = 600
_FRESH_SECONDS_A_PERSON = 0.0005  # so that reading a million or more takes little of the time
_FEW_PEOPLE = 1000  # so few are read again after any event
_COUNTABLE = 100_000
_DRIFT_PEOPLE = 100  # with fewer, chance alone looks like drift
_OUTAGES_REMEMBERED_DAYS = 150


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
    last, survey = stored(installation.read(people.db)), take(people, moment)
    with people.db.writing():
        installation.change(people.db, survey=as_json(survey))
        # Scores were made with the last survey. Today is left out until its entry comes anyway.
        today = day_at(moment, people.config.rules.timezone)
        if _past_days(last, today) != _past_days(survey, today):
            schedule.judge_again(people.db, leavers_too=False)
    return survey


def take(people: People, moment: float) -> Survey:
    db, (seen, config, *_) = people.db, people.situation()
    today = day_at(moment, config.rules.timezone)
    census, patterns, scores = Census(today), Counter[str](), []
    signals = SignalCensus(today, config.models.running["engagement"].signals)
    unknown = Counter[str]()
    for page in log.pages_of_ids(db, 512, ongoing=True):
        for states in people.readable(page):
            for rules, who in config.programs.as_judged(states):
                own = states if len(who) == len(states) else states.take(who)
                census.add(own, rules)
                signals.add(own, rules)
            unknown.update(config.programs.unknown_among(states))
            active = states.headers["status"] == STATUSES.index("active")
            patterns.update(
                [*PATTERNS, "unknown"][i] for i in states.headers["pattern"][active].tolist()
            )
            scores.append(states.headers["scores"][active])

    tenths, drift = _spread(np.concatenate([np.zeros((0, len(MODELS))), *scores]), config.models)
    stops, programs = census.stops(), lists.statuses_by_program(db)
    statuses = dict(sum((Counter(each) for each in programs.values()), Counter[str]()))
    outages = _with_older(list(signals.outages()), stored(seen).outages, today, config.programs)
    overdue = overdue_among(db, stops, outages, signals, today, config.programs)
    counts = seen.revision, seen.arrivals, sum(statuses.values())
    found = Survey(moment, *counts, stops, overdue, statuses, dict(patterns), tenths, drift)
    return replace(found, programs=programs, unknown_programs=dict(unknown), outages=outages)


def _spread(scores: Floats, models: Models) -> tuple[dict[str, list[int]], dict[str, float]]:
    """For each model: how many people are in each tenth of risk, and the drift since training."""
    tenths, drift = {}, {}
    for model in DROPOUT_MODELS:
        risks = scores[:, MODELS.index(model)].round(4)
        risks = risks[~np.isnan(risks)]
        tenths[str(model)] = np.histogram(risks, 10, (0, 1))[0].tolist()
        if len(risks) >= _DRIFT_PEOPLE and not np.isnan(index := models.cards[model].drift(risks)):
            drift[str(model)] = index
    return tenths, drift


def _past_days(survey: Survey, today: int) -> set[tuple[object, ...]]:
    return {(*each.feed, day) for each in survey.outages for day in each.days if day < today}


def _with_older(
    found: list[Outage], before: list[Outage], today: int, programs: Programs
) -> list[Outage]:
    """With the days that a census no longer reaches: the chart of a risk goes further back."""
    outages = {each.feed: each for each in found}
    for each in before:
        first = today - programs.of(each.program).entry_lag_days - SIGNAL_DAYS
        if older := [day for day in each.days if today - _OUTAGES_REMEMBERED_DAYS < day < first]:
            now = outages.get(each.feed, each._replace(days=[], stopped=False))
            outages[each.feed] = now._replace(days=now.days + older)
    return list(outages.values())
