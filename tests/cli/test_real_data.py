"""Public data sets; none is from a weight-loss program."""

from streams.events.options import ReadOptions
from streams.events.reading import Reading
from streams.monitor.readings import readings_of
from tests.support import PARSER, cohort_of


def held(path, who):
    events = [e for e in Reading([path], ReadOptions(), PARSER).events if e.participant_id == who]
    return [r.event.weight for r in readings_of(cohort_of(events), 0) if r.held_because]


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
