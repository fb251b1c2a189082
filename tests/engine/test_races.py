"""The log and the states are written one after the other, and by many. Nothing may slip between."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import redis
from sqlalchemy import select, text

from streams.database import commit, erasure, installation, lists, log, relisting, tables
from streams.engine.batch import Batch
from streams.errors import Collision
from streams.events.times import day_at
from streams.monitor.history.add import Outcome
from streams.state import packing
from streams.state.embedded import Embedded
from tests.support import Place, Program, at, event, eventually, losing, weigh


@pytest.fixture
def program(on_servers):
    program = Program(on_servers)
    program.day(3, *losing(4), *losing(4, who="p2"))
    return program


def drafted(program, batch):
    return program.engine.draft(program.engine.load(batch))


def crash_after_the_commit(program, *events):
    commit.write(program.db, drafted(program, Batch(events)).commit)


def test_a_late_commit_that_appends_nothing_does_not_undo_midnight(place):
    program, weights = Program(place), [weigh(day, 90) for day in range(4)]
    program.day(3, *weights)
    program.now = at(3, 23.5)
    late = drafted(program, Batch(weights[-1:]))
    program.day(4)
    program.engine.write(late)
    assert program.person().day == day_at(program.now, "UTC")


def is_stored(program, who="p1"):
    return not program.people.load([who], program.people.situation(), verify=True).rebuilt[0]


@pytest.mark.parametrize("next_comes", ["a page", "a duplicate", "a quiet midnight", "an event"])
def test_a_crash_between_the_commit_and_the_write_of_state(program, next_comes):
    program.now = at(10)
    crash_after_the_commit(program, weigh(10, 99))
    assert not is_stored(program)
    if next_comes == "a page":
        assert program.people.find("p1").summary.weigh_ins == 5
    elif next_comes == "a duplicate":
        program.now = at(11)
        assert program.apply(weigh(3, 99.7), surveyed=True) == ([Outcome.DUPLICATE], [], [])
    else:
        program.day(11, *[weigh(9, 99)] * (next_comes == "an event"))
    assert is_stored(program)
    assert program.story() == []  # by the stale state, they were silent


def test_a_change_of_status_is_not_missed_for_a_state_that_was_not_written(program):
    program.day(20)
    program.now = at(40)
    commit.write(program.db, drafted(program, Batch(ids=["p1"], surveyed=True)).commit)
    assert lists.statuses_by_program(program.db)["online"] == {"lapsed": 1, "active": 1}
    program.apply(weigh(40, 96))
    assert lists.statuses_by_program(program.db)["online"] == {"active": 2}


def test_a_slow_writer_puts_no_older_state_over_a_newer(program):
    slow = drafted(program, Batch([weigh(4, 99.6)]))
    number = commit.write(program.db, slow.commit)
    program.apply(weigh(5, 99.5), event("paused", 5))
    slow.save(number)
    assert is_stored(program)
    assert program.people.find("p1").summary.weigh_ins == 6


def copy_of(db):
    """Returns what restores it."""
    names = [table.name for table in tables.metadata.tables.values()]
    for name in names:
        db.run(text(f'CREATE TABLE "copy_{name}" AS TABLE "{name}"'))
    back = [f'TRUNCATE "{name}"; INSERT INTO "{name}" TABLE "copy_{name}"' for name in names]
    return lambda: db.run(text(";".join(back)))


def test_a_database_that_was_restored_disowns_the_states_that_are_ahead_of_it(program):
    go_back = copy_of(program.db)
    program.apply(weigh(4, 99.6))
    in_hand = drafted(program, Batch([weigh(5, 99.5)]))
    go_back()

    with pytest.raises(Collision):
        program.engine.write(in_hand)
    generation = installation.read(program.db).generation
    assert program.apply(weigh(4, 99.6), weigh(6, 99.4)).outcomes == [Outcome.ADDED] * 2
    assert installation.read(program.db).generation != generation
    assert program.db.column(
        select(tables.log.c.seq).where(tables.log.c.participant_id == "p1")
    ) == [1, 2]


def test_a_writer_that_began_before_an_erasure_brings_nobody_back(program, on_servers):
    uncommitted = drafted(program, Batch([weigh(4, 99.6)]))
    unsaved = drafted(program, Batch([weigh(4, 99.6, who="p2")]))
    number = commit.write(program.db, unsaved.commit)
    for id in ("p1", "p2"):
        erasure.erase(program.db, id, 0)
        program.people.store.erase([erasure.key_of(id)])

    with pytest.raises(Collision):
        program.engine.write(uncommitted)
    unsaved.save(number)
    assert program.apply(weigh(4, 99.6)).outcomes == [Outcome.ERASED]
    assert (program.db.rows(select(tables.log)), lists.size(program.db)) == ([], 0)
    client = redis.Redis.from_url(on_servers.env["store"])
    assert set(client.mget(client.keys(f"{on_servers.env['namespace']}:state:*"))) == {
        packing.ERASED
    }


def test_after_a_collision_only_the_stale_are_rebuilt(program, monkeypatch):
    crash_after_the_commit(program, weigh(4, 99.6))
    read, asked = log.read, []
    monkeypatch.setattr(log, "read", lambda db, ids: asked.extend(ids) or read(db, ids))
    assert program.apply(weigh(4, 99, who="p2"), weigh(4, 99)).outcomes == [Outcome.ADDED] * 2
    assert asked == ["p1"]


def test_writers_of_the_same_people_in_opposite_orders_lose_no_update(place):
    ids = [f"p{n}" for n in range(40)]

    def write(number):
        own = programs[number]
        own.now = at(50)
        for day in range(number, 48, 4):
            own.apply(*(weigh(day, 90, who=id) for id in ids[:: (-1) ** number]))

    programs = [Program(place) for _ in range(4)]
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(write, range(4)))
    assert [each.summary.weigh_ins for each in programs[0].people.some(ids)] == [48] * 40


def test_a_commit_that_waits_to_move_a_rank_does_not_hold_the_counts(program):
    program.day(11)
    db, blocked = program.db, text("SELECT count(*) FROM pg_locks WHERE NOT granted")
    midnight = drafted(program, Batch([event("exited", 11)])).commit
    midnight.ranks = {"p2": 0.5}

    with ThreadPoolExecutor(1) as thread, db.writing():
        relisting.rerank(db, {"p2": 0.4})  # another commit has this row, and needs the counts next
        written = thread.submit(commit.write, db, midnight)
        eventually(lambda: db.value(blocked))
        relisting.remove(db, ["p2"])
    written.result()
    assert (program.listed(), +lists.counts(db, None)) == ([], {})


def test_a_state_of_another_layout_is_rebuilt_and_its_alerts_are_not_decided_again(
    program, on_servers, monkeypatch
):
    program.day(11)
    before = program.person().alerts
    assert len(program.delivered()) == 2
    monkeypatch.setattr(packing, "_MEANING", -1)
    newer = Program(on_servers)
    assert not is_stored(newer)
    newer.day(12)
    assert (newer.person().alerts, newer.delivered(), is_stored(newer)) == (before, [], True)


def test_the_log_says_when_by_whom_and_in_which_import(program):
    program.apply(weigh(3, 99.7), by="ann", import_id="one")  # the feed has stated it already
    program.apply(weigh(3, 99.7), by="kafka")
    (_, again) = log.read(program.db, ["p1"])["p1"]
    assert (again.recorded_at, again.by, again.import_id, again.items) == (
        at(3),
        "ann",
        "one",
        [weigh(3, 99.7)],
    )


def test_a_restore_is_noticed_though_redis_was_away_for_the_commits_after_it(program, monkeypatch):
    go_back = copy_of(program.db)
    program.apply(weigh(4, 99.6))
    go_back()
    with monkeypatch.context() as away:
        away.setattr(program.people, "_away_until", float("inf"))
        for day in range(4):
            program.apply(weigh(day, 80, who="other"))
    program.apply(weigh(5, 99.5))
    theirs = select(tables.log.c.seq).where(tables.log.c.participant_id == "p1")
    assert sorted(program.db.column(theirs)) == [1, 2]


def test_a_growing_state_never_takes_much_more_of_redis_than_its_size(on_servers):
    program = Program(on_servers)
    program.day(60, *losing(60))
    with program.people.store.client() as client:
        (key,) = client.keys(f"{on_servers.env['namespace']}:state:*")
        for day in range(60, 110):
            program.day(day, *losing(1, start=day))
            assert client.memory_usage(key) < 1.3 * client.strlen(key) + 200


def test_states_that_lie_in_the_database_are_read_back_as_they_grow(place):
    program = Program(place)
    program.people.store = Embedded(program.db)
    for day in range(30):  # long enough for each tail to move into its body
        program.day(day, *losing(1, start=day), *losing(1, start=day, who="p2"))
        assert (is_stored(program), is_stored(program, "p2")) == (True, True)

    keys = [erasure.key_of(id) for id in ("nobody", "p1", "p2")]
    *_, kept = program.people.store.load(keys, 0)[0]
    program.people.store.erase(keys[1:2])
    assert program.people.store.load(keys, 0)[0] == [b"", packing.ERASED, kept]


@pytest.mark.parametrize("overtaken_by", ["a newer state", "an erasure"])
def test_a_late_save_to_the_database_writes_neither_header_nor_body(place, overtaken_by):
    def stored():
        return [program.db.rows(select(each)) for each in (tables.states, tables.state_bodies)]

    program = Program(place)
    program.people.store = Embedded(program.db)
    program.day(3, *losing(3))
    late = drafted(program, Batch([event("enrolled", 3, coach="new")]))  # so its body changes too
    if overtaken_by == "an erasure":
        program.people.store.erase([erasure.key_of("p1")])
    else:
        program.apply(weigh(3, 99))
    before = stored()
    late.save(0)
    assert stored() == before


def test_a_commit_is_not_lost_to_a_failed_write_of_state_inside_it(
    postgres_server, namespace, monkeypatch
):
    def clash(store, *_):
        monkeypatch.setattr(Embedded, "saving", saving)
        return lambda _: store._db.append(tables.leases, [("twice", 0.0)] * 2)

    with Place(database=postgres_server.url, namespace=namespace) as place:
        program, saving = Program(place), Embedded.saving
        assert isinstance(program.people.store, Embedded)
        monkeypatch.setattr(Embedded, "saving", clash)
        assert program.apply(weigh(0, 90)).outcomes == [Outcome.ADDED]
        assert len(log.read(program.db, ["p1"])["p1"]) == 1
