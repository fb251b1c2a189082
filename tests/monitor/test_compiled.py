import json
import os
import subprocess
import sys

from numba.extending import is_jitted

import streams.warm_up  # noqa: F401
from tests.support import ROOT

# Prints the compiled functions that a simulated cohort needs and the warm-up left out.
LEFT_OUT = """
from streams.warm_up import warm_up
from tests.monitor.test_compiled import json, loops
from tests.support import play
from trainers.simulator import simulate

warm_up()
warm = {loop: len(loop.signatures) for loop in loops()}
play(list(simulate(8, 1, 20_200, intake_days=120)))
print(json.dumps([loop.__name__ for loop in warm if len(loop.signatures) > warm[loop]]))
"""


def loops():
    modules = [module for name, module in sys.modules.items() if name.startswith("streams.")]
    return {value for module in modules for value in vars(module).values() if is_jitted(value)}


def python(code, **settings):
    command, environment = [sys.executable, "-c", code], os.environ | settings
    return subprocess.check_output(command, cwd=ROOT, env=environment, text=True)


def test_compiled_code_calls_only_into_its_own_file():
    """Or an upgrade of the other file would leave the old machine code running."""
    calls = [
        (loop.py_func, called.py_func)
        for loop in loops()
        for name in loop.py_func.__code__.co_names
        if is_jitted(called := loop.py_func.__globals__.get(name))
    ]
    assert calls
    assert [a.__name__ for a, b in calls if a.__module__ != b.__module__] == []


def test_after_the_warm_up_no_event_waits_for_the_compiler():
    assert json.loads(python(LEFT_OUT)) == []


def test_it_runs_where_no_folder_can_keep_machine_code():
    code = "from streams.monitor.ragged import Series, np\n"
    code += "print(Series(np.arange(2), np.array([7])).last_day)"
    # This locator serves only code that was typed into IPython.
    assert python(code, NUMBA_CACHE_LOCATOR_CLASSES="IPythonCacheLocator") == "[7]\n"
