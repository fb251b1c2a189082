import subprocess
import sys
import tomllib

import pytest

from scripts.servers import free_port
from tests.support import ROOT, days_ago, on, record

TABLES = ("participants.csv", "alerts.csv", "rejected.csv", "events.jsonl")


def weigh_in(day, kg, who="p1", **fields):
    return record("weigh_in", day, who, weight=kg, unit="kg", **fields)


def texts(folder):
    return {name: (folder / name).read_text() for name in TABLES}


def test_replay_writes_its_tables_and_stores_nothing(cli):
    morning = [weigh_in(0, kg, clock=f"T07:00:{s}0") for s, kg in enumerate([82.4, 3.1, 0])]
    cli.write("e.jsonl", [*morning, "not json", weigh_in(40, 80)])
    done = cli("replay", "e.jsonl", "--out", "out", "--as-of", on(21))
    (row,) = cli.rows("out/participants.csv")
    assert (row["weigh_ins"], row["last_kg"], row["degree"], row["open_alerts"]) == (
        "1",
        "82.4",
        "",
        "silent",
    )
    assert [r["row"] for r in cli.rows("out/rejected.csv")] == ["2", "3", "4"]
    assert [r["date"] for r in cli.rows("out/scores.csv")] == [str(on(d)) for d in (7, 14, 21)]
    assert "3 rows rejected" in done.stderr
    assert "starter" in done.stdout
    assert sorted(path.name for path in cli.folder.iterdir()) == ["e.jsonl", "out"]


def test_one_unclear_file_means_that_nothing_is_applied(cli):
    cli.write("good.jsonl", [weigh_in(0, 80)])
    cli.write("unclear.csv", ["participant_id,date,weight", "p2,2025-01-06,80"])
    assert "--unit" in cli("import", "good.jsonl", "unclear.csv", status=2).stderr
    assert "missing.csv" in cli("import", "good.jsonl", "missing.csv", status=2).stderr
    cli("export", "--out", "out")
    assert cli.rows("out/participants.csv") == []
    assert (cli.folder / "out/alerts.csv").read_text().startswith("alert_id,participant_id,kind,")


def test_an_export_restores_into_either_store(cli, place):
    cli("simulate", "--participants", 40, "--seed", 3, "--out", "sim.jsonl")
    for kg in (81, 80):
        cli.write(
            "sheet.csv", ["participant_id,date,weight_kg", f"x,{on(days_ago(20))},{kg}", "x,?,1"]
        )
        cli("import", "sim.jsonl", "sheet.csv")
    cli("export", "--out", "first")
    assert cli.rows("first/alerts.csv")

    other = place.env
    cli("import", "first", **other)
    cli("export", "--out", "second", **other)
    assert texts(cli.folder / "second") == texts(cli.folder / "first")

    cli("import", "first/events.jsonl", store="third.db")
    cli("export", "--out", "third", store="third.db")
    assert cli.rows("third/participants.csv") == cli.rows("first/participants.csv")


def test_a_snapshot_that_is_cut_short_is_refused(cli):
    cli("import", cli.write("e.jsonl", [weigh_in(0, 80)]))
    cli("export", "--out", "out")
    snapshot = cli.folder / "out/snapshot.jsonl"
    snapshot.write_text("".join(snapshot.read_text().splitlines(keepends=True)[:-1]))
    assert "cut short" in cli("import", "out", status=2).stderr


def test_show_explains_held_readings_and_conflicts(cli):
    readings = [
        weigh_in(days_ago(3 - i), kg, event_id="w") for i, kg in enumerate([85.5, 85.4, 188.4])
    ]
    assert "2 conflicts" in cli("import", cli.write("e.jsonl", readings)).stderr
    shown = cli("show", "p1").stdout
    for text in ("p1: active", "unit mix-up", "share the id w", "starter"):
        assert text in shown
    assert "no participant" in cli("show", "p2", status=2).stderr


def test_users_text_stays_text(cli):
    cli("import", cli.write("e.jsonl", [weigh_in(0, 80, "=1+1"), weigh_in(0, 80, "[/b]")]))
    cli("export", "--out", "out")
    assert [row["participant_id"] for row in cli.rows("out/participants.csv")] == ["'=1+1", "[/b]"]
    assert cli("show", "[/b]").stdout.startswith("[/b]")


def test_settings_come_from_the_file_and_the_environment_wins(cli):
    cli.write("e.jsonl", [record("enrolled", 0)])
    cli.write("weighpoint.toml", ['program = "clinic"', "[rules]", "silent_grace_days = 1"])
    for env, day in (({}, 62), ({"program": "online"}, 9)):
        cli("replay", "e.jsonl", "--out", "out", "--as-of", on(100), **env)
        assert cli.rows("out/alerts.csv")[0]["opened_on"] == str(on(day))


@pytest.mark.parametrize(
    ("setting", "named"),
    [
        ('progam = "group"', "progam"),
        ("[rules]\nregain_kg = -1", "regain_kg"),
        ('timezone = "Oz"', "Oz"),
        ("=", "weighpoint.toml"),
    ],
)
def test_a_wrong_setting_is_named(cli, setting, named):
    cli.write("weighpoint.toml", [setting])
    assert named in cli("export", "--out", "out", status=2).stderr


def test_kafka_commands_say_what_is_missing(cli):
    assert "WEIGHPOINT_KAFKA" in cli("worker", status=2).stderr
    assert "unavailable" in cli("alerts", status=1, kafka=f"127.0.0.1:{free_port()}").stderr


def test_help_imports_no_heavy_library():
    code = "import sys, weighpoint.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pandas", "onnxruntime", "faust", "kafka", "redis", "sqlalchemy"} & set(
        loaded
    )


def test_the_version_is_that_of_the_package(cli):
    stated = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert cli("--version").stdout == f"weighpoint {stated}\n"


def test_a_replay_of_several_versions_of_a_table_ends_as_their_import_does(cli):
    files = [
        cli.write(f"{number}.csv", ["member,date,kg", f"1,2025-01-06,{kg}"])
        for number, kg in enumerate([98, 89, 98])
    ]
    cli("replay", *files, "--out", "out")
    (person,) = cli.rows("out/participants.csv")
    assert (person["weigh_ins"], person["last_kg"]) == ("1", "98.0")
