"""Overlapped batches store what batches in turn would, whatever goes wrong among them."""

import threading
from functools import partial

import pytest

from streams.database import commit, installation, log, offsets, refusals
from streams.database.offsets import Advance
from streams.engine.batch import Batch
from streams.engine.overlap import apply_each
from streams.errors import Unavailable
from streams.models.scorer import Models
from streams.monitor.history import add
from streams.monitor.history.add import Outcome
from tests.faults.rigged import POISON_KG, poison
from tests.support import Place, Program, at, event, weigh


def program_on(place):
    program = Program(place)
    program.now = at(40)
    return program


def numbered(*batches):
    """Each moves an offset on from where the one before left it."""
    return [
        Batch(events, advance=Advance(0, {0: n}, {0: n + 1})) for n, events in enumerate(batches)
    ]


def one_a_day(days=5):
    return numbered(*([weigh(day, 90)] for day in range(days)))


def outcomes(program, batches):
    return [each for _, applied in apply_each(program.engine, batches) for each in applied.outcomes]


def stored(program):
    return program.person().summary.weigh_ins, offsets.read(program.db)[0]


def before_write(number, step, monkeypatch, times=1):
    """Runs `step` as the batch with that number is about to be written."""
    write, steps = commit.write, [step] * times

    def rigged(db, changes):
        if changes.advance and changes.advance.to[0] == number and steps:
            steps.pop()()
        return write(db, changes)

    monkeypatch.setattr(commit, "write", rigged)
    return steps


def test_people_who_are_in_several_batches_are_stored_as_by_batches_in_turn(place, tmp_path):
    # p1 is in every batch, p2 in every second, and so on.
    batches = numbered(
        *(
            [weigh(day, 90 + day / 4, who=f"p{n}") for n in (1, 2, 3, 5) if day % n == 0] * 2
            for day in range(41)
        ),
        [],
        [event("exited", 40, who="p2")],
    )
    program, ids = program_on(place), ["p1", "p2", "p3", "p5"]
    program.engine.apply = None  # so none of them falls back
    overlapped = [applied for _, applied in apply_each(program.engine, batches)]
    with Place(store=str(tmp_path / "plain.db")) as plain:
        other = program_on(plain)
        assert overlapped == [other.engine.apply(batch) for batch in batches]
        assert log.read(program.db, ids) == log.read(other.db, ids)
        assert program.delivered() == other.delivered() != []
    assert not program.people.load(ids, program.people.situation(), verify=True).rebuilt.any()


def test_a_batch_is_drafted_while_the_one_before_is_written(place, monkeypatch):
    second_scored, scored, met = threading.Event(), [], []

    def score(models, day):
        scored.append(day)
        if len(scored) == 2:
            second_scored.set()
        return []

    monkeypatch.setattr(Models, "__call__", score)
    before_write(1, lambda: met.append(second_scored.wait(30)), monkeypatch)
    outcomes(program_on(place), one_a_day())
    assert met == [True]


@pytest.mark.parametrize("number", [1, 3, 5])
def test_a_rivals_write_is_not_lost_to_the_batch_that_built_on_ours(
    on_servers, number, monkeypatch
):
    """The rival's row has the very number that the next draft expects to follow."""
    program = program_on(on_servers)
    left = before_write(number, partial(program_on(on_servers).apply, weigh(20, 90)), monkeypatch)
    assert outcomes(program, one_a_day()) == [Outcome.ADDED] * 5
    assert (left, stored(program)) == ([], (6, 5))


@pytest.mark.parametrize("day", [0, 2, 4])
def test_an_event_that_fails_is_set_aside_and_the_rest_go_in_once(place, day, monkeypatch, caplog):
    monkeypatch.setattr(add, "entries_of", poison())
    program = program_on(place)
    batches = numbered(*([weigh(n, POISON_KG if n == day else 78)] for n in range(5)))
    assert outcomes(program, batches) == [
        Outcome.FAILED if n == day else Outcome.ADDED for n in range(5)
    ]
    assert (stored(program), len(refusals.set_aside(program.db))) == ((4, 5), 1)
    assert "failed beside another (ZeroDivisionError" in caplog.text
    caplog.clear()


def test_nothing_is_written_after_a_write_that_failed(place, monkeypatch):
    def fail():
        raise Unavailable("Away.")

    program = program_on(place)
    before_write(3, fail, monkeypatch, times=2)
    with pytest.raises(Unavailable):
        outcomes(program, one_a_day())
    assert stored(program) == (2, 2)


def test_a_batch_builds_on_an_unsaved_state_only_if_it_follows_from_the_stored_one(place):
    def weigh_ins(unsaved):
        loaded = program.engine.load(Batch(ids=["p1"]), [unsaved.patches]).loaded
        return None if loaded.rebuilt[0] else loaded.states.headers["weigh_ins"][0]

    program = program_on(place)
    program.apply(weigh(0, 90))
    ours = program.engine.draft(program.engine.load(Batch([weigh(1, 90)])))
    assert weigh_ins(ours) == 2
    program.apply(weigh(2, 90), weigh(3, 90))
    assert weigh_ins(ours) == 3


def test_no_batch_builds_on_states_of_another_generation(place):
    program = program_on(place)
    earlier = program.engine.draft(program.engine.load(Batch([weigh(0, 90)])))
    installation.renew(program.db, earlier.commit.seen.generation)
    assert program.engine.load(Batch(ids=["p1"]), [earlier.patches]).loaded.rebuilt[0]


def test_batches_are_smaller_where_histories_are_long(on_sqlite, monkeypatch):
    monkeypatch.setattr("streams.engine.room.MOST_BYTES", 20_000)
    program = program_on(on_sqlite)
    program.apply(weigh(0, 90))
    roomy = program.engine.room
    program.apply(*(weigh(day, kg) for day in range(40) for kg in (90, 91, 92)))
    assert program.engine.room < roomy / 30
