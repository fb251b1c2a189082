from collections import Counter

import numpy as np
import pandas as pd
import pytest

from streams.engine.replay import Replay
from streams.events.times import stamp, to_day
from streams.monitor.judge import no_models
from streams.monitor.programs import Only
from streams.monitor.rules.rule import Risk
from tests.reports.support import Written, source_of
from tests.support import event, on, starters, visit, weigh
from trainers.options import Options
from trainers.reports.backtest import backtest_report
from trainers.reports.rehearsal import Rehearsal
from trainers.simulator import simulate


def rehearse(source, score=no_models):
    return Rehearsal(source, score, Options(), lambda _: None)


def daily(who, *stretches):
    events = [event("enrolled", 0, who=who, ends_on=on(139))]
    return events + [weigh(day, 90, who=who) for days in stretches for day in days]


@pytest.fixture(scope="module")
def events():
    return simulate(60, 3, to_day(on(220)), intake_days=220)


def test_the_measures_worked_by_hand():
    events = daily("stays", range(140)) + daily("holiday", range(50), range(60, 140))
    events += daily("leaves", range(43)) + daily("wobbles", range(20), range(30, 43))
    played = rehearse(source_of(events))
    weeks = (140 + 140 + 70 + 70) / 7  # the leavers are active until they lapse on day 70
    # Silent on day 57 for the holiday; 50 for `leaves`; 27 and 50 for `wobbles`.
    silent = played.judge(played.opened("silent"))
    assert silent == pytest.approx((4, 400 / weeks, 75, 75, 100, 100, (15 - 8) / 2, (29 + 6) / 2))
    assert played.judge(played.plain(14)) == pytest.approx(
        (2, 200 / weeks, 100, 100, 100, 0, -14, 0)
    )
    assert played.judge(played.plain(40)).dropouts_flagged_percent == 0


def test_the_plain_rule_waits_for_closures_and_late_entry():
    events = daily("stays", range(140)) + daily("leaves", range(43))
    played = rehearse(source_of(events, entry_lag_days=3, closures=[on(45), on(46)]))
    assert list(played.rows["day"][played.plain(14)]) == [to_day(on(42 + 14 + 2 + 3))]


def test_alerts_too_recent_to_tell_are_not_judged():
    events = [visit(day, who="stays") for day in range(0, 141, 7)]
    events += [visit(day, who="gone") for day in range(0, 99, 7)]
    played = rehearse(source_of(events))
    result = played.judge(played.opened("silent"))
    assert result.alerts == 1
    assert np.isnan(result.followed_by_dropout_percent)


def test_a_day_knows_nothing_of_later_ones(events):
    cut = to_day(on(120))
    past = [each for each in events if stamp(each.time).day("UTC") <= cut]

    def until_the_cut(events):
        played = rehearse(source_of(events), starters())
        rows = played.rows.assign(who=[played.episodes[n].person for n in played.rows["episode"]])
        return (
            rows[rows["day"] < cut].drop(columns="episode").set_index(["who", "day"]).sort_index()
        )

    before = until_the_cut(past)
    assert before["dropout_risk"].any()
    pd.testing.assert_frame_equal(until_the_cut(events), before)


def test_a_setting_tried_afterwards_gives_what_the_monitor_would(events):
    def scorer(threshold):
        def score(day):
            risk = np.abs(np.sin(day.today / 9 + day["since"]))
            everyone = np.ones(day.size, bool)
            return [Risk("engagement", risk, threshold, everyone, lambda who: [{}] * len(who))]

        return score

    played = rehearse(source_of(events), scorer(0.95))
    real = rehearse(source_of(events, silent_days=16), scorer(0.7))
    for kind, tried in {
        "silent": played.silent(16),
        "dropout_risk": played.model("engagement", 0.7),
    }.items():
        assert 0 < tried.sum() != played.opened(kind).sum()
        assert (tried == real.opened(kind)).all()


def test_the_report_counts_the_monitors_alerts_and_keeps_to_a_workload(events):
    source = source_of(events)
    options = Options(contacts_per_week=30, caseload=200)
    report = Written(backtest_report(source, starters(), options))
    replay = Replay(events, Only(source.rules), starters())
    for _ in replay.play():
        pass
    raised = Counter(a.kind for each in replay.participants.values() for a in each.alerts)
    assert {kind: report.line("alerts", kind)["alerts"] for kind in raised} == raised
    for row in report.rows("same-workload"):
        assert float(row["per_100_a_week"]) <= float(row["workload"])
    (settings,) = report.rows("settings")
    assert 0 < float(settings["contacts_a_week"]) <= 30
    assert f"silent_days = {settings['silent_days']} " in report.html
    assert "is a starter" in report.html

    scarce = Options(contacts_per_week=1, caseload=1000)
    assert "No setting of the silent rule" in backtest_report(source, starters(), scarce).html()
