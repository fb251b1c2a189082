"""What is done only for speed changes nothing."""

from contextlib import closing
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from benchmarks.rig import Rig
from benchmarks.workload import Program
from streams.events.times import stamp
from streams.monitor.participant import Participant
from streams.store.sqlite import SqliteStore

PEOPLE, DAYS = 60, 10


def stored(path, batch):
    with closing(SqliteStore(path)) as store:
        rig = Rig(store, Program(date(2025, 10, 20), distinct=PEOPLE), PEOPLE)
        for _ in range(DAYS):
            rig.seconds(rig.next_day(PEOPLE), batch)
        found = store.load([f"p{number}" for number in range(PEOPLE)])
        return [Participant.unpack(each.state).pack() for each in found]


def test_the_stored_state_is_that_of_one_event_at_a_time(tmp_path, monkeypatch):
    together = stored(tmp_path / "together.db", batch=PEOPLE)
    # Both of these otherwise need long histories.
    monkeypatch.setattr("streams.monitor.packed._SHORT", 0)
    monkeypatch.setattr("streams.engine._ENTRY_BYTES_AT_ONCE", 20_000)
    assert stored(tmp_path / "parts.db", batch=PEOPLE) == together
    assert stored(tmp_path / "singly.db", batch=1) == together


@pytest.mark.parametrize("zone", ["Europe/London", "America/St_Johns", "Australia/Lord_Howe"])
def test_remembered_offsets_are_the_zones_own_all_year(zone):
    for step in range(366 * 16):
        moment = datetime(2024, 1, 1, tzinfo=UTC) + timedelta(minutes=90 * step)
        ahead = moment.astimezone(ZoneInfo(zone)).utcoffset()
        assert stamp(moment.isoformat()).offset(zone) == ahead / timedelta(minutes=1)
