"""No leak, no skew between training and serving, and no export that differs from its source."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from streams.errors import WeighpointError
from streams.events.times import midnight, stamp
from streams.models.model import matrix
from streams.models.scorer import Models, asked
from streams.monitor.baseline import baseline
from streams.monitor.features import features
from tests.support import Program, day_of, visit
from tests.trainers.support import (
    assert_chance,
    intake_rows,
    shuffled,
    simulated,
    simulated_events,
    table,
)
from trainers import early_pattern, engagement, intake
from trainers.contest import contest
from trainers.evaluation import auc, discrimination
from trainers.export import verified
from trainers.options import Options
from trainers.splits import folds, lots
from trainers.training import train


def test_shuffled_labels_give_engagement_chance():
    dataset = simulated().dataset("engagement")
    dataset = shuffled(dataset.where(lots(dataset.person, "fewer") < 0.4))
    assert_chance(train("engagement", dataset, Options()).model.card.metrics)


def test_shuffled_labels_give_early_pattern_chance():
    def area(dataset):
        return train("early-pattern", dataset, Options()).model.card.metrics["auc"]

    dataset = simulated().dataset("early-pattern")
    by_chance = [area(shuffled(dataset, seed)) for seed in range(10)]  # few are held out
    assert np.mean(by_chance) == pytest.approx(0.5, abs=0.04)
    assert area(dataset) > 0.6


def test_selecting_among_much_noise_and_oversampling_give_chance():
    card = train("intake", shuffled(table(intake_rows(300, noise=200))), Options()).model.card
    assert_chance(card.metrics)
    assert len(card.features) == 10
    # Selecting before the folds are cut would put these near 0.7.
    assert max(each["auc"] for each in card.training["candidates"]) < 0.6
    before, after = (card.training["resampling"][step] for step in ("before", "after"))
    assert before[1] < after[1] == after[0] == before[0]
    assert card.metrics["mean_risk"] == pytest.approx(card.metrics["base_rate"], abs=0.04)


def test_splits_keep_people_whole_and_classes_even():
    dataset = simulated().dataset("engagement")
    people = [set(dataset.person[fold]) for fold in folds(dataset, 5)]
    assert sum(map(len, people)) == len(set(dataset.person))
    leavers = [len(each & set(dataset.person[dataset.label == 1])) for each in people]
    assert max(leavers) - min(leavers) <= 1


@pytest.mark.parametrize(
    ("name", "day"), [("engagement", 24), ("intake", 0), ("day14", 14), ("early-pattern", 14)]
)
def test_the_live_engine_sees_the_features_that_were_trained_on(name, day, on_sqlite, monkeypatch):
    dataset, served = simulated().dataset(name), {}
    if name == "engagement":
        dataset = dataset.where(dataset.features["days_enrolled"].to_numpy() == day)
    names = list(dataset.features)

    def spy(_, cohort):
        assert asked(name, cohort).all()
        known = features(cohort) if name == "engagement" else baseline(cohort, np.arange(1), names)
        served[cohort.states.ids[0]] = matrix(known, names)[0]
        return []

    monkeypatch.setattr(Models, "__call__", spy)
    program = Program(on_sqlite)
    for person in dataset.person[:40]:
        events = [each for each in simulated_events() if each.participant_id == person]
        last_day = stamp(events[0].time).day("UTC") + day
        program.now = midnight(last_day + 1, "UTC") + 3600
        so_far = [each for each in events if stamp(each.time).day("UTC") <= last_day]
        program.apply(*so_far[::-1])
    np.testing.assert_array_equal(list(served.values()), dataset.rows(names)[:40])


def test_attendance_typed_late_does_not_look_like_a_broken_habit():
    visits = [visit(day) for day in range(0, 57, 7)]
    known = features(day_of(visits, visits[:-1], until=60, program="group"))
    assert [name for name, (prompt, late) in known.items() if abs(prompt - late) > 0] == [
        *("days_absent", "gaps_absent")
    ]


@pytest.mark.parametrize(
    "candidate",
    {
        f"{each.method} for {name}": each
        for name, candidates in (
            ("intake", intake._candidates(0)),
            ("engagement", engagement._candidates(["age", "a", "b"], 0)),
        )
        for each in candidates
    }.items(),
    ids=lambda pair: pair[0],
)
def test_every_candidate_exports_exactly_and_a_wrong_export_is_refused(candidate):
    dataset, names = table(intake_rows()), ["age", "profile.plan=basic", "profile.answer_0"]
    dataset.features.loc[::15, "age"] = np.nan
    fitted = contest(dataset, lambda _: [candidate[1]], lambda _: names, 2)
    rows = table(intake_rows(seed=1)).rows(names)
    assert verified(fitted, rows)[1] < 1e-5

    def wrong_when_missing(rows):
        return fitted.predict(np.nan_to_num(rows, nan=20))

    with pytest.raises(WeighpointError, match="nothing was saved"):
        verified(replace(fitted, predict=wrong_when_missing), rows)


def test_the_auc_agrees_with_another_library():
    rng = np.random.default_rng(0)
    label, score = rng.integers(2, size=300), rng.integers(20, size=300)
    assert auc(label, score) == pytest.approx(roc_auc_score(label, score))


def test_four_lucky_dropouts_do_not_earn_the_right_to_alert():
    people = table([{"dropout": str(int(n < 4))} for n in range(20)])
    score = np.array([12, 12, 12, 12, *range(16)]) - 0.5
    assert discrimination(people, score)["auc_low"] < 0.5


def test_rare_patterns_are_merged():
    dataset = early_pattern.prepare(simulated().dataset("early-pattern"), Options())
    assert any(" or " in name for name in dataset.classes)
    assert np.bincount(dataset.label).min() >= 20
