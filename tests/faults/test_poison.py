"""A state that is corrupt, or an event that always fails."""

from contextlib import closing

import pytest
import redis
from streams.archive import Archive
from streams.repair import repair
from streams.store import lists, open_store
from streams.store.contract import Write
from streams.store.lists import DAMAGED
from streams.store.people import find

from streams import quarantine
from streams.errors import WeighpointError
from streams.monitor.history import History, Outcome
from streams.monitor.participant import Participant
from tests.faults.rigged import POISON_KG, poison
from tests.faults.site import intake, metric, said, weighed
from tests.support import eventually, losing, weigh
from tests.test_engine import Program


def test_a_worker_sets_both_aside_and_stops_at_a_flood(site, cli):
    worker = site.worker("poison", failure_limit=4)
    site.send(intake("a"))
    site.ends_up_undisturbed()

    redis.Redis.from_url(site.redis.url).set(f"{site.namespace}:participant:a-rapid-0", b"\x00!")
    site.send([weighed(0, 110.5, "a-rapid-0"), weighed(0, POISON_KG, "b-fine-0"), *intake("b")])
    eventually(lambda: len(site.openings()) == 6)
    eventually(lambda: metric(worker, "set_aside") == 2)
    assert metric(worker, "events_total", outcome="failed") == 1
    assert [str(POISON_KG) in each["text"] for each in site.topic("rejected")] == [True]
    report = cli("doctor", status=1).stdout
    assert "the state of a-rapid-0" in report
    assert "an event of b-fine-0 (ZeroDivisionError" in report

    site.send([weighed(ago, POISON_KG, "flood") for ago in range(10)])
    said(worker, "More than 4 states or events failed")
    assert worker.wait(60) == 2
    assert site.committed() <= site.stored() < len(site.sent)
    assert not [each for each in site.sent if each["participant_id"] in worker.log.read_text()]

    # With the bug mended, nothing has been lost.
    site.worker()
    assert "a-rapid-0: rebuilt from" in cli("doctor", "--repair").stdout
    site.ends_up_undisturbed()
    assert len(site.openings()) == len(set(site.openings()))


def garbage(state):
    return b"\x01garbage"


def torn(state):
    """It unpacks, and fails only later."""
    participant = Participant.unpack(state)
    participant.history.entries = participant.history.entries[:-5]
    return participant.pack()


def corrupt(store, id, how):
    (found,) = store.load([id])
    assert not store.write([Write(id, found.version, how(found.state))])


@pytest.mark.parametrize("how", [garbage, torn])
@pytest.mark.parametrize("found_by", ["an event", "a deadline"])
def test_a_corrupt_state_gets_no_alerts_until_it_is_repaired(store, tmp_path, how, found_by):
    program, archive = Program(store), Archive(tmp_path / "snapshots")
    program.day(29, *losing(30), *losing(30, who="sound"))
    archive.take(store, program.now)
    corrupt(store, "p1", how)
    later = [weigh(30, 97)] * (found_by == "an event")
    program.day(30, *later)
    program.day(45)
    assert (program.story(), program.story("sound")) == ([], [("silent", 45, None)])
    assert store.listed(DAMAGED, limit=9) == [("p1", 0)]
    assert [id for id, _ in store.listed(lists.DUE, limit=9)] == ["sound"]
    for hour in range(5):  # the one good copy outlives its turn
        archive.take(store, program.now + hour)

    sources, _ = repair(program.engine, archive, None)
    assert sources["p1"][-1].startswith("the snapshot")
    assert find(store, "p1").summary.weigh_ins == 30 + len(later)
    assert program.story() == [("silent", 45, None)]
    assert (store.count(DAMAGED), quarantine.everything(store)) == (0, [])


def test_erasing_one_person_cannot_destroy_the_only_sound_copy_of_another(cli):
    with closing(open_store(str(cli.folder / "weighpoint.db"), "x")) as store:
        program = Program(store)
        program.day(29, *losing(30), *losing(30, who="leaver"))
        saved = Archive(cli.folder / "weighpoint.db.snapshots").take(store, program.now)
        corrupt(store, "p1", garbage)
        program.day(30)
        assert "doctor --repair" in cli("erase", "leaver", "--yes", status=2).stderr
        assert saved.exists()
        cli("erase", "p1", "--yes")  # whose own copy is of no more use


def test_only_the_failing_event_of_a_batch_is_set_aside(store, monkeypatch):
    monkeypatch.setattr(History, "add", poison())
    outcomes, _ = Program(store).engine.apply([weigh(0, 78), weigh(0, POISON_KG), weigh(0, 79)])
    assert outcomes == [Outcome.ADDED, Outcome.FAILED, Outcome.ADDED]
    assert [each.participant_id for each in quarantine.everything(store)] == ["p1"]


@pytest.mark.parametrize(("people", "error"), [(2, ZeroDivisionError), (25, WeighpointError)])
def test_a_fault_that_hits_everyone_wipes_nobody(store, people, error):
    program, ids = Program(store), [f"p{n}" for n in range(people)]
    program.day(0, *(weigh(0, 80, who=id) for id in ids))
    before = store.load(ids)
    program.engine.score = lambda cohort: 1 / 0
    with pytest.raises(error):
        program.day(1)
    assert store.load(ids) == before
