"""Every test runs on SQLite and on a real Redis."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis

from scripts.servers import free_port
from streams.errors import Unavailable, WeighpointError
from streams.store import is_redis, open_store
from streams.store.contract import Message, Receipt, Record, Write

ANY_BYTES = bytes(range(256))


def test_a_write_comes_back_with_a_new_version(store):
    assert store.write([Write("Zoë:1", 0, ANY_BYTES)]) == []
    assert store.load(["nobody", "Zoë:1"]) == [None, (1, ANY_BYTES)]
    assert store.load([]) == []


def test_a_stale_write_changes_nothing_and_withholds_the_receipt(store):
    store.write([Write("a", 0, b"first")])
    stale = Write("a", 0, b"lost", {"due": 1}, messages=[Message("q", "k", b"x", 0)])
    receipt = Receipt({"offset:0": 5}, [Message("q", "r", b"x", 0)], [Record("t", "k", b"x", 0)])
    assert store.write([stale, Write("b", 0, b"kept")], receipt) == ["a"]
    assert [each.state for each in store.load(["a", "b"])] == [b"first", b"kept"]
    assert (store.count("due"), store.backlog("q"), store.marks()) == (0, (0, None), {})
    assert store.get("t", "k") is None


def test_racing_writers_lose_no_update(store, store_location, namespace):
    def count_to_25(_):
        own = open_store(store_location, namespace)
        for _ in range(25):
            while True:
                ((version, state),) = own.load(["a"])
                if not own.write([Write("a", version, state + b"x")]):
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
