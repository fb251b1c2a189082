"""What `engagement` knows of a program's own signals. It is the same for every kind of them.

A feature's name is the signal's and a figure's: `activity:meal_logged:days_7`.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Final

import numpy as np

from streams.events.schema import Event, Signal
from streams.monitor.day import Day
from streams.monitor.features import Features
from streams.monitor.history.entries import SIGNAL_DAYS, signal_name
from streams.monitor.outages import AGES, days_down, tallies
from streams.monitor.ragged import Floats, Ints, ratio

MOST_SIGNALS: Final = 12
_TIMING = (
    *("days_since", "log_days_since", "days_3", "days_7", "days_14", "days_28", "days_before"),
    *("share_28", "share_56", "share_lately", "fading", "streak", "count_7"),
)
_VALUES = ("last", "mean_7", "mean_28", "change", "of_highest")
# Never missing for one person alone: where they are, the signal's feed has long been down.
COUNTS: Final = tuple(name for name in _TIMING if name not in ("days_before", "fading"))
FIGURES: Final = {"activity": _TIMING, "measurement": (*_TIMING, *_VALUES)}
_AGE = np.arange(SIGNAL_DAYS)
_LATELY = np.exp(_AGE / -5)


def signal_of(feature: str) -> str | None:
    """The signal that a feature describes, if it is such a feature."""
    signal, _, figure = feature.rpartition(":")
    event_type, _, kind = signal.partition(":")
    return signal if kind and figure in FIGURES.get(event_type, ()) else None


def signals_in(features: Iterable[str]) -> list[str]:
    return sorted(set(filter(None, map(signal_of, features))))


def common_signals(events: Iterable[Event], fewest_people: int = 1) -> list[str]:
    """The signals that most people have. A model is small, since it runs at every event."""
    pairs = {(signal_name(e), e.participant_id) for e in events if isinstance(e, Signal)}
    people = Counter(sorted(name for name, _ in pairs))
    return sorted(name for name, n in people.most_common(MOST_SIGNALS) if n >= fewest_people)


def signal_features(day: Day, who: Ints, signals: Sequence[str]) -> Features:
    """A column a feature, with a row for each of `who`."""
    if not signals:
        return {}
    lag = day.rules.entry_lag_days
    last_day = (day.known_day - lag if lag else day.today)[who]
    in_episode = (last_day - day["start"][who])[:, None] >= AGES
    outages = [each for each in day.outages(signals) if each.program == day.rules.name]

    columns: Features = {}
    for signal, tally in zip(signals, tallies(day.states, who, signals, last_day), strict=True):
        down = days_down([o for o in outages if o.signal == signal], tally.source, last_day)
        # At breakfast nobody has skipped today's dose or walk. Models learn from whole days.
        down[:, 0] |= not (day.over or lag)
        # The days on which it could not have come are left out, and the others close up.
        skipped = down & (tally.entries == 0)
        kept = skipped.argsort(axis=1, kind="stable")[:, :SIGNAL_DAYS]
        count, total = (np.take_along_axis(each, kept, 1) for each in tally[:2])
        enrolled = np.maximum((in_episode & ~skipped).sum(1) - 1, 0)
        figures = _timing(count, enrolled) | _values(count, total)
        unknown = 2 * (in_episode & skipped)[:, 1:].sum(1) > in_episode[:, 1:].sum(1)
        for name in FIGURES[signal.partition(":")[0]]:
            columns[f"{signal}:{name}"] = np.where(unknown, np.nan, figures[name])
    return columns


def _timing(count: Floats, enrolled: Ints) -> Features:
    """`count` has a row a person and a column a day, from the latest back."""
    seen = count > 0
    could = seen | (enrolled[:, None] >= _AGE)  # a newcomer has skipped no day before their start

    def share(first: int, last: int) -> Floats:
        return ratio(seen[:, first:last].sum(1), could[:, first:last].sum(1))

    since = np.where(seen.any(1), seen.argmax(1), SIGNAL_DAYS)
    return (
        {f"days_{n}": seen[:, :n].sum(1) for n in (3, 7, 14, 28)}
        | {
            "days_since": since,
            "log_days_since": np.log1p(since),
            "days_before": 7 * share(7, 28),  # days a week, in the three weeks before the last
            "share_28": share(0, 28),
            "share_56": share(0, 56),
            "share_lately": (seen * _LATELY).sum(1) / (could * _LATELY).sum(1),
            "fading": share(0, 7) - share(7, 28),
            "streak": np.where(seen.all(1), SIGNAL_DAYS, seen.argmin(1)),
            "count_7": count[:, :7].sum(1),
        }
    )


def _values(count: Floats, total: Floats) -> Features:
    """A day's value is the mean of its measurements."""
    seen, daily = count > 0, ratio(total, count)

    def mean(first: int, last: int) -> Floats:
        return ratio(np.nansum(daily[:, first:last], axis=1), seen[:, first:last].sum(1))

    last, week, before = daily[np.arange(len(daily)), seen.argmax(1)], mean(0, 7), mean(7, 28)
    return {
        "last": last,
        "mean_7": week,
        "mean_28": mean(0, 28),
        "change": ratio(week - before, np.abs(week) + np.abs(before)),
        "of_highest": ratio(last, np.fmax.reduce(np.abs(daily), axis=1)),
    }
