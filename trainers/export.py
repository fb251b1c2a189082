"""Writes a model as ONNX with its card, once the two are shown to agree."""

from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from skl2onnx import convert_sklearn
from skl2onnx.common.data_types import FloatTensorType

from streams.errors import WeighpointError
from streams.models.card import Card
from streams.models.model import INPUT, OUTPUT, session

TOLERANCE = 1e-4


def to_onnx(pipeline: Any, name: str, held_out: np.ndarray) -> bytes:
    """Some exports are silently wrong, so it must match on held-out rows and missing values."""
    graph = convert_sklearn(
        pipeline,
        name,
        initial_types=[(INPUT, FloatTensorType([None, held_out.shape[1]]))],
        options={"zipmap": False},
        target_opset={"": 17, "ai.onnx.ml": 3},
    )
    onnx: bytes = graph.SerializeToString()
    rows = np.vstack([held_out, np.full_like(held_out[:1], np.nan)])
    (exported,) = session(onnx).run([OUTPUT], {INPUT: rows})
    error = np.abs(exported - pipeline.predict_proba(rows)).max()
    if not error <= TOLERANCE:
        raise WeighpointError(
            f"The ONNX export of {name} is off by {error:.2g}; nothing was saved."
        )
    return onnx


def save(onnx: bytes, card: Card, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{card.name}.onnx").write_bytes(onnx)
    text = msgspec.json.format(msgspec.json.encode(card))
    (folder / f"{card.name}.json").write_bytes(text + b"\n")
