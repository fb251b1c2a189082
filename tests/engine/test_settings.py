"""Settings live with the data."""

import json

from streams.database import installation, offsets
from tests.faults.site import address
from tests.support import Cli, Program, days_ago, eventually, record, visit
from tests.trainers.support import intake_rows, table
from trainers.options import Options
from trainers.training import save, train


def monthly(who):
    """In a group's monthly phase, and last seen 20 days ago: by the default rules, silent."""
    days = [*range(140, 27, -7), 20]
    return [record("appointment", days_ago(ago), who, status="attended") for ago in days]


def test_an_import_from_another_folder_goes_by_the_stored_settings(cli, place, tmp_path):
    (tmp_path / "cron").mkdir()
    cron, model = Cli(tmp_path / "cron"), train("intake", table(intake_rows()), Options()).model
    cli.env = cron.env = place.env
    save(model, tmp_path / "models")
    lines = [
        'program = "group"',
        'models = "models"',
        "[notify.c1]",
        'apprise = "mailto://127.0.0.1"',
    ]
    cli.write("weighpoint.toml", lines)
    said = cli("import", cli.write("first.jsonl", monthly("first"))).stdout
    assert 'program is now "group"' in said

    missed = [record("appointment", days_ago(ago), "absent", status="missed") for ago in (9, 2)]
    said = cron("import", cron.write("e.jsonl", [*monthly("p1"), *missed])).stdout
    assert ("Settings" in said, "Open alerts: 1 missed_appointments." in said) == (False, True)
    assert place.waiting("notify:c1") == 1
    assert place.people.situation().config.models.cards["intake"].version == model.card.version

    # Another file says nothing of this one's lines. This one's own go back to their defaults.
    cron.write("weighpoint.toml", ['display_unit = "lb"'])
    assert "Settings" not in cron("import", "e.jsonl").stdout
    cli.write("weighpoint.toml", ["[rules]", "regain_kg = 3"])
    assert "Settings" not in cli("import", "first.jsonl", "--dry-run").stdout
    said = cli("import", "first.jsonl").stdout
    for text in (
        "program is back at its default",
        "regain_kg is now 3",
        "now the starter",
        "2 silent",
    ):
        assert text in said
    assert "is removed" not in said  # only `serve`, which sends, takes a destination away


def test_a_change_of_preset_reaches_running_processes_and_those_who_had_completed(place):
    running = Program(place, program="group")
    running.day(400, *(visit(day) for day in range(0, 365, 7)))
    assert (running.person().status, running.listed()) == ("completed", [])
    Program(place, program="online")
    running.day(400)
    assert (running.person().status, running.listed()) == ("lapsed", ["p1"])


def test_alerts_go_on_once_kafka_is_taken_out_of_the_settings(cli, on_servers):
    def had_workers():
        offsets.move_watermark(on_servers.open(kafka="unused:1").db, 0, 1.0, 1.0)

    had_workers()
    cli.env = on_servers.env
    gone = [record("appointment", days_ago(20), who, status="attended") for who in ("p1", "p2")]
    assert "1 silent" in cli("import", cli.write("e.jsonl", gone[:1])).stdout
    assert "start `weighpoint serve` without it" in cli("doctor", status=1).stdout

    address(server := cli.start("serve", "--port", 0))
    eventually(lambda: installation.read(on_servers.db).read_to is None)
    cli("doctor")
    server.terminate()
    queued = on_servers.waiting("kafka-alerts")
    assert "2 silent" in cli("import", cli.write("e.jsonl", map(json.dumps, gone))).stdout
    assert on_servers.waiting("kafka-alerts") == queued


def test_redis_needs_a_database_and_a_namespace_keeps_installations_apart(
    cli, redis_server, namespace
):
    cli.env = {"store": redis_server.url}
    assert "WEIGHPOINT_DATABASE" in cli("export", "--out", "out", status=2).stderr
    cli.env["database"] = "one.db"
    for name in ("a", "b"):
        cli("import", cli.write("e.jsonl", monthly(name)), namespace=f"{namespace}-{name}")
    for name in ("a", "b"):
        cli("export", "--out", "out", namespace=f"{namespace}-{name}")
        assert [row["participant_id"] for row in cli.rows("out/participants.csv")] == [name]


def test_serve_withdraws_the_lines_of_its_file_after_the_folder_was_moved(cli, on_sqlite):
    (old := cli.folder / "old").mkdir()
    before = Cli(old)
    before.env = cli.env = on_sqlite.env
    before.write("weighpoint.toml", ['program = "group"'])
    before("import", before.write("e.jsonl", monthly("p1")))
    (old / "weighpoint.toml").unlink()
    cli.write("weighpoint.toml", ['display_unit = "lb"'])
    address(server := cli.start("serve", "--port", 0))
    assert "program is back at its default" in server.log.read_text()
