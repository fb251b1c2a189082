"""The one way to ONNX: a graph from `features` to `probabilities`, shown to match its source."""

import warnings
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from onnxmltools.convert.xgboost.operator_converters.XGBoost import convert_xgboost
from skl2onnx import convert_sklearn, update_registered_converter
from skl2onnx.common.data_types import FloatTensorType
from skl2onnx.common.shape_calculator import calculate_linear_classifier_output_shapes
from sklearn.pipeline import Pipeline
from xgboost import XGBClassifier

from streams.errors import WeighpointError
from streams.models.model import INPUT, OUTPUT, Rows, session
from trainers.fitted import SUREST, Calibration, Fitted

TOLERANCE = 1e-4
OPSET = 17

update_registered_converter(
    XGBClassifier,
    "XGBoostXGBClassifier",
    calculate_linear_classifier_output_shapes,
    convert_xgboost,
    options={"nocl": [True, False], "zipmap": [True, False, "columns"]},
)


def from_pipeline(pipeline: Any, width: int) -> onnx.ModelProto:
    served = Pipeline([step for step in pipeline.steps if not hasattr(step[1], "fit_resample")])
    model: onnx.ModelProto = convert_sklearn(
        served,
        "weighpoint",
        initial_types=[(INPUT, FloatTensorType([None, width]))],
        options={"zipmap": False},
        target_opset={"": OPSET, "ai.onnx.ml": 3},
    )
    return model


def calibrated(
    model: onnx.ModelProto, calibration: Calibration, is_probability: bool = True
) -> onnx.ModelProto:
    """Appends the calibration, so that the file alone gives the risk that a coach sees."""
    graph = model.graph
    raw = graph.output[-1].name
    for node in graph.node:
        for names in (node.input, node.output):
            names[:] = ["uncalibrated" if name == raw else name for name in names]
    constants = {"surest_no": SUREST, "surest_yes": 1 - SUREST, "one": 1} | calibration._asdict()
    if not is_probability:
        del constants["surest_no"], constants["surest_yes"]
    graph.initializer.extend(
        numpy_helper.from_array(np.array(value, np.float32), name)
        for name, value in constants.items()
    )
    # Probabilities end with the positive class, but an SVM's scores are (margin, -margin).
    column = np.array([-1 if is_probability else 0], np.int64)
    graph.initializer.append(numpy_helper.from_array(column, "column"))

    def step(operator: str, *inputs: str, to: str = "", **attributes: Any) -> str:
        to = to or f"calibration_{len(graph.node)}"
        graph.node.append(helper.make_node(operator, inputs, [to], **attributes))
        return to

    margin = step("Gather", "uncalibrated", "column", axis=1)
    if is_probability:
        p = step("Clip", margin, "surest_no", "surest_yes")
        margin = step("Log", step("Div", p, step("Sub", "one", p)))
    risk = step("Sigmoid", step("Add", step("Mul", margin, "slope"), "intercept"))
    step("Concat", step("Sub", "one", risk), risk, to=OUTPUT, axis=1)
    del graph.output[:]
    graph.output.append(helper.make_tensor_value_info(OUTPUT, TensorProto.FLOAT, [None, 2]))
    # A graph with nothing but ai.onnx.ml operators has declared no use of the common ones.
    others = [each for each in model.opset_import if each.domain]
    del model.opset_import[:]
    model.opset_import.extend([*others, helper.make_opsetid("", OPSET)])
    return model


def verified(fitted: Fitted, held_out: Rows) -> tuple[bytes, float]:
    """Some exports are silently wrong. Returns the file, and how far it strays from its source."""
    with warnings.catch_warnings(action="ignore", category=FutureWarning):  # the converters' own
        exported: bytes = fitted.export().SerializeToString()
    holed = np.where(np.random.default_rng(0).random(held_out.shape) < 0.3, np.nan, held_out)
    rows = np.vstack([held_out, holed, np.full_like(held_out[:1], np.nan)]).astype(np.float32)
    (answer,) = session(exported).run([OUTPUT], {INPUT: rows})
    error = float(np.abs(answer - fitted.predict(rows)).max())
    if not error <= TOLERANCE:
        raise WeighpointError(
            f"The ONNX export of the {fitted.method} is off by {error:.2g}; nothing was saved."
        )
    return exported, error
