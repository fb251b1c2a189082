"""A plain table, a row a person, whose `dropout` column is the label."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from streams.errors import Unreadable
from streams.events.profile import FIELDS, Values, number, read_profile, slug, with_unit
from streams.events.schema import KG_PER, SIMULATED, Unit
from streams.models.card import Name
from streams.monitor.baseline import EARLY_DAYS, profile_features, weight_features
from streams.monitor.features import Features
from streams.monitor.ragged import Series
from trainers.datasets import Dataset, Untrainable
from trainers.datasets.profiles import DAY_WEIGHT, IDS, demographics, profile_frame
from trainers.datasets.tokyo import INPUTS
from trainers.options import Options

LABEL = "dropout"
Row = dict[str, str]
_OUTCOMES = dict.fromkeys(("1", "yes", "y", "true", "t", "dropout", "dropped_out"), 1)
_OUTCOMES |= dict.fromkeys(("0", "no", "n", "false", "f", "stayed", "completed"), 0)
_UNKNOWN = ("", "na", "n_a", "nan", "null")


class Table:
    def __init__(self, rows: Sequence[Row], options: Options, unit: Unit | None = None) -> None:
        """`unit` is that of the weight columns which name none."""
        self._options, self._unit = options, unit
        cells = [{slug(name): cell.strip() for name, cell in row.items()} for row in rows]
        outcomes = [_outcome(row.get(LABEL, "")) for row in cells]
        self._label = [outcome for outcome in outcomes if outcome is not None]
        self._rows = [row for row, each in zip(cells, outcomes, strict=True) if each is not None]
        self._unlabelled = len(cells) - len(self._rows)

    def dataset(self, name: Name) -> Dataset:
        if name not in ("intake", "day14"):
            raise Untrainable("It needs a history of weigh-ins or visits, not a plain table.")
        people = [
            read_profile({k: v for k, v in row.items() if not DAY_WEIGHT.fullmatch(k)})
            for row in self._rows
        ]
        if name == "intake":
            known = profile_frame(people, self._options)
        else:
            known = pd.DataFrame(profile_features(people, INPUTS) | self._weights(people))
        days = np.array([number(row.get("days_followed")) for row in self._rows], float)
        about = demographics(people).assign(
            person=self._people(), label=self._label, days=days, left=self._label, judged=True
        )
        simulated = any(row.get("source") == SIMULATED for row in self._rows)
        dataset = Dataset(known, about, "Will they drop out, as the table defines it?", simulated)
        if self._unlabelled:
            return dataset.noting(f"Left out {self._unlabelled:,} rows with no {LABEL} value.")
        return dataset

    def _people(self) -> list[str]:
        """Without ids, a row goes by its content, so that sorting the table changes no split."""
        seen: Counter[str] = Counter()
        people = []
        for row in self._rows:
            if id := next((row[name] for name in IDS if row.get(name)), None):
                people.append(id)
                continue
            content = repr(sorted((k, _plain(v)) for k, v in row.items() if v and k != LABEL))
            content += str(_outcome(row[LABEL]))
            seen[content] += 1
            people.append(f"{content} {seen[content]}")
        return people

    def _weights(self, people: Sequence[Values]) -> Features:
        lightest, heaviest = FIELDS["weight_kg"].limits
        found: dict[tuple[int, int], float] = {}
        for owner, row in enumerate(self._rows):
            for column, cell in row.items():
                weight, written = with_unit(cell)
                if weight and (match := DAY_WEIGHT.fullmatch(column)):
                    if (unit := written.removesuffix("s") or match[3] or self._unit) not in KG_PER:
                        raise Untrainable(f"The column {column} has no unit. Give --unit kg or lb.")
                    day, kg = int(match[1] or match[2]), weight * KG_PER[unit]
                    if day <= EARLY_DAYS and lightest <= kg <= heaviest:
                        found[owner, day] = kg
        places = sorted(found)
        days = Series.owned(len(people), *np.array(places, np.int64).reshape(-1, 2).T)
        discharge = profile_features(people, ["discharge_weight_kg"])["discharge_weight_kg"]
        return weight_features(days, np.array([found[place] for place in places]), discharge)


def _plain(cell: str) -> str:
    value = number(cell)
    return slug(cell) if value is None else f"{value:g}"


def _outcome(cell: str) -> int | None:
    word = _plain(cell)
    if word not in _OUTCOMES and word not in _UNKNOWN:
        raise Unreadable(f"The {LABEL} column holds {cell[:40]!r}. It takes 1 or 0, yes or no.")
    return _OUTCOMES.get(word)
