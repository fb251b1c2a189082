"""Commands as processes that are forked from one which has loaded the libraries already.

Loading them takes seconds, and the tests run hundreds of commands.
"""

import multiprocessing
import os
import runpy
import signal
import subprocess
import sys
from contextlib import suppress

LIBRARIES = [
    *("pytest", "tests.warm", "weighpoint.cli", "weighpoint.web.server"),
    *(
        "streams.kafka.worker",
        "streams.database.postgres",
        "streams.state.redis",
        "alembic.command",
    ),
    *("pandas", "openpyxl", "scipy.stats", "matplotlib.figure", "sklearn.ensemble"),
]
_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(LIBRARIES)


def _run(module, args, folder, env, out, err):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    for stream, path in ((sys.stdout, out), (sys.stderr, err)):
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND), stream.fileno())
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.argv, sys.orig_argv = [module, *args], [sys.executable, "-m", module, *args]
    runpy.run_module(module, run_name="__main__")


class Forked:
    """Like the Popen of `python -m MODULE ARGS`, with its output added to files."""

    def __init__(self, module, args, folder, env, out, err):
        self._process = _context.Process(target=_run, args=(module, args, folder, env, out, err))
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    returncode = property(poll)

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired(str(self.pid), timeout)
        return self.poll()

    def send_signal(self, number):
        with suppress(ProcessLookupError):
            if self.poll() is None:
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)
