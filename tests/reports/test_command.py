import json
import subprocess
import sys
import zlib

import pytest
from typer.testing import CliRunner

from streams.database import snapshot
from streams.errors import WeighpointError
from tests.support import days_ago, on, record, visit, weigh
from tests.web.support import Clinic
from tests.web.test_classes import Class
from weighpoint.cli import app

REPORTS = ("program", "cdc", "outreach", "trajectories", "backtest")


@pytest.fixture
def run(cli, monkeypatch):
    """In this process, since a new one spends seconds importing pandas and Matplotlib."""
    monkeypatch.chdir(cli.folder)

    def run(*args):
        result = CliRunner().invoke(app, list(map(str, args)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result

    return run


def test_files_the_store_and_an_export_agree(cli, run, place, monkeypatch):
    for name, value in place.env.items():
        monkeypatch.setenv(f"WEIGHPOINT_{name.upper()}", value)
    records = [
        record("weigh_in", days_ago(100 - day), who=f"p{n}", weight=90 - n * day / 200, unit="kg")
        for n in range(12)
        for day in range(0, 99 if n % 2 else 40, 7)
    ]
    records += [
        record("enrolled", days_ago(0), who=f"p{n}", coach=f"c{n % 2}", details_only=True)
        for n in range(12)
    ]
    run("import", cli.write("events.jsonl", records))
    run("export", "--out", "export")
    for out, files in {"files": ["events.jsonl"], "store": [], "saved": ["export"]}.items():
        run("report", "program", *files, "--out", out)
        loss = cli.rows(f"{out}/program-weight-loss.csv")
        assert {x["name"]: x["stayed"] for x in loss} == {"Everyone": "6", "c0": "0", "c1": "6"}
        assert cli.rows(f"{out}/program-retention.csv") == cli.rows("files/program-retention.csv")
        assert ("contacted_percent" in cli.rows(f"{out}/program-alerts.csv")[0]) == (out != "files")

    run("report", "program", "--coach", "c1", "--from", on(days_ago(100)), "--out", "store")
    assert [row["enrolled"] for row in cli.rows("store/program-weight-loss.csv")] == ["6"]
    assert {path.stat().st_mode & 0o777 for path in (cli.folder / "store").iterdir()} == {0o600}


def test_a_copy_to_share_leaves_nothing_of_the_full_report_in_its_folder(cli, run):
    rows = [f"id-{n},{on(7 * w)},{90 - w / 2},kg,zed-{n % 2}" for n in range(9) for w in range(13)]
    cli.write("w.csv", ["participant_id,date,weight,unit,coach", *rows])
    for kind, secret in (("program", "zed-1"), ("trajectories", "id-1")):

        def gives_it_away(kind=kind, secret=secret):
            return any(secret in path.read_text() for path in (cli.folder / kind).iterdir())

        run("report", kind, "w.csv", "--out", kind)
        assert gives_it_away()
        assert not run("report", kind, "w.csv", "--share", "--out", kind).stderr.count("also holds")
        assert not gives_it_away()
    beside = run("report", "program", "w.csv", "--share", "--out", "trajectories")
    assert "not part of this copy" in beside.stderr


@pytest.mark.parametrize(
    "flags",
    [
        *([kind, "--share"] for kind in ("backtest", "cdc", "outreach")),
        ["trajectories", "--coach", "ann"],
    ],
)
def test_a_flag_that_a_report_would_ignore_is_refused(run, flags):
    with pytest.raises(WeighpointError, match="report"):
        run("report", *flags, "--out", "out")


def test_the_export_has_contacts_and_the_loss_on_the_scale(cli, run, on_sqlite, monkeypatch):
    clinic = Clinic(on_sqlite)
    clinic.add(weigh(0, 80), weigh(30, 78), visit(0, who="unweighed"))
    manager = clinic.client("manager")
    call = {"action": "contact", "method": "phone", "outcome": "reached", "note": "=1,\n2"}
    for action in (call, {"action": "pause"}):
        manager.post("/api/participants/p1/actions", json=action).raise_for_status()
    for name, value in on_sqlite.env.items():
        monkeypatch.setenv(f"WEIGHPOINT_{name.upper()}", value)
    run("export", "--out", "out")
    (contact,) = cli.rows("out/contacts.csv")
    assert contact == {
        "participant_id": "p1",
        "time": f"{on(40)}T12:00:00+00:00",
        "coach": clinic.person().actions[0].by,
        "method": "phone",
        "outcome": "reached",
        "note": "'=1,\n2",
    }
    assert [row["lost_percent"] for row in cli.rows("out/participants.csv")] == ["2.5", ""]


def test_an_empty_store_gets_sentences(cli, run, place, monkeypatch):
    for name, value in place.env.items():
        monkeypatch.setenv(f"WEIGHPOINT_{name.upper()}", value)
    place.open()
    for kind in REPORTS:
        run("report", kind, "--out", "out")
        assert "no participants" in (cli.folder / "out" / f"{kind}.html").read_text()


def test_a_missing_store_is_not_made(cli):
    assert "no store" in cli("report", "program", "--out", "out", status=2).stderr
    assert not list(cli.folder.iterdir())


def test_next_to_no_data_gets_sentences_and_needs_no_scikit_learn(cli):
    cli.write("none.csv", ["participant_id,date,status"])
    cli.write("one.csv", ["participant_id,date,status", "a,2025-01-06,attended"])
    cli.write("booked.csv", ["participant_id,date,status", "a,2025-01-06,scheduled"])
    script = f"""
import sys
sys.modules.update(sklearn=None, tensorflow=None, xgboost=None)
from weighpoint.cli import app
for name in ("none", "one", "booked"):
    for kind in {REPORTS}:
        app(["report", kind, f"{{name}}.csv", "--out", name], standalone_mode=False)
"""
    subprocess.run([sys.executable, "-c", script], cwd=cli.folder, check=True)
    sentences = "has no weights", "Completers", "too early", "has no weights", "too few"
    for kind, sentence in zip(REPORTS, sentences, strict=True):
        assert sentence in (cli.folder / "one" / f"{kind}.html").read_text()
        assert "no participants" in (cli.folder / "none" / f"{kind}.html").read_text()
        assert "only bookings" in (cli.folder / "booked" / f"{kind}.html").read_text()


def test_refused_rows_count_in_the_selection(cli, run):
    cells = ("90,kg", "90,", "90,bags", "0,kg", "35,kg")
    rows = [f"p{n},2025-01-06,{each}" for n, each in enumerate(cells)]
    cli.write("w.csv", ["participant_id,date,weight,unit", *rows])
    run("report", "trajectories", "w.csv", "--out", "out")
    flow = cli.rows("out/trajectories-selection.csv")
    assert [row["records"] for row in flow[:3]] == ["5", "3", "1"]


def test_trajectories_of_real_clinic_weights(cli, run, shared):
    run("report", "trajectories", shared / "cdisc-pilot" / "weights.csv", "--out", "out")
    first, *_, last = cli.rows("out/trajectories-selection.csv")
    assert (first["people"], first["records"], first["data"]) == ("254", "2050", "real")
    patterns = cli.rows("out/trajectories-patterns.csv")
    assert sum(int(row["people"]) for row in patterns) == int(last["people"]) > 50
    assert "With age and sex: not estimated" in (cli.folder / "out/trajectories.html").read_text()


def test_a_backtest_of_real_attendance_says_whether_the_model_may_have_seen_them(cli, run, shared):
    def part(number):
        for name in ("participants", "appointments"):
            header, *lines = (shared / "ctn-0027" / f"{name}.csv").read_text().splitlines()
            own = [x for x in lines if zlib.crc32(x.split(",")[0].encode()) % 4 == number]
            yield cli.write(f"{name}-{number}.csv", [header, *own])

    run("train", "engagement", *part(0), "--out", "models")
    same = run("report", "backtest", *part(0), "--models", "models", "--out", "same")
    assert "If it learned from these same people" in same.stdout
    # As if it had been trained on an earlier intake.
    card = json.loads((cli.folder / "models/engagement.json").read_text())
    card["data"]["until"] = "2019-12-31"
    cli.write("models/engagement.json", [card])
    other = run("report", "backtest", *part(1), "--models", "models", "--out", "other")
    assert "same people" not in other.stdout
    assert '"threshold":' in other.stdout
    assert "Everyone here started later" in (cli.folder / "other/backtest.html").read_text()
    # The model's own alerts, worked out afterwards, are those that the monitor opened.
    alerts = {x.pop("alert").split()[0]: x for x in cli.rows("other/backtest-alerts.csv")}
    assert alerts["engagement"] == alerts["dropout_risk"]
    assert int(alerts["engagement"]["alerts"]) > 0


def test_a_program_is_chosen_and_each_is_judged_by_its_own_rules(cli, run):
    """All lose 6%, which is the default's goal but not that of glp1."""
    records = [
        record("weigh_in", day, who=who, weight=100 - day / 10, unit="kg")
        for who in "abc"
        for day in range(0, 61, 10)
    ]
    file = cli.write("events.jsonl", [*records, record("enrolled", 0, who="c", program="GLP-1")])

    def at_goal(*flags):
        run("report", "program", file, "--out", "out", *flags)
        rows = cli.rows("out/program-weight-loss.csv")
        return {x["name"]: (int(x["enrolled"]), round(float(x["at_goal_percent"]))) for x in rows}

    assert at_goal() == {"Everyone": (3, 67), "glp1": (1, 0), "online": (2, 100)}
    assert at_goal("--program", "GLP-1") == {"Everyone": (1, 0)}
    with pytest.raises(WeighpointError, match="There are: glp1, online"):
        at_goal("--program", "clinic")
    with pytest.raises(WeighpointError, match="Give --program"):
        run("report", "backtest", file, "--out", "out")


def test_an_export_brings_its_program_and_its_calendars(cli, run, on_sqlite):
    ours = Class(on_sqlite)
    ours.meets(0, "abc")
    ours.meets(7, "bc")
    ours.meets(14, "abc")
    ours.clinic.go_to(15)
    (cli.folder / "saved").mkdir()
    with (cli.folder / "saved" / snapshot.LINES).open("wb") as file:
        snapshot.write(ours.clinic.db, file, 0)
    run("report", "program", "saved", "--out", "out")
    kept = cli.rows("out/program-attendance.csv")[0]["appointments_kept_percent"]
    assert float(kept) == pytest.approx(100 * 8 / 9, abs=0.01)
    assert "the group kind of program" in (cli.folder / "out/program.html").read_text()
