"""The manual's commands run as written, and what it names exists."""

import inspect
import os
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from scripts.install import program
from scripts.servers import free_port
from tests.kafka.conftest import feed  # noqa: F401
from tests.support import ROOT, eventually
from weighpoint.cli import app

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def block(page, containing):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    (found,) = [each for each in blocks if containing in each]
    return found


def shell(script, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-ec", script],
        cwd=folder,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_from_the_readme_to_the_api_and_trained_models(cli):
    *loading, serving = block("README.md", "weighpoint import").splitlines()
    shell("\n".join(loading), cli.folder)
    assert len(cli.rows("results/participants.csv")) == 100

    port = free_port()
    server = cli.start(*serving.partition("#")[0].split()[1:], "--port", port)
    eventually(lambda: f"127.0.0.1:{port}" in server.log.read_text())
    (cli.folder / "history.jsonl").rename(cli.folder / "events.jsonl")
    calls = block("docs/api.md", "curl").replace(":8350", f":{port}")
    patient = f"{program('curl')} --fail --retry 30 --retry-delay 1 --retry-connrefused"
    assert "sim-000" in shell(calls.replace("curl", patient), cli.folder)
    server.terminate()
    server.wait(60)

    shell(block("docs/models.md", "train all"), cli.folder)
    assert (cli.folder / "models/engagement.onnx").exists()


def test_from_a_topic_to_an_alert(feed, cli):  # noqa: F811
    feed.start_worker()
    where = f"export WEIGHPOINT_KAFKA={feed.address} WEIGHPOINT_NAMESPACE={feed.namespace}"
    shell(f"{where}\n{block('docs/from-kafka.md', 'produce.py')}", ROOT)
    reader = cli.start(*block("docs/from-kafka.md", "--follow").split()[1:])
    eventually(lambda: "rapid_loss" in reader.log.read_text())


def test_reports(cli):
    shell(block("docs/reports.md", "report program"), cli.folder)
    pages = {path.stem for path in (cli.folder / "reports").glob("*.html")}
    assert pages == {"program", "trajectories", "backtest"}


def test_tokens_and_schemas(cli):
    *making, revoking = block("docs/access.md", "token list").splitlines()
    shell("\n".join(making), cli.folder)
    (line,) = [line for line in cli("token", "list").stdout.splitlines() if "scale vendor" in line]
    shell(revoking.replace("ID", line.split()[0]), cli.folder)
    assert "scale vendor" not in cli("token", "list").stdout
    shell(block("docs/integrating.md", "weighpoint schema"), cli.folder)
    assert "weigh_in" in (cli.folder / "event.schema.json").read_text()


def test_moving_an_installation(cli, on_servers):
    cli("simulate", "--participants", 3, "--out", "few.jsonl")
    cli("import", "few.jsonl")
    moving = block("docs/operating.md", "import moved")
    env = on_servers.env
    moving = moving.replace("redis://…", env["store"]).replace("postgresql://…", env["database"])
    shell(f"export WEIGHPOINT_NAMESPACE={env['namespace']}\n{moving}", cli.folder)
    assert "sim-00003" in cli("show", "sim-00003", **env).stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_and_flag_that_a_page_names_exists(page):
    for words in re.findall(r"(?:^|`|\$ |\()weighpoint ([a-z][^`#)\n]*)", page.read_text(), re.M):
        command = typer.main.get_command(app)
        for word in words.split():
            if hasattr(command, "commands"):
                command = command.commands[word]
        known = {flag for parameter in command.params for flag in parameter.opts} | {"--help"}
        assert set(re.findall(r"--[a-z-]+", words)) <= known, words


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            assert heading in {re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles}


def test_the_path_of_a_weigh_in_names_functions_that_call_each_other():
    tree = (ROOT / "docs/architecture.md").read_text().split("## One weigh-in")[1].split("```")[1]
    lines = tree.strip().splitlines()
    assert len(lines) > 10
    callers = []  # each with its depth in the tree
    for line in lines:
        function, file, *_ = line.lstrip("*… ").split()
        module = file.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        source = inspect.getsource(pkgutil.resolve_name(f"streams.{module}:{function}"))
        depth = len(line) - len(line.lstrip("* "))
        callers = [each for each in callers if each[0] < depth]
        if callers and "…" not in line:
            assert f"{function.rpartition('.')[2]}(" in callers[-1][1], line
        callers.append((depth, source))
