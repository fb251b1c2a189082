"""Weighpoint as users get it: outside the checkout, and without the training extras."""

import shutil
import subprocess
import sys

import httpx
import pytest

from tests.support import ROOT, record
from tests.web.support import address_of

UV = ROOT / ".tools/bin/uv"


def run(*command, cwd=ROOT):
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


def wheel(folder):
    run(UV, "build", "--wheel", "--out-dir", folder)
    return next(folder.glob("*.whl"))


def git_url(folder):
    for name in run("git", "ls-files", "--cached", "--others", "--exclude-standard").splitlines():
        if (ROOT / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    run("git", "init", "-q", cwd=folder)
    run("git", "add", ".", cwd=folder)
    run("git", "-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "-qm.", cwd=folder)
    return f"git+{folder.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_copy_runs(cli, source):
    venv = cli.folder / "venv"
    run(UV, "venv", "--python", sys.executable, venv)
    run(UV, "pip", "install", "--python", venv, source(cli.folder / "source"), cwd=cli.folder)
    assert not list(venv.glob("lib/*/site-packages/sklearn"))
    cli.program = venv / "bin/weighpoint"

    check_demo(cli)
    cli("replay", cli.write("e.jsonl", [record("enrolled", 0)]), "--out", "out")
    assert float(cli.rows("out/participants.csv")[0]["dropout_risk"]) > 0
    assert "`train` extra" in cli("train", "engagement", "e.jsonl", "--out", "m", status=2).stderr


def check_demo(cli):
    demo = cli.start("demo", "--port", 0, "--participants", 100)
    url = address_of(demo)
    assert "people to contact" in httpx.get(url).text
    assert httpx.get(f"{url}/static/page.css").is_success
    demo.terminate()
    assert demo.wait(60) == 0
