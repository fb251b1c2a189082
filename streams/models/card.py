"""What travels with a model: its inputs, its data, its threshold and its held-out results."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct


class Data(Struct):
    kind: Literal["simulated", "real"]
    participants: int
    rows: int
    population: str


class Card(Struct, kw_only=True):
    name: str
    method: str
    sha256: str  # of the ONNX file, so that a card cannot be paired with another model
    features: list[str]
    data: Data
    threshold: Annotated[float, Meta(ge=0, le=1)]
    metrics: dict[str, Any]

    @property
    def starter(self) -> bool:
        return self.data.kind == "simulated"

    @property
    def beats_chance(self) -> bool:
        return bool(self.metrics.get("auc_low", 0) > 0.5)
