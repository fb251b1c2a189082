"""`engagement` learns from kinds of signal that no code knows of."""

from unittest.mock import patch

import msgspec
import numpy as np
import pytest

from streams.database import installation, settings, surveys
from streams.engine import importing, sweep
from streams.engine.replay import Replay
from streams.events.times import to_day
from streams.files.options import ReadOptions
from streams.models.scorer import Models
from streams.monitor.judge import no_models
from streams.monitor.programs import Only
from streams.monitor.rules import rules_for
from streams.monitor.signals import MOST_SIGNALS, common_signals, signal_features
from streams.monitor.step import NO_NEWS, step
from tests.faults.test_feeds import load, stops
from tests.support import Program, at, day_of, event, on, states_of, story, visit, why
from trainers import training
from trainers.datasets.history import Observed
from trainers.options import Options
from trainers.training import train

STEPS = "measurement:steps"


def steps(day, value=8000, **fields):
    return event("measurement", day, kind="steps", value=value, **fields)


def figures(day, signal=STEPS):
    columns = signal_features(day, np.arange(1), [signal])
    return {name.rpartition(":")[2]: column.item() for name, column in columns.items()}


def at_breakfast(events, day):
    return step(states_of(events), NO_NEWS, at(day, 8), Only(rules_for()), no_models, None).day


def test_the_figures_of_a_signal():
    events = [*map(steps, range(33)), steps(35, 2000), steps(37, 1000), steps(37, 3000)]
    events += [steps(38, event_id="x"), event("retracted", 38, target_id="x")]
    found = figures(day_of([*events, event("activity", 39, kind="steps")], until=39))
    expected = {"days_since": 2, "streak": 0, "days_3": 1, "days_7": 2, "days_28": 23}
    expected |= {"count_7": 3, "days_before": 7, "share_56": 35 / 40, "fading": 2 / 7 - 1}
    expected |= {"last": 2000, "mean_7": 2000, "change": -0.6, "of_highest": 0.25}
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_someone_without_the_signal_has_no_days_and_no_values():
    found = figures(day_of([visit(0)], until=10))
    assert (found["days_since"], found["days_28"], np.isnan(found["last"])) == (56, 0, True)


@pytest.mark.parametrize("lag", [0, 7])
def test_no_figure_sees_a_later_day(lag):
    past = [steps(day, 100 * day) for day in range(0, 41 - lag, 2)]
    later = [steps(day, 9) for day in range(41 - lag, 50)]
    alone, both = (day_of(each, until=40, entry_lag_days=lag) for each in (past, past + later))
    assert figures(both) == figures(alone)


def test_a_signal_is_read_as_of_yesterday_until_it_comes():
    events = [*map(steps, range(20)), visit(20)]
    assert figures(at_breakfast(events, 20)) == figures(day_of(events[:-1], until=19))
    events.append(steps(20))
    assert figures(at_breakfast(events, 20)) == figures(day_of(events, until=20))


def test_a_model_reads_the_commonest_signals():
    events = [
        event("activity", 0, kind=f"k{k:02}", who=f"p{p}") for k in range(20) for p in range(k)
    ]
    assert common_signals(events) == [f"activity:k{k:02}" for k in range(20 - MOST_SIGNALS, 20)]
    assert common_signals(events, 19) == ["activity:k19"]


def member(who, leaves_on):
    """They come weekly to the last, but their step counter falls quiet ten days before."""
    counted = (day for day in range(leaves_on) if day < leaves_on - 10 or not day % 4)
    return [
        event("enrolled", 0, ends_on=on(140), who=who),
        *(visit(day, who=who) for day in range(0, leaves_on, 7)),
        *(steps(day, who=who) for day in counted),
    ]


@pytest.fixture(scope="module")
def model():
    ends = np.random.default_rng(0).integers(30, 250, 150).tolist()
    events = [each for n, end in enumerate(ends) for each in member(f"m{n}", min(end, 160))]
    dataset = Observed(events, rules_for(), Options()).dataset("engagement")
    with patch.object(training, "_ROTATE_BELOW", 0):  # the other four fifths are not served
        return train("engagement", dataset, Options(min_odds_ratio=4)).model


def test_a_fading_signal_is_learned_and_alerts_with_its_reason_before_anyone_is_absent(model):
    assert model.card.metrics["active_that_week"]["auc"] > 0.95

    replay = Replay(
        member("p1", 71), Only(rules_for()), Models({"engagement": model}), to_day(on(70))
    )
    list(replay.play())
    (alert,) = replay.participants["p1"].alerts
    assert on(61) < alert.opened_on <= on(70)
    assert "steps on" in why(alert)


def walkers(day, down=(), people=30):
    """Everyone comes weekly and walks daily. Every third has a ring, and the rest a watch."""
    events = [visit(day, who=f"w{n}") for n in range(people) if (day - n) % 7 == 0]
    for n in range(people):
        if (source := "watch" if n % 3 else "ring") not in down:
            events.append(steps(day, who=f"w{n}", source=source))
    return events


def warned(people):
    return {each.id for each in people if story(each, "dropout_risk")}


@pytest.mark.parametrize(
    ("sources", "days"),
    [
        (("watch", "ring"), range(40, 41)),
        (("watch", "ring"), range(40, 52)),
        (("ring",), range(40, 52)),
        (("watch", "ring"), range(40, 130)),
    ],
)
def test_a_feed_that_is_down_raises_nobodys_risk_then_or_afterwards(model, sources, days):
    events = [each for day in range(130) for each in walkers(day, sources * (day in days))]

    def played(**rules):
        replay = Replay(events, Only(rules_for(**rules)), Models({"engagement": model}))
        list(replay.play())
        return replay.participants.values()

    assert not warned(played())
    assert len(warned(played(feed_share=0))) >= 10 or len(days) == 1


def test_someone_who_fades_is_still_seen_while_another_source_is_down(model):
    events = [each for day in range(71) for each in walkers(day, ["ring"] * (day > 55))]
    replay = Replay([*events, *member("p1", 71)], Only(rules_for()), Models({"engagement": model}))
    list(replay.play())
    assert warned(replay.participants.values()) == {"p1"}


def test_a_weekly_habit_is_no_outage():
    events = [steps(day, who=f"w{n}") for n in range(30) for day in range(0, 64, 7)]
    events += [visit(day, who=f"w{n}") for n in range(30) for day in range(0, 67, 3)]
    *_, (_, _, last) = Replay(events, Only(rules_for()), no_models).play()
    assert (last.day.outages([STEPS]), last.day.today[0]) == ([], to_day(on(66)))


@pytest.fixture
def program(model, on_sqlite):
    program = Program(on_sqlite)
    settings.store(program.db, settings.Stated(models={"engagement": model}))
    return program


def assert_unworried(program, model):
    people = program.people.some([f"w{n}" for n in range(30)])
    assert max(each.scores["engagement"] for each in people) < model.card.threshold
    assert not warned(people)
    (stop,) = surveys.stored(installation.read(program.db)).overdue
    assert "steps had 30 active people and went quiet on 15 Feb 2025" in stop.notice


def test_the_engine_leaves_out_an_outage_and_tells_of_it(program, model):
    program.day(35, *(each for day in range(36) for each in walkers(day)))
    for day in range(36, 53):
        program.day(day, hour=0)
        program.day(day, *walkers(day, ("watch", "ring") * (day >= 40)))
    assert_unworried(program, model)


def test_a_group_that_has_stopped_does_not_hide_a_signal_that_has(program):
    group = [f"g{n}" for n in range(12)]
    events = [event("enrolled", 0, group="north", who=who) for who in group]
    events += [visit(day, who=who) for who in group for day in range(40)]
    events += [visit(day, who=f"w{n}") for n in range(30) for day in range(53)]
    program.day(52, *events, *(each for day in range(40) for each in walkers(day)))
    overdue = surveys.stored(installation.read(program.db)).overdue
    assert [stop.scope for stop in overdue] == ["group", "signal"]


def test_a_first_import_finds_the_outage_before_it_alerts(program, model, tmp_path):
    program.now = at(52)
    events = [each for day in range(53) for each in walkers(day, ("watch", "ring") * (day >= 40))]
    (file := tmp_path / "all.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(events))
    reading = importing.read_files([file], ReadOptions(), rules_for(), program.now)
    importing.apply(reading, program.engine, "test")
    sweep.catch_up(program.engine)
    assert_unworried(program, model)


@pytest.mark.parametrize(("every", "lag"), [(7, 0), (7, 7), (28, 0), (28, 7)])
def test_a_signal_is_late_by_its_own_imports(model, on_sqlite, tmp_path, every, lag):
    """Visits are imported each week, and steps less often. The steps of day 112 never come."""
    program, told = Program(on_sqlite, rules={"entry_lag_days": lag}), []
    settings.store(program.db, settings.Stated(models={"engagement": model}))
    for day in range(56, 127):
        for kind, days in (("appointment", 7), ("measurement", every)):
            if day % days == 0 and (day < 112 or kind == "appointment"):
                since = range(0 if day == 56 else day - days + 1, day + 1)
                events = [each for past in since for each in walkers(past)]
                load(program, day, [e for e in events if e.__struct_config__.tag == kind], tmp_path)
        program.day(day)
        told += [day] * bool(stops(program))
    told = [day for day in told if day >= 84]  # by when each has been imported twice
    assert 112 + lag < told[0] <= 119 + lag
    assert told == list(range(told[0], 127))
