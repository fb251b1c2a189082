"""What travels with a model: its inputs, its data, its threshold and its held-out results."""

from collections.abc import Sequence
from datetime import date
from typing import Annotated, Any, Literal, get_args

import numpy as np
from msgspec import Meta, Struct, field

Name = Literal["engagement", "intake", "day14", "early-pattern"]
NAMES: tuple[Name, ...] = get_args(Name)
DROPOUT_MODELS = NAMES[:3]
Share = Annotated[float, Meta(ge=0, le=1)]


class Data(Struct):
    kind: Literal["simulated", "real"]
    participants: int
    rows: int
    population: str
    until: date | None = None  # the last day of the history; a plain table has none


class Distribution(Struct):
    """Held-out scores. `shares[i]` lay above `edges[i - 1]`, up to and including `edges[i]`."""

    edges: list[float] = []
    shares: list[float] = []

    def shares_of(self, scores: Sequence[float] | np.ndarray) -> np.ndarray:
        bins = np.searchsorted(self.edges, scores)
        return np.bincount(bins, minlength=len(self.edges) + 1) / len(scores)


class Card(Struct, kw_only=True):
    name: Name
    question: str = ""
    method: str
    sha256: str  # of the ONNX file, so that a card cannot be paired with another model
    features: list[str]
    # Each input's median among those who stayed, which an alert's reasons are measured from.
    # An input that the training data never had is absent.
    typical: dict[str, float] = {}
    classes: list[str] = []
    data: Data
    threshold: Share
    metrics: dict[str, Any]
    distribution: Distribution = field(default_factory=Distribution)
    # Nobody whose lot (see trainers.splits) is under this was trained on.
    unseen_below: Share = 0
    training: dict[str, Any] = {}
    notes: list[str] = []

    @property
    def starter(self) -> bool:
        return self.data.kind == "simulated"

    @property
    def beats_chance(self) -> bool:
        low = self.metrics.get("auc_low")
        return isinstance(low, int | float) and low > 0.5

    @property
    def version(self) -> str:
        return self.sha256[:12]

    def drift(self, scores: Sequence[float] | np.ndarray) -> float:
        """The population stability index of these scores against the held-out ones."""
        if not len(scores) or not self.distribution.shares:
            return np.nan
        # An empty bin would make it infinite.
        then = np.maximum(self.distribution.shares, 1e-3)
        now = np.maximum(self.distribution.shares_of(scores), 1e-3)
        return float((now - then) @ np.log(now / then))
