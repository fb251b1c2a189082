"""What goes to the scores topic, and when."""

import json
from itertools import pairwise

from streams.database import outbox
from tests.support import Program, event, losing, starters, weigh


def sent(program):
    messages = outbox.claim(program.db, outbox.SCORES_QUEUE, program.now, 30, 1000)
    if messages:
        outbox.sent(program.db, messages)
    return [json.loads(each.body) for each in messages]


def test_a_person_is_sent_when_status_or_pattern_changes_or_a_risk_moves_five_points(place):
    program, told = Program(place), []
    program.day(60, *losing(61))
    (first,) = sent(program)
    card = starters().cards["engagement"]
    assert (first["type"], first["subject"]) == ("weighpoint.participant.assessed", "p1")
    assert first["data"]["pattern"] == "steady_loss"
    assert first["data"]["scores"] == {
        "engagement": {"probability": program.person().scores["engagement"], "starter": True}
        | {"version": card.version, "threshold": card.threshold}
    }
    program.day(61, weigh(61, 93.9))
    assert sent(program) == []

    told = [first["data"]]
    for day in range(62, 95):
        program.day(day)
        told += [each["data"] for each in sent(program)]
        behind = program.person().scores["engagement"] - risk(told[-1])
        assert abs(behind) < 0.05
    assert (len(told) > 5, told[-1]["status"]) == (True, "lapsed")
    for before, after in pairwise(told):
        assert abs(risk(after) - risk(before)) > 0.0499 or after["status"] != before["status"]

    program.day(95, event("exited", 95))
    assert [(e["data"]["status"], e["data"]["scores"]) for e in sent(program)] == [("exited", {})]


def risk(data):
    return data["scores"]["engagement"]["probability"]


def test_nothing_is_queued_without_kafka(on_sqlite):
    program = Program(on_sqlite, kafka=None)
    program.day(10, *losing(11))
    assert sent(program) == []


def test_the_held_out_are_sent_without_their_risks(on_sqlite):
    program = Program(on_sqlite, rules={"holdout_percent": 50})
    program.day(0, *(weigh(0, 90, who=str(n)) for n in range(40)))
    scored = {each["subject"]: bool(each["data"]["scores"]) for each in sent(program)}
    assert scored == {each.id: not each.held_out for each in program.people.everyone()}
    assert len(set(scored.values())) == 2
