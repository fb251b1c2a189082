"""The servers and the scratch folder that a run of benchmarks needs."""

import argparse
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from scripts.servers import Server
from streams.process import tune_for_batches

S = TypeVar("S", bound=Server)


@contextmanager
def started(kind: type[S]) -> Iterator[S]:
    with TemporaryDirectory(prefix="weighpoint-bench-") as folder:
        server = kind(Path(folder))
        try:
            server.start()
            yield server
        finally:
            server.stop(signal.SIGKILL)


def arguments(description: str, parts: list[str]) -> tuple[list[str], Path | None]:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the ratios here")
    parsed = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped
    tune_for_batches()
    return parsed.only, parsed.json
