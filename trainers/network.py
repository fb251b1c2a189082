"""The Tokyo study's network. Importing this loads TensorFlow."""

from collections.abc import Iterator
from typing import Any

import keras
import numpy as np
import onnx
import tensorflow as tf
import tf2onnx

from streams.models.model import INPUT
from trainers.export import OPSET

_HIDDEN = (25, 25, 20, 16)
_L1, _DROPOUT, _LEARNING_RATE = 1e-3, 0.2, 3e-3
_STEPS, _LEAST_BATCH = 10, 32  # an epoch


def _hard_sigmoid(x: Any) -> Any:
    """TensorFlow 1.10's, as in the paper. Keras 3's has another slope."""
    return keras.ops.clip(0.2 * x + 0.5, 0, 1)


OUTPUTS = {"hard sigmoid": _hard_sigmoid, "sigmoid": "sigmoid"}


class Network:
    def __init__(self, width: int, output: str, seed: int) -> None:
        keras.utils.set_random_seed(seed)
        tf.config.experimental.enable_op_determinism()
        layers = [keras.Input((width,)), keras.layers.BatchNormalization(momentum=0.9)]
        for depth, units in enumerate(_HIDDEN):
            layers += [keras.layers.Dropout(_DROPOUT)] if depth else []
            layers.append(
                keras.layers.Dense(
                    units,
                    "selu",
                    kernel_initializer="lecun_normal",
                    kernel_regularizer=keras.regularizers.L1(_L1),
                )
            )
        self.model = keras.Sequential([*layers, keras.layers.Dense(1, OUTPUTS[output])])
        optimizer = keras.optimizers.Adam(_LEARNING_RATE)
        self.model.compile(optimizer, "binary_crossentropy")
        optimizer.build(self.model.trainable_variables)
        self._seed = seed
        self._untrained = [(v, v.numpy()) for v in (*self.model.weights, *optimizer.variables)]

    def epochs(self, rows: np.ndarray, label: np.ndarray, count: int) -> Iterator[int]:
        """Trains from the start, pausing after each epoch. Reuse saves tracing the graph again."""
        for variable, value in self._untrained:
            variable.assign(value)
        rng, size = np.random.default_rng(self._seed), max(len(rows) // _STEPS, _LEAST_BATCH)
        for epoch in range(1, count + 1):
            for batch in np.resize(rng.permutation(len(rows)), (_STEPS, size)):
                self.model.train_on_batch(rows[batch], label[batch].astype(np.float32))
            yield epoch

    def fit(self, rows: np.ndarray, label: np.ndarray, epochs: int) -> None:
        list(self.epochs(rows, label, epochs))

    def predict(self, rows: np.ndarray) -> np.ndarray:
        return np.asarray(self.model(rows, training=False))[:, 0]

    def to_onnx(self, centre: np.ndarray, scale: np.ndarray, limit: float) -> onnx.ModelProto:
        """With the preparation of its inputs in front."""

        def prepare(rows: Any) -> Any:
            scaled = (tf.where(tf.math.is_nan(rows), centre, rows) - centre) * scale
            return tf.clip_by_value(scaled, -limit, limit)

        width = len(centre)
        whole = keras.Sequential([keras.Input((width,)), keras.layers.Lambda(prepare), self.model])
        whole.output_names = ["risk"]  # tf2onnx expects what only a functional model has
        signature = [tf.TensorSpec((None, width), tf.float32, name=INPUT)]
        model: onnx.ModelProto
        model, _ = tf2onnx.convert.from_keras(whole, input_signature=signature, opset=OPSET)
        return model
