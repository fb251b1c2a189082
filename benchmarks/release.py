"""The last release, taken from git, as the baseline for replay and midnight."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.setting import ROOT, environment

COMMIT = "5ebf1d5"
COMMAND = "from weighpoint.cli import main; main()"

# In that release's own names, on its own benchmark's people.
MIDNIGHT = """
import sys, time
from datetime import UTC, datetime
from benchmarks.rig import Rig
from benchmarks.workload import PEOPLE, Program
from streams.store.redis import RedisStore

rig = Rig(RedisStore(sys.argv[1], "weighpoint"), Program(datetime.now(UTC).date()), PEOPLE)
for _ in range(2):
    rig.next_day(0)
began, judged = time.perf_counter(), 0
while done := len(rig.engine.sweep().results):
    judged += done
assert judged >= PEOPLE, judged
print(time.perf_counter() - began)
"""


@contextmanager
def checked_out() -> Iterator[Path]:
    with TemporaryDirectory(prefix="weighpoint-release-") as folder:
        archive = subprocess.check_output(["git", "archive", COMMIT], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        run(Path(folder), "from streams.warm_up import warm_up; warm_up()")
        yield Path(folder)


def run(source: Path, code: str, *arguments: object, cwd: str | None = None) -> str:
    """Runs Python on the packages in `source`, with the libraries of this environment."""
    command = [sys.executable, "-c", code, *map(str, arguments)]
    env = environment() | {"PYTHONPATH": str(source)}
    return subprocess.check_output(command, cwd=cwd or source, env=env, text=True)
