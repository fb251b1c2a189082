"""The fastest Python peer that we know: a tuned Quix Streams program, in an environment of its own.

python quix.py SERVERS NAMESPACE MODELS

Its state is bytes in RocksDB, with the changelog and a commit a second. For each event it refits
the three curves in Numba and calls the forest and the network. It has no screening, rules or lists.
"""

import sys
import time
from datetime import datetime

import numpy as np
import onnxruntime
import orjson
from numba import njit
from quixstreams import Application
from quixstreams.state.rocksdb import RocksDBOptions

MARK_EVERY = 1000
PAST = b"past:"  # a message that sets someone's readings, before the clock starts
_FIRST_DAY = 18_000  # so that a float32 tells the minute


@njit(fastmath=True)
def refit(readings, day, kg, out, known):
    """Inserts the reading into `out` and fits degrees 1 to 3. False for a repeat."""
    count, at = len(readings), len(readings)
    while at and readings[at - 1, 0] >= day:
        at -= 1
        if readings[at, 0] == day and readings[at, 1] == kg:
            return False
    out[:at], out[at + 1 :] = readings[:at], readings[at:]
    out[at, 0], out[at, 1] = day, kg
    span = max(out[count, 0] - out[0, 0], 1.0)
    powers, moments, squares = np.zeros(7), np.zeros(4), 0.0
    for i in range(count + 1):
        x, y, power = (out[i, 0] - out[0, 0]) / span, float(out[i, 1]), 1.0
        squares += y * y
        for k in range(7):
            powers[k] += power
            if k < 4:
                moments[k] += power * y
            power *= x
    # One Cholesky factor serves all three degrees.
    lower, forward = np.zeros((4, 4)), np.zeros(4)
    for i in range(4):
        for j in range(i + 1):
            rest = powers[i + j]
            for k in range(j):
                rest -= lower[i, k] * lower[j, k]
            lower[i, j] = np.sqrt(max(rest, 1e-12)) if i == j else rest / lower[j, j]
        rest = moments[i]
        for k in range(i):
            rest -= lower[i, k] * forward[k]
        forward[i] = rest / lower[i, i]
    known[0], known[1], known[2], known[3] = count + 1, span, out[0, 1], out[count, 1]
    total = residual = squares - forward[0] ** 2
    place = 4
    for degree in range(1, 4):
        for i in range(degree, -1, -1):
            rest = forward[i]
            for k in range(i + 1, degree + 1):
                rest -= lower[k, i] * known[place + k]
            known[place + i] = rest / lower[i, i]
        residual -= forward[degree] ** 2
        known[place + degree + 1] = 1 - residual / total * count / (count - degree)
        place += degree + 2
    return True


def main(servers: str, namespace: str, folder: str) -> None:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    known, risk, models = np.zeros((1, 256), np.float32), np.zeros((1, 2), np.float32), []
    for name in ("engagement", "day14"):
        model = onnxruntime.InferenceSession(f"{folder}/{name}.onnx", options)
        bound = model.io_binding()  # which saves a third of each call
        bound.bind_cpu_input("features", known[:, : model.get_inputs()[0].shape[1]])
        bound.bind_output("probabilities", "cpu", 0, np.float32, risk.shape, risk.ctypes.data)
        models.append((model.run_with_iobinding, bound))
    row, count = known[0], 0

    def handle(value: bytes, state) -> None:
        if value.startswith(PAST):
            past = np.frombuffer(value, offset=len(PAST)).reshape(-1, 2) - [_FIRST_DAY, 0]
            state.set_bytes("readings", past.astype(np.float32).tobytes())
            return
        try:
            event = orjson.loads(value)
        except ValueError:
            return
        if event["unit"] != "kg" or not 30 <= event["weight"] <= 400:
            return
        day = datetime.fromisoformat(event["time"]).timestamp() / 86_400 - _FIRST_DAY
        readings = np.frombuffer(state.get_bytes("readings"), np.float32).reshape(-1, 2)
        out = np.empty((len(readings) + 1, 2), np.float32)
        if refit(readings, np.float32(day), np.float32(event["weight"]), out, row):
            for run, bound in models:
                run(bound)
            state.set_bytes("readings", out.tobytes())

    def counted(*_: object) -> None:
        nonlocal count
        count += 1
        if count % MARK_EVERY == 0:
            print(count, time.time(), flush=True)

    app = Application(
        servers,
        consumer_group=namespace,
        auto_offset_reset="earliest",
        commit_interval=1,
        consumer_extra_config={"session.timeout.ms": 60_000, "fetch.queue.backoff.ms": 10},
        on_message_processed=counted,
        rocksdb_options=RocksDBOptions(compression_type="none", use_fsync=False),
        loglevel="WARNING",
    )
    topic = app.topic(f"{namespace}.events", value_deserializer="bytes")
    app.dataframe(topic).update(handle, stateful=True)
    some = np.frombuffer(np.arange(20, dtype=np.float32).tobytes(), np.float32).reshape(-1, 2)
    refit(some, np.float32(99), np.float32(80), np.empty((11, 2), np.float32), row)  # compiles it
    print("Consuming", file=sys.stderr, flush=True)
    app.run()


if __name__ == "__main__":
    main(*sys.argv[1:])
