"""Every format that was ever released still opens. scripts/format_fixture.py made the files."""

import json
import shutil
from contextlib import closing

import msgspec
import pytest
import redis
from msgspec.structs import replace
from scripts.format_fixture import FORMATS, NOW, facts
from streams.format import FORMAT
from streams.store import lists, open_store
from streams.store.people import everyone

from streams import snapshot
from streams.engine import Engine
from streams.errors import Unreadable, WeighpointError
from streams.models.scorer import no_models
from streams.monitor.history.add import Outcome
from streams.monitor.rules import Rules


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
@pytest.mark.parametrize("kind", ["sqlite", "redis", "snapshot"])
def test_it_opens_and_goes_on(version, kind, tmp_path, redis_server, namespace):
    folder, location = FORMATS / str(version), str(tmp_path / "store.db")
    if kind == "sqlite":
        shutil.copy(folder / "store.sqlite", location)
    elif kind == "redis":
        location, client = redis_server.url, redis.Redis.from_url(redis_server.url)
        keys = msgspec.json.decode((folder / "redis.json").read_bytes(), type=dict[str, bytes])
        for key, value in keys.items():
            client.restore(key.replace("weighpoint", namespace, 1), 0, value)
    with closing(open_store(location, namespace)) as store:
        engine = Engine(store, Rules(), no_models, clock=lambda: NOW)
        if kind == "snapshot":
            list(snapshot.restore(engine, folder / snapshot.FILE))
        found, expected = facts(store), json.loads((folder / "facts.json").read_text())
        assert found == expected
        assert store.count(lists.having("snoozed")) == 1

        before = list(everyone(store))
        events = [event for each in before for event in each.history.events()]
        assert set(engine.apply(events).outcomes) == {Outcome.DUPLICATE}
        for old, new in zip(before, everyone(store), strict=True):
            assert replace(new.summary, trend_kg=0, adj_r2=()) == replace(
                old.summary, trend_kg=0, adj_r2=()
            )
            assert new.summary.trend_kg == pytest.approx(old.summary.trend_kg)
        assert facts(store) == expected

        engine.clock = lambda: NOW + 86_400
        assert engine.sweep().results
        assert store.count("damaged") == 0


@pytest.mark.parametrize(
    ("old", "new", "error", "reason"),
    [
        (b'"format":1', b'"format":99', WeighpointError, "format 99"),
        (b'"state":"A', b'"state":"B', Unreadable, "damaged"),
        (b'{"type":"end"', b"", Unreadable, "damaged"),
    ],
)
def test_a_newer_or_damaged_snapshot_is_refused(tmp_path, old, new, error, reason):
    saved = (FORMATS / "1" / snapshot.FILE).read_bytes()
    assert old in saved
    (tmp_path / "changed").write_bytes(saved.replace(old, new, 1))
    with pytest.raises(error, match=reason):
        snapshot.check(tmp_path / "changed")
