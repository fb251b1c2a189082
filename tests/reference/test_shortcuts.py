"""What is done only for speed changes nothing."""

from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from sqlalchemy import delete

from benchmarks.rig import Rig
from benchmarks.workload import Program
from streams.database import tables
from streams.engine.sweep import catch_up
from streams.events.times import stamp
from tests.support import Place

PEOPLE, DAYS = 60, 10


def stored(path, batch, rebuilt=False):
    with Place(store=str(path)) as place:
        program = Program(date(2025, 10, 20), distinct=PEOPLE)
        rig = Rig(place.open(kafka="unused:1"), program, PEOPLE)
        for _ in range(DAYS):
            rig.seconds(rig.next_day(PEOPLE), batch)
            rig.go_to(rig.now + 3600)
            catch_up(rig.engine)
            if rebuilt:
                place.db.run(delete(tables.states))
        people = rig.engine.people.everyone()
        return [(p.history.events(), p.summary, p.scores, p.alerts, p.rank) for p in people]


def test_the_result_is_that_of_one_event_at_a_time_and_of_rebuilding(tmp_path, monkeypatch):
    together = stored(tmp_path / "together.db", batch=PEOPLE)
    assert stored(tmp_path / "rebuilt.db", batch=PEOPLE, rebuilt=True) == together
    assert stored(tmp_path / "singly.db", batch=1) == together
    monkeypatch.setattr("streams.monitor.states._PART_BYTES", 20_000)
    assert stored(tmp_path / "parts.db", batch=PEOPLE) == together


@pytest.mark.parametrize("zone", ["Europe/London", "America/St_Johns", "Australia/Lord_Howe"])
def test_remembered_offsets_are_the_zones_own_all_year(zone):
    for step in range(366 * 16):
        moment = datetime(2024, 1, 1, tzinfo=UTC) + timedelta(minutes=90 * step)
        ahead = moment.astimezone(ZoneInfo(zone)).utcoffset()
        assert stamp(moment.isoformat()).offset(zone) == ahead / timedelta(minutes=1)
