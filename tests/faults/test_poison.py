"""A state that is corrupt, a rule that raises, or an event that always fails."""

import pytest
import redis
from sqlalchemy import delete, update

from streams.database import lists, refusals, tables
from streams.database.erasure import key_of
from streams.engine.batch import Batch
from streams.errors import WeighpointError
from streams.models.scorer import Models
from streams.monitor.history import add
from streams.monitor.history.add import Outcome
from streams.monitor.rules.regain import Regain
from streams.monitor.rules.silent import Silent
from tests.faults.rigged import POISON_KG, poison
from tests.faults.site import intake, metric, said, weighed
from tests.support import Program, eventually, losing, story, weigh
from tests.web.support import Clinic, quiet


def test_a_worker_rebuilds_a_state_sets_an_event_aside_and_stops_at_a_flood(site, cli):
    worker = site.worker("poison", failure_limit=4)
    site.send(intake("a"))
    site.ends_up_undisturbed()

    redis.Redis.from_url(site.redis.url).set(
        f"{site.namespace}:state:{key_of('a-rapid-0')}", b"\0!"
    )
    site.send([weighed(0, 110.5, "a-rapid-0"), weighed(0, POISON_KG, "b-fine-0"), *intake("b")])
    eventually(lambda: len(site.openings()) == 6)
    eventually(lambda: metric(worker, "set_aside") == 1)
    assert metric(worker, "events_total", outcome="failed") == 1
    assert eventually(
        lambda: [str(POISON_KG) in each["text"] for each in site.topic("rejected")]
    ) == [True]
    assert "an event of b-fine-0 (ZeroDivisionError" in cli("doctor", status=1).stdout

    site.send([weighed(ago, POISON_KG, "flood") for ago in range(10)])
    said(worker, "More than 4 events failed")
    assert worker.wait(60) == 2
    assert site.committed() <= site.stored() < len(site.sent)
    assert not [each for each in site.sent if each["participant_id"] in worker.log.read_text()]

    # With the bug mended, nothing has been lost.
    site.worker()
    assert "and 4 events" in cli("doctor", "--repair").stdout
    site.ends_up_undisturbed()
    assert len(site.openings()) == len(set(site.openings()))


DAMAGE = {
    "garbage": update(tables.states).values(header=b"\x01garbage"),
    "a torn tail": update(tables.states).values(tail=b"12345"),
    "no body": delete(tables.state_bodies),
    "no header": delete(tables.states),
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
@pytest.mark.parametrize("found_by", ["an event", "midnight", "a page"])
def test_a_damaged_state_is_rebuilt_by_whoever_finds_it(on_sqlite, damage, found_by):
    program = Program(on_sqlite)
    program.day(29, *losing(30))
    program.db.run(damage)
    if found_by == "a page":
        assert program.person().summary.weigh_ins == 30
    later = [weigh(30, 97)] * (found_by == "an event")
    program.day(30, *later)
    program.day(45)
    assert program.person().summary.weigh_ins == 30 + len(later)
    assert program.story() == [("silent", 45, None)]
    assert not program.people.load(["p1"], program.people.situation(), verify=True).rebuilt[0]


def raising(method, who):
    def rigged(self, batch, *more):
        if who in getattr(batch, "states", batch).ids:  # a Day, or the states themselves
            raise ZeroDivisionError
        return method(self, batch, *more)

    return rigged


@pytest.mark.parametrize(
    ("owner", "name"), [(Regain, "after_find"), (Silent, "onsets"), (Models, "__call__")]
)
def test_a_rule_that_raises_keeps_the_history_and_flags_the_person(
    place, owner, name, monkeypatch, caplog
):
    clinic = Clinic(place, day=30)
    clinic.add(*quiet(), *quiet("sound"))
    coach, note = (
        clinic.client("coach", "c1"),
        {"action": "contact", "method": "text", "outcome": "reached"},
    )
    coach.post("/api/participants/p1/actions", json=note | {"note": "before"}).raise_for_status()

    with monkeypatch.context() as patch:
        patch.setattr(owner, name, raising(getattr(owner, name), "p1"))
        clinic.go_to(31)
        clinic.add(weigh(31, 96.9), weigh(31, 96.9, who="sound"))
        coach.post("/api/participants/p1/actions", json=note | {"note": "since"}).raise_for_status()
        clinic.go_to(40)
        person = clinic.person()
        assert (person.summary.weigh_ins, person.summary.coach, person.alerts) == (32, "c1", [])
        assert [action.note for action in person.actions] == ["before", "since"]
        assert story(clinic.person("sound")) == [("silent", 40, None)]
        assert list(lists.failing(clinic.db)) == ["p1"]
        assert "cannot work out alerts for p1" in clinic.user("coach", "c1").get("/").text
        assert "cannot work out" not in clinic.user("coach", "c2").get("/").text

    clinic.go_to(41)
    assert (story(clinic.person()), lists.failing(clinic.db)) == ([("silent", 41, None)], {})
    caplog.clear()


def test_only_the_failing_event_of_a_batch_is_set_aside(place, monkeypatch, caplog):
    monkeypatch.setattr(add, "entries_of", poison())
    applied = Program(place).apply(weigh(0, 78), weigh(0, POISON_KG), weigh(0, 79))
    assert applied.outcomes == [Outcome.ADDED, Outcome.FAILED, Outcome.ADDED]
    assert [each.participant_id for each in refusals.set_aside(place.db)] == ["p1"]
    caplog.clear()


def test_a_fault_that_hits_everyone_wipes_nobody(place, monkeypatch, caplog):
    program, ids = Program(place), [f"p{n}" for n in range(25)]
    program.day(0, *(weigh(0, 80, who=id) for id in ids))
    monkeypatch.setattr(Models, "__call__", lambda *_: 1 / 0)
    program.day(1, *(weigh(1, 80, who=id) for id in ids))
    assert {each.summary.weigh_ins for each in program.people.everyone()} == {2}
    assert len(lists.failing(program.db)) == 25

    monkeypatch.setattr(add, "entries_of", poison())
    with pytest.raises(WeighpointError, match="More than 20"):
        program.engine.apply(Batch([weigh(1, POISON_KG, who=id) for id in ids]))
    caplog.clear()
