"""The latest value of a measurement is beyond a limit that the program has set."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf, isfinite
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta, Struct

from streams.events.parse import plain_kind
from streams.events.schema import Kind, Unit
from streams.monitor import settings
from streams.monitor.alerts import Facts
from streams.monitor.day import Day
from streams.monitor.history.entries import code, days_of
from streams.monitor.history.verdicts import Records, records_of
from streams.monitor.ragged import NEVER, NONE, Floats, Ints, changes
from streams.monitor.rules.rule import AS_BEFORE, Risk, Rule, iso, on, only
from streams.monitor.states import States


class Limit(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    measurement: Kind
    above: float | None = None
    below: float | None = None

    def __post_init__(self) -> None:
        given = [each for each in (self.below, self.above) if each is not None]
        if not given or not all(map(isfinite, given)) or given != sorted(given):
            raise ValueError("a limit needs a number as above or below, with below the smaller")

    @property
    def kind(self) -> str:
        return plain_kind(self.measurement)


@dataclass(frozen=True, kw_only=True)
class Settings(settings.Settings):
    limits: tuple[Limit, ...] = ()
    # How long a value counts. A stored state keeps signals for only 56 days.
    limit_days: Annotated[int, Meta(ge=1, le=56)] = 28


class _Beyond(NamedTuple):
    """For each person, their latest value if it is beyond the limit; otherwise `day` is NONE."""

    day: Ints
    value: Floats


class MeasurementLimit(Rule[Settings]):
    kind, label = "measurement_limit", "Beyond a limit"

    def after_find(self, states: States, who: Ints, today: Ints, rules: Settings) -> None:
        headers = states.headers
        headers["found"][who, self.row] = headers["figures"][who, self.row, 0] = NEVER
        if not rules.limits:
            return
        first_day = _first_day(headers["first_day"], today, rules)[who]
        records = records_of(states, who)
        days = np.array([_beyond(records, each, first_day).day for each in rules.limits])
        latest = days.max(axis=0)
        headers["found"][who, self.row] = only(latest > NONE, latest)
        # A coach who has answered one measurement has not seen another.
        for place in np.flatnonzero(
            (headers["opened_on"][who, self.row] < NEVER) & (latest > NONE)
        ):
            (alert,) = (a for a in states.details_of(who[place]).open_alerts if a.kind == self.kind)
            named = [each["measurement"] for each in alert.facts["values"]]
            untold = days[[each.kind not in named for each in rules.limits], place]
            if (untold > NONE).any():
                headers["figures"][who[place], self.row, 0] = untold.max()

    def onsets(self, day: Day, risks: Sequence[Risk], rules: Settings) -> Ints:
        latest = day["found"][:, self.row]
        holds = (latest < NEVER) & (latest >= _first_day(day["first_day"], day.today, rules))
        return only(holds, np.where(self.is_open(day), AS_BEFORE, np.minimum(latest, day.today)))

    def worse_on(self, day: Day) -> Ints:
        return only(self.is_open(day), day.states.headers["figures"][:, self.row, 0].astype(int))

    def facts(self, day: Day, person: int, risks: Sequence[Risk], rules: Settings) -> Facts:
        who, values = np.array([person]), []
        records = records_of(day.states, [person])
        for limit in rules.limits:
            found = _beyond(records, limit, _first_day(day["first_day"], day.today, rules)[who])
            if found.day[0] > NONE:
                value = float(found.value[0])
                side = "above" if limit.above is not None and value > limit.above else "below"
                beyond = {"side": side, "limit": getattr(limit, side), "on": iso(found.day[0])}
                values.append({"measurement": limit.kind, "value": value} | beyond)
        return {"values": values}

    def words(self, facts: Facts, unit: Unit) -> str:
        return " ".join(
            f"{each['measurement'].replace('_', ' ').capitalize()} was {each['value']:,.10g} on "
            f"{on(each['on'])}, {each['side']} the limit of {each['limit']:,.10g}."
            for each in facts["values"]
        )


def _first_day(of_episode: Ints, today: Ints, rules: Settings) -> Ints:
    return np.maximum(of_episode, today - rules.entry_lag_days - rules.limit_days + 1)


def _beyond(records: Records, limit: Limit, first_day: Ints) -> _Beyond:
    table, people = records.table, len(first_day)
    at = np.flatnonzero((table["signal"] == code(f"measurement:{limit.kind}")) & ~records.void)
    owner, value = records.bounds[1:].searchsorted(at, "right"), table["value"][at]
    low, high = (
        -inf if limit.below is None else limit.below,
        inf if limit.above is None else limit.above,
    )
    excess = np.maximum(value - high, low - value)
    # Of values with one time, as a table of dates gives them, the furthest out counts.
    order = np.lexsort((value, -excess, -table["ms"][at], owner))
    latest = order[changes(owner[order])] if len(at) else order
    day = days_of(table[at])
    latest = latest[(excess[latest] > 0) & (day[latest] >= first_day[owner[latest]])]
    found = _Beyond(np.full(people, NONE), np.zeros(people))
    found.day[owner[latest]], found.value[owner[latest]] = day[latest], value[latest]
    return found
