"""Versions of a table end alike whether they are imported, or sent through a topic."""

import pytest
from sqlalchemy import delete

from streams.database import installation, offsets, tables
from streams.engine import importing
from streams.engine.merge import merge
from streams.events.identity import event_id
from streams.events.schema import WeighIn
from streams.files.options import ReadOptions
from streams.kafka import ingest
from streams.kafka.ingest import Ingest
from streams.kafka.producer import messages_for
from streams.kafka.reader import Fetch
from streams.kafka.topic import Progress
from streams.monitor.history import add
from streams.monitor.rules import rules_for
from tests.delivery.conftest import SECRET
from tests.support import Program, at, daily, event, on, weigh


class Site(Program):
    """Its topic is a list, and a minute passes at each step."""

    def __init__(self, place, folder, **settings):
        super().__init__(place, **settings)
        self.now, self.file, self.topic = at(20), folder / "sheet.csv", []
        offsets.start_again(self.db, "topic", 0, self.now)

    def _table(self, cells, db=None, heading="id,date,weight_kg"):
        self.now += 60
        rows = [f"{who},{on(day)},{kg}" for who, day, kg in cells]
        self.file.write_text("\n".join([heading, *rows]))
        return importing.read_files([self.file], ReadOptions(), rules_for(), self.now, db=db)

    def load(self, *cells):
        importing.apply(self._table(cells, self.db), self.engine, "terminal")

    def queue(self, *cells, **table):
        for batch in self._table(cells, self.db, **table).batches():
            for _, value in messages_for(batch):
                self.topic.append(Fetch(0, [len(self.topic)], [value], [True], [1000 * self.now]))

    def send(self, *cells, **table):
        self.queue(*cells, **table)
        self.work()

    def work(self):
        self.now += 60
        progress = Progress(self.db, "topic", {})
        list(Ingest(self.engine, progress, None, "events", dict).consume(self.topic))

    def read_again(self):
        """As after a snapshot is restored, which has no offsets."""
        self.now += 60
        offsets.start_again(self.db, "topic", installation.read(self.db).topic_epoch, self.now)
        self.work()

    def correct(self, kg):
        self.now += 60
        target = event_id(self.readings()[-1])
        typed = weigh(7, kg, event_id=f"coach-{self.now}")
        self.apply(event("retracted", 7, target_id=target), typed, by="coach")

    def readings(self):
        return [each for each in self.person().history.in_force() if isinstance(each, WeighIn)]

    def weights(self):
        return sorted(each.weight for each in self.readings())


@pytest.fixture
def site(on_sqlite, tmp_path):
    return Site(on_sqlite, tmp_path)


def cell(kg):
    return ("p1", 0, 99), ("p1", 7, kg)


@pytest.mark.parametrize(
    ("steps", "kg"),
    [
        ("send 98, send 89, send 98", 98),
        ("send 98, send 89, correct 90", 90),
        ("send 98, send 89, correct 90, send 89", 90),
        ("send 98, send 89, correct 90, send 98", 98),
        ("send 98, correct 90, send 89, send 98", 98),
        ("send 98, load 89", 89),
        ("load 98, send 98, send 98, load 89", 89),
        ("load 98, load 89, send 98", 98),
    ],
)
def test_reading_the_topic_again_changes_nothing(site, steps, kg):
    for name, value in map(str.split, steps.split(", ")):
        getattr(site, name)(*([int(value)] if name == "correct" else cell(value)))
    assert site.weights() == [kg, 99]
    site.read_again()
    assert site.weights() == [kg, 99]


def test_a_backlog_is_held_against_batches_that_are_not_yet_written(site):
    for kg in (98, 89, 98, 89, 97, 98):
        site.queue(*cell(kg))
    site.engine.room = 1
    site.work()
    assert site.weights() == [98, 99]


def test_a_backlog_counts_though_the_page_was_used_since(site):
    site.send(*cell(98))
    site.send(*cell(89))
    site.queue(*cell(98))
    site.now += 60
    site.apply(weigh(16, 96, event_id="coach-1"), by="coach")
    site.work()
    assert site.weights() == [96, 98, 99]


@pytest.mark.parametrize("route", ["load", "send"])
def test_a_cell_goes_back_under_the_id_of_a_merged_record(site, route):
    bring = getattr(site, route)
    bring(("p1", 0, 99), ("old", 7, 98))
    merge(site.engine, "old", "p1", "manager")
    for kg in (89, 98):
        bring(("p1", 0, 99), ("old", 7, kg))
        assert site.weights() == [kg, 99]


@pytest.mark.parametrize("route", ["load", "send"])
def test_a_full_history_keeps_the_cell_that_it_has(site, route, monkeypatch):
    monkeypatch.setattr(add, "MAX_ENTRIES", 3)
    for kg in (98, 89, 98):
        getattr(site, route)(*cell(kg))
    assert site.weights() == [89, 99]


@pytest.mark.parametrize("route", ["load", "send"])
def test_a_table_with_both_ids_of_a_merged_record_overrules_no_edit(site, route):
    table = ("p1", 7, 99), ("old", 7, 98)
    getattr(site, route)(*table)
    merge(site.engine, "old", "p1", "manager")
    getattr(site, route)(*table)
    site.correct(90)
    before = site.weights()
    getattr(site, route)(*table)
    assert (site.weights(), 90 in before) == (before, True)


def test_reading_the_topic_again_tells_no_earlier_coach(on_sqlite, tmp_path, monkeypatch):
    hook = {"webhook": "http://127.0.0.1:1/", "secret": SECRET}
    site = Site(on_sqlite, tmp_path, notify={c: hook | {"coaches": [c]} for c in ("c1", "c2")})
    site.day(40, *daily(120 - 0.3 * day for day in range(41)))
    site.read_to(site.now + 3600)
    for coach in ("c1", "c2"):
        site.send(("p1", 0, coach), heading="id,enrolled_on,coach")
        assert on_sqlite.waiting(f"notify:{coach}") == 1
    site.db.run(delete(tables.outbox))
    monkeypatch.setattr(ingest, "_EVENT_BYTES", 0.01)  # so each message is a batch
    site.read_again()
    assert [on_sqlite.waiting(f"notify:{coach}") for coach in ("c1", "c2")] == [0, 0]
