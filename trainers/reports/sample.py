"""Zhou et al.'s selection of a study sample, fitted and classified by the monitor's own code."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from streams.events.profile import read_profile
from streams.monitor.baseline import EARLY_DAYS, weight_features
from streams.monitor.cohort import AllWeights
from streams.monitor.ragged import Bools, Floats, Ints, Series, changes
from streams.monitor.rules import Rules
from streams.monitor.weight.patterns import NO_PATTERN, PATTERNS, classify
from streams.monitor.weight.trajectory import Fit, fit
from streams.monitor.weight.trend import day_weights
from trainers.reports.source import Source
from trainers.simulator.calibration import ZHOU_GROUPS

MIN_KG, MAX_KG = 40, 250
MIN_DAYS, MAX_DAYS, MIN_RECORDS, MAX_GAP = 77, 365, 5, 30
GROUP_OF = {pattern: group for group, patterns in ZHOU_GROUPS.items() for pattern in patterns}
_NO_UNIT = re.compile(r"has no unit|^unit .* is not|`unit`|\$\.unit")
_OFF_SCALE = re.compile(r"^weight .* is outside")


@dataclass(frozen=True)
class Sample:
    source: Source
    who: Ints  # their places in the source
    weights: AllWeights  # of these people alone

    def __len__(self) -> int:
        return len(self.who)

    @cached_property
    def rules(self) -> Rules:
        return replace(self.source.rules, window_days=MAX_DAYS)

    @cached_property
    def fits(self) -> list[Fit]:
        return [fit(each, len(each.day) - 1, self.rules.numbers) for each in self.weights.each]

    @cached_property
    def day(self) -> Ints:
        """Of each weight, from that person's first."""
        days = self.weights.days
        day: Ints = days.day - days.first_day[days.owner]
        return day

    def patterns(self, rules: Rules) -> Ints:
        numbers = rules.numbers
        found = [classify(w, fit(w, len(w.day) - 1, numbers), numbers) for w in self.weights.each]
        return np.array(found, np.int64)

    @cached_property
    def people(self) -> pd.DataFrame:
        days, cohort = self.weights.days, self.source.cohort
        early = self.day <= EARLY_DAYS
        fortnight = Series.owned(len(self), days.owner[early], self.day[early])
        start = weight_features(fortnight, self.weights.kg[early], np.full(len(self), np.nan))
        profiles = [
            read_profile(cohort.episode(i).profile, day, np.nan)
            for i, day in zip(self.who.tolist(), days.first_day.tolist(), strict=True)
        ]
        pattern = [PATTERNS[code] for code in self.patterns(self.rules)]
        return describe(days, self.weights.kg).assign(
            participant_id=[self.source.participants[i].id for i in self.who],
            pattern=pattern,
            group=[GROUP_OF[each] for each in pattern],
            degree=[each.degree for each in self.fits],
            early_kg_a_day=start["early_kg_a_day"],
            early_records=fortnight.count,
            age=np.array([each.get("age", np.nan) for each in profiles], float),
            male=np.array([each.get("sex", np.nan) for each in profiles], float),
        )


def describe(days: Series, kg: Floats) -> pd.DataFrame:
    """A row for each person who has a weight."""
    has = days.count > 0
    first, last = kg[days.start[has]], kg[days.end[has] - 1]
    return pd.DataFrame(
        {
            "records": days.count[has],
            "duration_days": (days.last_day - days.first_day)[has],
            "first_kg": first,
            "last_kg": last,
            "loss_percent": 100 * (1 - last / first),
        }
    )


def readings_in(source: Source) -> tuple[Series, Floats, Bools]:
    """Everyone's days, weights, and which are accepted."""
    every = [past.readings for past in source.cohort.pasts]
    kg = np.concatenate([[], *(each.kg for each in every)])
    accepted = np.concatenate([np.zeros(0, bool), *(each.accepted for each in every)])
    return Series.of([each.day for each in every]), kg, accepted


def select(source: Source) -> tuple[Sample, pd.DataFrame]:
    """The sample, and what was left after each step."""
    (days, kg, accepted), rules = readings_in(source), replace(source.rules, window_days=MAX_DAYS)
    at = np.arange(len(kg))
    # Rows without a unit, or far off any scale, were refused before they reached a history.
    no_unit, off_scale = (
        sum(bool(cause.search(each.reason)) for each in source.rejections)
        for cause in (_NO_UNIT, _OFF_SCALE)
    )
    weighed = int((days.count > 0).sum())
    flow = [
        ("All weight records", weighed, len(at) + off_scale + no_unit),
        ("Unit known", weighed, len(at) + off_scale),
    ]

    def keep(step: str, which: Bools) -> None:
        nonlocal days, at
        days, at = days.where(which), at[which]
        flow.append((step, int((days.count > 0).sum()), len(at)))

    def sample() -> Sample:
        who = np.flatnonzero(days.count)
        theirs = (own for own in days.slices if own.stop > own.start)
        each = [
            day_weights(days.day[own], kg[at[own]], accepted[at[own]], rules.numbers)
            for own in theirs
        ]
        return Sample(source, who, AllWeights(each))

    keep(f"{MIN_KG} to {MAX_KG} kg", (kg >= MIN_KG) & (kg <= MAX_KG))
    keep("Not held as implausible", accepted[at])
    keep("The first of each day", changes(days.key))
    keep(f"The first {MAX_DAYS} days", days.day - days.first_day[days.owner] < MAX_DAYS)
    keep(f"At least {MIN_DAYS} days", (days.last_day - days.first_day >= MIN_DAYS)[days.owner])
    keep(f"At least {MIN_RECORDS} records", (days.count >= MIN_RECORDS)[days.owner])
    after_gap = (np.diff(days.day, prepend=0) > MAX_GAP) & ~changes(days.owner)
    keep(f"No gap over {MAX_GAP} days", ~np.isin(days.owner, days.owner[after_gap]))
    chosen = sample()
    if len(unnamed := chosen.who[chosen.patterns(rules) == NO_PATTERN]):
        keep("Enough for a pattern under your settings", ~np.isin(days.owner, unnamed))
    return sample(), pd.DataFrame(flow, columns=["step", "people", "records"])
