import json
import os
import shutil
import subprocess
import sys

from numba.extending import is_jitted

import streams.warm_up  # noqa: F401
from streams.monitor.days import union
from streams.monitor.past import read_past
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


def test_machine_code_is_made_anew_when_a_file_that_it_calls_into_changes(tmp_path):
    shutil.copytree(ROOT / "streams", tmp_path / "streams", ignore=lambda *_: ["__pycache__"])
    monitor = tmp_path / "streams/monitor"
    (monitor / "caller.py").write_text(
        "from streams.monitor.days import compiled, last_of, np\n"
        "print(compiled(lambda days: last_of(days))(np.array([7, 8])))"
    )
    command = [sys.executable, "-m", "streams.monitor.caller"]
    assert subprocess.check_output(command, cwd=tmp_path) == b"8\n"
    (monitor / "days.py").write_text((monitor / "days.py").read_text().replace("[-1]", "[0]"))
    assert subprocess.check_output(command, cwd=tmp_path) == b"7\n"


def test_after_the_warm_up_no_event_waits_for_the_compiler():
    assert json.loads(python(LEFT_OUT)) == []


def test_it_runs_where_no_folder_can_keep_machine_code():
    code = "from streams.monitor.days import last_of, np; print(last_of(np.array([7])))"
    # This locator serves only code that was typed into IPython.
    assert python(code, NUMBA_CACHE_LOCATOR_CLASSES="IPythonCacheLocator") == "7\n"


def has_array(hint):
    fields = getattr(hint, "__annotations__", {}).values() if hasattr(hint, "_fields") else ()
    return "ndarray" in repr(hint).lower() or any(map(has_array, fields))


def test_no_function_that_counts_no_references_returns_an_array():
    """Its caller would free what it had only borrowed."""
    returning = {loop for loop in loops() if has_array(loop.py_func.__annotations__["return"])}
    assert {read_past, union} <= returning
    assert [loop for loop in returning if not loop.targetoptions["_nrt"]] == []
