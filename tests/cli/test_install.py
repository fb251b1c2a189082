"""Weighpoint as users get it: outside the checkout, and without the training extras."""

import re
import shutil
import subprocess
import sys

import httpx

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


def installed_files(folder):
    (listed,) = folder.glob("weighpoint-*.dist-info/RECORD")
    lines = listed.read_text().splitlines()
    return {line for line in lines if not re.match(r"\.\./|bin/|weighpoint-", line)}


def test_an_installed_copy_runs_and_git_gives_the_same_files(cli):
    venv, plain = cli.folder / "venv", cli.folder / "from-git"
    run(UV, "venv", "--python", sys.executable, venv)
    install = UV, "pip", "install", "--python", venv
    run(*install, wheel(cli.folder / "wheel"), cwd=cli.folder)
    run(*install, "--no-deps", "--target", plain, git_url(cli.folder / "git"), cwd=cli.folder)
    (packages,) = venv.glob("lib/*/site-packages")
    assert installed_files(plain) == installed_files(packages) != set()
    assert not (packages / "sklearn").exists()
    cli.program = venv / "bin/weighpoint"

    check_demo(cli)
    cli("replay", cli.write("e.jsonl", [record("enrolled", 0)]), "--out", "out")
    assert float(cli.rows("out/participants.csv")[0]["dropout_risk"]) > 0
    assert "`train` extra" in cli("train", "engagement", "e.jsonl", "--out", "m", status=2).stderr


def check_demo(cli):
    demo = cli.start("demo", "--port", 0, "--participants", 100)
    url = address_of(demo, seconds=300)  # it compiles first
    assert "people to contact" in httpx.get(url).text
    assert httpx.get(f"{url}/static/page.css").is_success
    demo.terminate()
    assert demo.wait(60) == 0
