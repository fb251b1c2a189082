"""`weighpoint models`, and the check behind it."""

import json
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace
from sklearn.metrics import roc_auc_score

from streams.events.times import to_day
from streams.models.folder import starter
from tests.support import record
from tests.trainers.support import simulated
from trainers.check import check, judge, ranking, unseen
from trainers.datasets import Dataset
from trainers.splits import lots


def a_year(seed):
    """Weekly rows of 300 people who join through a year. Some are far likelier to leave."""
    rng = np.random.default_rng(seed)
    person = np.arange(300).repeat(12)
    day = rng.integers(280, size=300)[person] + 7 * np.tile(np.arange(12), 300)
    frailty, away = rng.normal(size=300)[person], rng.random(len(person)) < 0.15
    left = rng.random(len(person)) < 1 / (1 + np.exp(3 - frailty - 3 * away))
    quirk = rng.normal(size=300)[person] + rng.normal(0, 0.3, len(person))
    return person, day, left, away, {"noise": quirk, "gone": quirk + 9 * away, "skill": frailty}


def ever_beats_chance(seed, model):
    person, day, left, away, scores = a_year(seed)
    for night in range(365):
        known = ~away & (day <= night)
        enough = len(set(person[known & left])) >= 20
        if enough and ranking(person[known], left[known], scores[model][known]).low > 0.5:
            return True
    return False


def test_noise_seldom_passes_on_any_night_of_a_year():
    assert sum(ever_beats_chance(seed, "noise") for seed in range(100)) <= 5
    assert all(ever_beats_chance(seed, "skill") for seed in range(10))


def test_spotting_those_who_have_gone_earns_nothing():
    person, _, left, away, scores = a_year(0)
    about = pd.DataFrame({"person": person, "label": left, "judged": True})

    def judged(score, absent):
        features = pd.DataFrame({"active_days_7": 1 - away, "days_absent": absent})
        return judge("engagement", Dataset(features, about, "", False), score)

    gone = judged(scores["gone"], 9 * away)
    assert (gone.verdict, gone.overall.low > 0.6) == ("fails", True)
    assert gone.overall.auc == pytest.approx(roc_auc_score(left, scores["gone"]), abs=1e-4)
    assert judged(scores["skill"], 9 * away).verdict == "passes"
    assert judged(scores["skill"], left).verdict == "fails"  # the plain rule does better


def test_a_trained_model_is_checked_only_on_people_or_days_that_it_never_saw():
    dataset, card = simulated().dataset("engagement"), starter("engagement").card
    until = dataset.until - timedelta(100)
    own = replace(card, unseen_below=0.2, data=replace(card.data, kind="real", until=until))
    day = dataset.about["start"].to_numpy() + dataset.features["days_enrolled"].to_numpy()
    seen = (lots(dataset.person) >= 0.2) & (day <= to_day(until))
    assert 0.2 < seen.mean() < 0.8
    assert (unseen(own, dataset) == ~seen).all()
    assert check(starter("engagement"), dataset).verdict == "passes"


def test_a_new_installation_cannot_judge_yet(cli):
    assert "There is no store" in cli("models", status=2).stderr
    cli("import", cli.write("e.jsonl", [record("enrolled", 0, profile={"age": 50})]))
    assert cli("models").stdout.count("cannot be judged yet") == 3


def test_the_starter_passes_on_a_real_trial(cli, shared):
    cli("import", *(shared / "ctn-0027").glob("*.csv"))
    engagement, intake, day14 = json.loads(cli("models", "--json").stdout)
    assert (engagement["verdict"], engagement["alerts"]) == ("passes", False)
    assert engagement["overall"]["low"] > engagement["ranking"]["high"]
    assert (intake["verdict"], day14["verdict"]) == ("too_few", "too_few")
