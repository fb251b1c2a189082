"""Public data sets; none is from a weight-loss program."""

from streams.files.options import ReadOptions
from streams.files.reading import Reading
from tests.support import PARSER, readings


def held(path, who):
    events = [e for e in Reading([path], ReadOptions(), PARSER).events if e.participant_id == who]
    return [r.event.weight for r in readings(events) if r.held_because()]


def test_daily_home_weights(cli, shared):
    path = shared / "krone-2020/weights.csv"
    cli("replay", path, "--out", "out")
    people = cli.rows("out/participants.csv")
    assert sum(int(p["held"]) + int(p["weigh_ins"]) for p in people) == 695
    assert sum(int(p["held"]) for p in people) <= 6
    assert 79.0 in held(path, "12")
    assert {alert["kind"] for alert in cli.rows("out/alerts.csv")} == {"slow_start"}


def test_clinic_weights(cli, shared):
    path = shared / "cdisc-pilot/weights.csv"
    done = cli("replay", path, "--out", "out", program="clinic")
    people = {row["participant_id"]: row for row in cli.rows("out/participants.csv")}
    assert (len(people), cli.rows("out/rejected.csv")) == (254, [])
    assert held(path, "01-717-1109") == [98]
    assert "preset" not in done.stderr
    for alert in cli.rows("out/alerts.csv"):
        if alert["kind"] == "silent":  # only once the trial has ended for them
            assert alert["opened_on"] > people[alert["participant_id"]]["last_active"]


def test_attendance_without_weights(cli, shared):
    done = cli("replay", *(shared / "ctn-0027").glob("*.csv"), "--out", "out")
    assert len(cli.rows("out/participants.csv")) == 1269
    assert {a["kind"] for a in cli.rows("out/alerts.csv")} == {"silent", "missed_appointments"}
    assert "group preset" in done.stderr


def test_a_diary_in_pounds_with_the_day_first(cli, shared):
    path = shared / "diary/weights.csv"
    assert "--participant" in cli("import", path, status=2).stderr
    cli("replay", path, "--participant", "d", "--unit", "lb", "--out", "out")
    (row,) = cli.rows("out/participants.csv")
    assert (row["weigh_ins"], row["held"], row["last_active"]) == ("67", "0", "2005-05-16")
    first = Reading([path], ReadOptions("lb", participant="d"), PARSER).events[0]
    assert (first.time, first.weight) == ("2005-02-10", 224)


def test_hl7s_own_examples(cli, shared):
    assert "Imported 2 events" in cli("import", shared / "fhir").stdout
    visit, weight = Reading(sorted((shared / "fhir").iterdir()), ReadOptions(), PARSER).events
    assert (visit.participant_id, visit.time, visit.status) == (
        "example",
        "2013-12-10T09:00:00Z",
        "scheduled",
    )
    assert (weight.participant_id, weight.time, weight.weight, weight.unit) == (
        "example",
        "2016-03-28",
        185,
        "lb",
    )
