"""Holds the tuned path to a plain reference: one person at a time, in loops, from the rules."""

import json
import math
import statistics
from collections import defaultdict
from contextlib import closing
from datetime import UTC, date, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from benchmarks.rig import Rig
from benchmarks.workload import Program
from streams.events.times import stamp
from streams.models.card import NAMES
from streams.monitor.participant import Participant
from streams.store.sqlite import SqliteStore

PEOPLE, DAYS = 60, 10
TODAY = date(2025, 10, 20)  # the clocks in London change during the test


def believed(readings):
    """The longest chain of plausible readings, by trying every link."""
    chains = []
    for day, kg in readings:
        before = [
            chain
            for chain in chains
            if abs(kg - chain[-1][1])
            <= max(4, 0.04 * max(kg, chain[-1][1])) + 0.3 * (day - chain[-1][0]).days + 1e-9
        ]
        chains.append([*max(before, key=len, default=[]), (day, kg)])
    return max(chains, key=len)


def trend(weights):
    (last, smooth), *rest = weights.items()
    for day, kg in rest:
        gap, last = (day - last).days, day
        share = 1 - math.exp(-gap / 7)
        smooth += (min(share, 0.5) if gap < 14 else share) * (kg - smooth)
    return smooth


def fits(weights):
    window = {day: kg for day, kg in weights.items() if (max(weights) - day).days < 365}
    x, y = np.array([((day - min(window)).days, kg) for day, kg in window.items()]).T
    adjusted, chosen = [], 1
    for degree in (1, 2, 3):
        residual = ((y - np.polyval(np.polyfit(x, y, degree), x)) ** 2).sum()
        adjusted.append(1 - residual / (len(y) - degree - 1) / y.var(ddof=1))
        if adjusted[-1] > adjusted[chosen - 1] + 0.05 * abs(adjusted[chosen - 1]):
            chosen = degree
    return chosen, adjusted


def play(path, batch):
    """Everyone as stored at the end, and the distinct good readings that they were sent."""
    program = Program(TODAY, distinct=PEOPLE)
    sent = defaultdict(set)
    with closing(SqliteStore(path)) as store:
        rig = Rig(store, program, PEOPLE)
        for number, person in enumerate(program.persons):
            sent[f"p{number}"] = {(event.time, event.weight) for event in person.past}
        for _ in range(DAYS):
            rig.seconds(lines := rig.next_day(PEOPLE), batch)
            for key, line in lines:
                if line.endswith(b'"kg"}') and (event := json.loads(line))["weight"]:
                    sent[key.decode()].add((event["time"], event["weight"]))
        return [Participant.unpack(each.state) for each in store.load(list(sent))], sent


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    return play(tmp_path_factory.mktemp("reference") / "store.db", batch=PEOPLE)


def test_screening_trend_fit_and_gaps_match_the_reference(played):
    participants, sent = played
    assert sum(each.summary.held for each in participants) > 10
    for each in participants:
        timed = sorted((datetime.fromisoformat(time), kg) for time, kg in sent[each.id])
        accepted = believed([(moment.date(), kg) for moment, kg in timed])
        weights = dict(sorted(dict(reversed(accepted)).items()))  # each day's first
        gaps = [(later - day).days for day, later in pairwise(weights)]
        degree, adjusted = fits(weights)

        summary = each.summary
        assert (summary.weigh_ins, summary.held) == (len(accepted), len(timed) - len(accepted))
        assert (summary.last_active, summary.last_kg) == max(weights.items())
        assert summary.expected_gap == statistics.median(gaps[-8:])
        assert summary.trend_kg == pytest.approx(trend(weights), abs=1e-9)
        assert summary.degree == degree
        assert summary.adj_r2 == pytest.approx(adjusted, abs=1e-9)


def test_scores_and_alerts_are_those_of_one_event_at_a_time(played, tmp_path, monkeypatch):
    participants, _ = played
    assert {model for each in participants for model in each.scores} == set(NAMES)
    assert len({alert.kind for each in participants for alert in each.alerts}) >= 4
    assert len({each.scores.get("engagement") for each in participants}) > PEOPLE // 4
    # Both of these otherwise need long histories.
    monkeypatch.setattr("streams.monitor.history._SHORT", 0)
    monkeypatch.setattr("streams.engine._ENTRY_BYTES_AT_ONCE", 20_000)
    in_parts, _ = play(tmp_path / "parts.db", batch=PEOPLE)
    assert [each.pack() for each in in_parts] == [each.pack() for each in participants]
    singly, _ = play(tmp_path / "store.db", batch=1)
    assert [each.pack() for each in singly] == [each.pack() for each in participants]


@pytest.mark.parametrize("zone", ["Europe/London", "America/St_Johns", "Australia/Lord_Howe"])
def test_remembered_offsets_are_the_zones_own_all_year(zone):
    for step in range(366 * 16):
        moment = datetime(2024, 1, 1, tzinfo=UTC) + timedelta(minutes=90 * step)
        ahead = moment.astimezone(ZoneInfo(zone)).utcoffset()
        assert stamp(moment.isoformat()).offset(zone) == ahead / timedelta(minutes=1)
