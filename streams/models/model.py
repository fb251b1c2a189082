"""One ONNX model and its card."""

from hashlib import sha256
from pathlib import Path
from typing import Any
from zlib import crc32

import msgspec
import numpy as np
import onnxruntime
from numpy.typing import NDArray

from streams.errors import WeighpointError
from streams.events.profile import OWN
from streams.models.card import Card, Name
from streams.monitor import baseline, features
from streams.monitor.features import Features
from streams.monitor.ragged import Bools, Floats
from streams.monitor.signals import COUNTS, signal_of, signals_in

INPUT, OUTPUT = "features", "probabilities"
Rows = NDArray[np.float32]


def matrix(columns: Features, names: list[str]) -> Rows:
    return np.array([columns[name] for name in names], np.float32).T.copy()


def session(onnx: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # Workers scale by process, and one thread sums a forest's votes in the same order every time.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(onnx, options, providers=["CPUExecutionProvider"])


class Model:
    def __init__(self, onnx: bytes, card: Card) -> None:
        self.onnx, self.card = onnx, card
        self.signals = signals_in(card.features)
        self._session = session(onnx)
        self._trained_on = [i for i, name in enumerate(card.features) if name in card.typical]
        self._stand_ins = [_stand_in(card, signal) for signal in self.signals]

    def probabilities(self, rows: Rows) -> Floats:
        """A column a class."""
        # A signal whose feed has long been down counts as typical. To a tree, missing is low.
        for counts, columns, typical in self._stand_ins:
            if counts and (unknown := np.isnan(rows[:, counts[0]])).any():
                rows = rows.copy()
                rows[np.flatnonzero(unknown)[:, None], columns] = typical
        rounded: Floats = np.round(self.unrounded(rows).astype(float).clip(0, 1), 4)
        return rounded

    def unrounded(self, rows: Rows) -> Any:
        return self._session.run([OUTPUT], {INPUT: rows})[0]

    def fingerprints(self, rows: Rows) -> list[int]:
        """Each differs with its row and with the model, and is never 0."""
        seed = crc32(self.card.sha256.encode())
        return [1 << 32 | crc32(row, seed) for row in rows]

    def can_score(self, rows: Rows) -> Bools:
        """False where most of the inputs that it was trained on are missing."""
        enough: Bools = 2 * np.isnan(rows[:, self._trained_on]).sum(1) <= len(self._trained_on)
        return enough


def _stand_in(card: Card, signal: str) -> tuple[list[int], list[int], list[float]]:
    """The places of a signal's COUNTS, the places of all its figures, and their typical values."""
    own = {i: name for i, name in enumerate(card.features) if signal_of(name) == signal}
    counts = [i for i, name in own.items() if name.rpartition(":")[2] in COUNTS]
    return counts, list(own), [card.typical.get(name, np.nan) for name in own.values()]


def load(folder: Path, name: Name) -> Model:
    """Refuses, now, whatever would fail or mislead in the middle of a batch."""
    path = folder / f"{name}.onnx"
    try:
        onnx = path.read_bytes()
        card = msgspec.json.decode(path.with_suffix(".json").read_bytes(), type=Card)
    except (OSError, msgspec.DecodeError, UnicodeError) as error:
        raise WeighpointError(f"The model {path} or its card cannot be read: {error}") from None
    if sha256(onnx).hexdigest() != card.sha256 or card.name != name:
        raise WeighpointError(f"The model {path} is damaged, or is not the one on its card.")
    if unknown := [each for each in card.features if not _is_served(name, each)]:
        raise WeighpointError(
            f"The model {path} needs features that this version lacks "
            f"({', '.join(unknown)}). Check their names, or train it again."
        )
    probe = np.array([[0], [1], [np.nan]], np.float32).repeat(len(card.features), axis=1)
    try:
        model = Model(onnx, card)
        answer = model.unrounded(probe)
    except Exception as error:  # ONNX Runtime's errors share no narrower class
        raise WeighpointError(
            f"The model {path} does not run on the features of its card. It must take {INPUT!r}, "
            f"as float32 of shape [N, {len(card.features)}], and give {OUTPUT!r}: {error}"
        ) from None
    if not isinstance(answer, np.ndarray):
        raise WeighpointError(f"The model {path} gives no tensor. Export it with zipmap off.")
    shaped = answer.shape == (len(probe), len(card.classes) or 2) and answer.dtype.kind == "f"
    if not (shaped and (answer > -1e-3).all() and np.allclose(answer.sum(1), 1, atol=1e-3)):
        raise WeighpointError(
            f"The model {path} does not give a probability for each class, adding up to 1, also "
            "when its inputs are missing (NaN)."
        )
    return model


def _is_served(model: Name, feature: str) -> bool:
    if model == "engagement":
        return feature in features.NAMES or signal_of(feature) is not None
    return feature in baseline.NAMES or feature.startswith(OWN)
