"""One ONNX model and its card."""

from hashlib import sha256
from pathlib import Path

import msgspec
import numpy as np
import onnxruntime
from numpy.typing import NDArray

from streams.errors import WeighpointError
from streams.models.card import Card
from streams.monitor.features import Features
from streams.monitor.ragged import Floats

INPUT, OUTPUT = "features", "probabilities"


def matrix(features: Features, names: list[str]) -> NDArray[np.float32]:
    return np.stack([features[name] for name in names], axis=1, dtype=np.float32)


def session(onnx: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # Workers scale by process, and one thread sums a forest's votes in the same order every time.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(onnx, options, providers=["CPUExecutionProvider"])


class Model:
    def __init__(self, folder: Path, name: str) -> None:
        path = folder / f"{name}.onnx"
        try:
            onnx = path.read_bytes()
            self.card = msgspec.json.decode(path.with_suffix(".json").read_bytes(), type=Card)
        except (OSError, msgspec.DecodeError) as error:
            raise WeighpointError(f"The model {path} or its card cannot be read: {error}") from None
        if sha256(onnx).hexdigest() != self.card.sha256:
            raise WeighpointError(f"The model {path} is damaged, or is not the one on its card.")
        self._session = session(onnx)

    def predict(self, rows: NDArray[np.float32]) -> Floats:
        """The probability of the positive class."""
        (probabilities,) = self._session.run([OUTPUT], {INPUT: rows})
        rounded: Floats = np.round(probabilities[:, 1].astype(float).clip(0, 1), 4)
        return rounded
