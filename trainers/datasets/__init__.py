"""Labelled rows for a model, from a history or from a plain table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import pandas as pd

from streams.errors import WeighpointError
from streams.models.findings import MIN_EACH
from streams.models.model import Rows
from streams.monitor.baseline import profile_features


class Untrainable(WeighpointError):
    """This data cannot give this model. The message says what is needed."""


@dataclass(frozen=True)
class Dataset:
    features: pd.DataFrame
    # Beside each row, and never an input: `person`, `label`, `profile`, `sex`, `age`, `days` of
    # follow-up from the prediction, whether they then `left`, and whether the row is `judged`.
    # From a history, also the `start` of their episode, the `day` of the prediction, and the day
    # `until` which it reaches.
    about: pd.DataFrame
    question: str
    simulated: bool
    notes: tuple[str, ...] = ()
    classes: tuple[str, ...] = ("stayed", "dropped out")
    until: date | None = None  # the last day of its history

    def __len__(self) -> int:
        return len(self.about)

    @property
    def label(self) -> np.ndarray:
        return self.about["label"].to_numpy(int)

    @property
    def person(self) -> np.ndarray:
        return self.about["person"].to_numpy(object)

    @property
    def judged(self) -> np.ndarray:
        return self.about["judged"].to_numpy(bool)

    @property
    def active_that_week(self) -> np.ndarray:
        """Of `engagement`'s rows."""
        return self.features["active_days_7"].to_numpy() > 0

    def rows(self, names: Sequence[str]) -> Rows:
        return np.ascontiguousarray(self.features.reindex(columns=[*names]), np.float32)

    def rows_for(self, names: Sequence[str]) -> Rows:
        """For a model that was trained elsewhere, and may read fields that were left out here."""
        more = profile_features(list(self.about["profile"]), set(names) - set(self.features))
        return replace(self, features=self.features.assign(**more)).rows(names)

    def where(self, keep: np.ndarray) -> "Dataset":
        return replace(self, features=self.features[keep], about=self.about[keep])

    def noting(self, *notes: str) -> "Dataset":
        return replace(self, notes=(*self.notes, *notes))

    def people_in_each_class(self) -> tuple[int, int]:
        """Those who stayed, and those who left."""
        stayed, left = (len(set(self.person[self.judged & (self.label == n)])) for n in (0, 1))
        return stayed, left

    def require_both_classes(self) -> None:
        stayed, left = self.people_in_each_class()
        if min(stayed, left) < MIN_EACH:
            raise Untrainable(
                f"It needs at least {MIN_EACH} people who dropped out and {MIN_EACH} who stayed. "
                f"This data has {left} and {stayed}. {' '.join(self.notes)}".strip()
            )


def combined(parts: dict[str, Dataset]) -> Dataset:
    """Several programs' rows, with their people kept apart by the program's name."""
    named = [replace(p, about=p.about.assign(person=name + p.person)) for name, p in parts.items()]
    return replace(joined(named), notes=(), until=None)


def joined(parts: Sequence[Dataset]) -> Dataset:
    return Dataset(
        pd.concat([part.features for part in parts], ignore_index=True),
        pd.concat([part.about for part in parts], ignore_index=True),
        parts[0].question,
        any(part.simulated for part in parts),
        tuple(dict.fromkeys(note for part in parts for note in part.notes)),
        until=max(filter(None, (part.until for part in parts)), default=None),
    )
