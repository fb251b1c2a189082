"""Overlapped batches store what batches in turn would, whatever goes wrong among them."""

import threading
from contextlib import closing
from functools import partial

import pytest

from streams import quarantine
from streams.delivery.messages import to_queue
from streams.engine import Engine
from streams.errors import Rewound, Unavailable
from streams.jobs import Batch
from streams.monitor.history import History, Outcome
from streams.monitor.rules import rules_for
from streams.overlap import apply_each
from streams.store import open_store, progress
from streams.store.contract import NO_RECEIPT, Receipt
from streams.store.people import find
from tests.faults.rigged import POISON_KG, poison
from tests.support import at, event, starters, weigh


def engine_on(store):
    return Engine(store, rules_for(), starters(), [to_queue("out", "x")], lambda: at(40))


def numbered(*batches):
    """Each moves a mark on from where the one before left it, as offsets are."""
    return [
        Batch(events, Receipt({"offset": n + 1}, expects={"offset": n} if n else {}))
        for n, events in enumerate(batches)
    ]


def one_a_day(days=5):
    return numbered(*([weigh(day, 90)] for day in range(days)))


def outcomes(engine, batches):
    return [outcome for _, applied in apply_each(engine, batches) for outcome in applied.outcomes]


def before_write(store, number, step, monkeypatch):
    """Runs `step` as the batch with that number is about to be written, once."""
    write, steps = store.write, [step]

    def rigged(writes, receipt=NO_RECEIPT):
        if receipt.marks.get("offset") == number and steps:
            steps.pop()()
        return write(writes, receipt)

    monkeypatch.setattr(store, "write", rigged)
    return steps


def test_people_who_are_in_several_batches_are_stored_as_by_batches_in_turn(store, tmp_path):
    # p1 is in every batch, p2 in every second, and so on. Their bulks change on the way.
    batches = numbered(
        *(
            [weigh(day, 90 + day / 4, who=f"p{n}") for n in (1, 2, 3, 5) if day % n == 0] * 2
            for day in range(41)
        ),
        [],
        [event("exited", 40, who="p2")],
    )
    engine, ids = engine_on(store), ["p1", "p2", "p3", "p5"]
    engine.apply = None  # so none of them falls back
    overlapped = [applied for _, applied in apply_each(engine, batches)]

    with closing(open_store(str(tmp_path / "plain.db"), "x")) as plain:
        in_turn = [engine_on(plain).apply(*batch) for batch in batches]
        assert store.load(ids) == plain.load(ids)
        assert sorted(store.waiting("out")) == sorted(plain.waiting("out")) != []
        assert store.marks() == plain.marks()
    assert overlapped == in_turn


def test_a_batch_is_assessed_while_the_one_before_is_written(store, monkeypatch):
    engine, second_scored, scored, met = engine_on(store), threading.Event(), [], []

    def score(cohort):
        scored.append(cohort)
        if len(scored) == 2:
            second_scored.set()
        return []

    engine.score = score
    before_write(store, 1, lambda: met.append(second_scored.wait(30)), monkeypatch)
    outcomes(engine, one_a_day())
    assert met == [True]


@pytest.mark.parametrize("number", [1, 3, 5])
def test_a_rivals_write_is_not_lost_to_the_batch_that_built_on_ours(store, number, monkeypatch):
    """The rival's write has the very version that the next draft expects."""
    rival = partial(engine_on(store).apply, [weigh(20, 90)])
    left = before_write(store, number, rival, monkeypatch)
    assert outcomes(engine_on(store), one_a_day()) == [Outcome.ADDED] * 5
    assert (left, find(store, "p1").summary.weigh_ins, store.marks()["offset"]) == ([], 6, 5)


@pytest.mark.parametrize("day", [0, 2, 4])
def test_an_event_that_fails_is_set_aside_and_the_rest_go_in_once(store, day, monkeypatch):
    monkeypatch.setattr(History, "add", poison())
    batches = numbered(*([weigh(n, POISON_KG if n == day else 78)] for n in range(5)))
    expected = [Outcome.FAILED if n == day else Outcome.ADDED for n in range(5)]
    assert outcomes(engine_on(store), batches) == expected
    assert (find(store, "p1").summary.weigh_ins, store.marks()["offset"]) == (4, 5)
    assert len(quarantine.everything(store)) == 1


@pytest.mark.parametrize("fault", [Unavailable("Away."), Rewound()], ids=["away", "rewound"])
def test_nothing_is_written_after_a_write_that_failed(store, fault, monkeypatch):
    def fail():
        raise fault

    before_write(store, 3, fail, monkeypatch)
    with pytest.raises(type(fault)):
        outcomes(engine_on(store), one_a_day())
    assert (find(store, "p1").summary.weigh_ins, store.marks()["offset"]) == (2, 2)


def test_a_batch_knows_that_the_one_before_began_a_backfill(store):
    store.write([], Receipt(progress.read_to_marks({0: at(40)})))
    backfill = Batch([weigh(0, 90)], Receipt({progress.BACKFILLING_UNTIL: at(40) + 5}))
    outcomes(engine_on(store), [backfill, Batch([weigh(0, 90, who="p2")])])
    assert [len(find(store, id).alerts) for id in ("p1", "p2")] == [1, 0]
