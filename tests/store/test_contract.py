"""Every test runs on SQLite and on a real Redis."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest
import redis

from scripts.servers import free_port
from streams.errors import Rewound, Unavailable, WeighpointError
from streams.monitor.history import History
from streams.monitor.participant import Participant
from streams.store import is_redis, open_store
from streams.store.contract import NOBODY, Message, Receipt, Record, Write
from tests.support import event, weigh

ANY_BYTES = bytes(range(256))


def test_a_write_comes_back_with_a_new_version(store):
    assert store.write([Write("Zoë:1", 0, ANY_BYTES)]) == []
    nobody, found = store.load(["nobody", "Zoë:1"])
    assert (nobody, found.version, found.state) == (None, 1, ANY_BYTES)
    assert store.load([]) == []


def test_a_stale_write_changes_nothing_and_withholds_the_receipt(store):
    store.write([Write("a", 0, b"first")])
    stale = Write("a", 0, b"lost", {"due": 1}, messages=[Message("q", "k", b"x", 0)])
    receipt = Receipt({"offset:0": 5}, [Message("q", "r", b"x", 0)], [Record("t", "k", b"x", 0)])
    assert store.write([stale, Write("b", 0, b"kept")], receipt) == ["a"]
    assert [each.state for each in store.load(["a", "b"])] == [b"first", b"kept"]
    assert (store.count("due"), store.backlog("q"), store.marks()) == (0, (0, None), {})
    assert store.get("t", "k") is None


def test_a_state_comes_back_whole_whether_or_not_its_bulk_was_written(store):
    participant, before, skipped = Participant(History("p1", "UTC")), NOBODY, 0
    events = [weigh(day, 90, event_id=f"w{day}") for day in range(80)]
    for version, each in enumerate([*events, event("retracted", 80, target_id="w0")]):
        participant.history.add(each)
        write = Write("p1", version, participant.pack())
        if participant.history.bulk == before.bulk:
            write = Write("p1", version, participant.rest(), kept=len(before.bulk))
            skipped += 1
        assert store.write([Write("other", 7, b"stale"), write]) == ["other"]
        before = write.onto(before)
        assert store.load(["p1"]) == [before]
        assert Participant.unpack(before.state) == participant
    assert 60 < skipped < 80


def test_a_state_without_its_bulk_is_damaged_and_not_of_a_newer_format():
    _, rest = Write("p1", 0, Participant(History("p1", "UTC")).pack()).parts()
    for state in (rest, b"\x01"):
        with pytest.raises(msgspec.DecodeError):
            Participant.unpack(state)


def test_racing_writers_lose_no_update(store, store_location, namespace):
    def count_to_25(_):
        own = open_store(store_location, namespace)
        for _ in range(25):
            while True:
                (found,) = own.load(["a"])
                if not own.write([Write("a", found.version, found.state + b"x")]):
                    break
        own.close()

    store.write([Write("a", 0, b"")])
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(count_to_25, range(4)))
    assert store.load(["a"])[0].state == b"x" * 100


def test_everyone_is_listed_in_order(store):
    ids = [f"p{number}" for number in range(2500)]
    store.write([Write(id, 0, b"") for id in ids])
    assert list(store.participant_ids()) == sorted(ids)


def test_sorted_lists(store):
    ranks = {"c": 1_798_000_000.123456, "b": -0.25, "a": -0.25}
    store.write([Write(id, 0, b"", {"due": rank, "other": 0}) for id, rank in ranks.items()])
    assert store.listed("due", limit=9) == [(id, ranks[id]) for id in "abc"]
    assert store.listed("due", limit=9, offset=1, up_to=0) == [("b", -0.25)]
    store.write([Write("a", 1, b"", unlisted=["due"]), Write("c", 1, b"", {"due": -1})])
    assert [id for id, _ in store.listed("due", limit=9)] == ["c", "b"]
    assert (store.count("due", up_to=-1), store.count("other")) == (1, 3)


def test_marks_only_rise(store):
    store.write([], Receipt({"a": 2**50 + 1, "b": 1.0}))
    store.write([], Receipt({"a": 3, "b": 2.5}))
    assert store.marks() == {"a": 2**50 + 1, "b": 2.5}


def test_a_message_comes_back_until_it_is_sent(store):
    store.write(
        [], Receipt(messages=[Message("q", "k", ANY_BYTES, 10), Message("r", "k", b"", 10)])
    )
    assert store.claim("q", 10, 30, 9) == [Message("q", "k", ANY_BYTES, 10, attempts=1)]
    assert store.claim("q", 39, 30, 9) == []
    again = store.claim("q", 40, 30, 9)
    assert (again[0].attempts, store.backlog("q")) == (2, (1, 10))
    store.postpone(again, 500)
    assert store.claim("q", 499, 30, 9) == []
    store.sent(again)
    assert (store.backlog("q"), store.backlog("r")) == ((0, None), (1, 10))


def test_a_replacement_waits_for_the_message_in_flight(store):
    store.write([], Receipt(messages=[Message("q", "k", b"opened", 10)]))
    in_flight = store.claim("q", 10, 30, 9)
    store.write([], Receipt(messages=[Message("q", "k", b"resolved", 11)]))
    assert store.claim("q", 12, 30, 9) == []
    store.sent(in_flight)
    assert [message.body for message in store.claim("q", 12, 30, 9)] == [b"resolved"]


def test_records(store):
    store.put(*(Record("t", f"k{at}", ANY_BYTES, at) for at in range(5)))
    assert store.get("t", "k1") == ANY_BYTES
    assert [each.key for each in store.records("t", limit=2, offset=1)] == ["k3", "k2"]
    assert (store.delete("t", "k4"), store.delete("t", "k4")) == (True, False)
    store.trim("t", 2)
    assert store.records("t", limit=9) == [Record("t", f"k{at}", ANY_BYTES, at) for at in (3, 2)]


def test_nothing_is_written_on_top_of_marks_that_were_lost(store):
    store.write([], Receipt({"offset": 5}))
    for expects in ({"offset": 6}, {"missing": 0}):
        with pytest.raises(Rewound):
            store.write([Write("a", 0, b"x")], Receipt({"offset": 9}, expects=expects))
    assert (store.load(["a"]), store.marks()) == ([None], {"offset": 5})
    assert store.write([Write("a", 0, b"x")], Receipt(expects={"offset": 5})) == []


def test_a_lease_has_one_holder_until_it_runs_out(store):
    assert [store.acquire("job", now, 10) for now in (100, 109, 110)] == [True, False, True]


def test_list_names_follow_their_members(store):
    store.write([Write("a", 0, b"", {"coach:Zoë": 0, "coach:Al": 0, "due": 0, "b": 0})])
    assert store.list_names("coach:") == ["coach:Al", "coach:Zoë"]
    store.write([Write("a", 1, b"", unlisted=["coach:Al"])])
    assert (store.list_names(), store.list_names("x")) == (["b", "coach:Zoë", "due"], [])


def test_removing_leaves_only_the_tombstone(store):
    store.write([Write("a", 0, b"x", {"due": 1, "own": 1}), Write("b", 0, b"y", {"due": 2})])
    tombstone = Record("gone", "k", b"", 1)
    assert (store.remove("a", tombstone), store.remove("a", tombstone)) == (True, False)
    assert (list(store.participant_ids()), store.list_names()) == (["b"], ["due"])
    assert store.listed("due", limit=9) == [("b", 2)]
    assert store.get_many("gone", ["other", "k"]) == [None, b""]
    assert store.write([Write("a", 1, b"from before")]) == ["a"]


def test_every_record_and_message_can_be_read(store):
    records = [Record("t", f"k{n}", ANY_BYTES, n) for n in range(1500)]
    messages = [Message("q", f"k{n}", ANY_BYTES, n) for n in range(1500)]
    store.write([], Receipt(messages=messages, records=[*records, Record("u", "", b"", 0)]))
    assert (store.tables(), store.queues()) == (["t", "u"], ["q"])
    assert (set(store.scan("t")), set(store.waiting("q"))) == (set(records), set(messages))


def test_a_garbled_redis_value_can_be_read_and_replaced(redis_server, namespace):
    store = open_store(redis_server.url, namespace)
    redis.Redis.from_url(redis_server.url).set(f"{namespace}:participant:a", b"\xff?")
    (found,) = store.load(["a"])
    assert (found.state, store.write([Write("a", found.version, b"new")])) == (b"\xff?", [])
    assert store.write([Write("a", found.version, b"stale")]) == ["a"]
    assert [(each.version, each.state) for each in store.load(["a"])] == [(1, b"new")]


def test_a_newer_format_is_refused(store, store_location, namespace):
    if is_redis(store_location):
        redis.Redis.from_url(store_location).set(f"{namespace}:format", 99)
    else:
        sqlite3.connect(store_location).execute("PRAGMA user_version = 99").connection.close()
    with pytest.raises(WeighpointError, match="format 99"):
        open_store(store_location, namespace)


def test_redis_being_down_is_a_passing_fault():
    with pytest.raises(Unavailable):
        open_store(f"redis://127.0.0.1:{free_port()}", "x")


def test_sqlite_is_private_and_leaves_other_databases_alone(tmp_path):
    open_store(str(tmp_path / "ours.db"), "x").close()
    assert (tmp_path / "ours.db").stat().st_mode & 0o077 == 0
    sqlite3.connect(tmp_path / "theirs.db").execute("CREATE TABLE t (x)").connection.close()
    with pytest.raises(WeighpointError, match="another program"):
        open_store(str(tmp_path / "theirs.db"), "x")
