"""`weighpoint models`, and the check behind it."""

from dataclasses import replace as replace_in
from datetime import timedelta
from hashlib import sha256

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace
from sklearn.metrics import roc_auc_score

from streams.events.times import to_day
from streams.models.folder import starter
from streams.models.model import Model
from streams.monitor.baseline import NAMES as BASELINE
from streams.monitor.baseline import baseline
from streams.monitor.features import features
from streams.monitor.rules import rules_for
from streams.monitor.signals import signal_features
from streams.runtime.standings import standings
from tests.support import event, on, record
from tests.trainers.support import simulated
from trainers.check import _near_a_contact, check, compare, judge, ranking, unseen
from trainers.datasets import Dataset
from trainers.datasets.history import Observed
from trainers.options import Options
from trainers.simulator import simulate
from trainers.splits import lots
from trainers.training import save


def a_year(seed, people=300):
    """Weekly rows of people who join through a year. Some are far likelier to leave."""
    rng = np.random.default_rng(seed)
    person = np.arange(people).repeat(12)
    day = rng.integers(280, size=people)[person] + 7 * np.tile(np.arange(12), people)
    frailty, away = rng.normal(size=people)[person], rng.random(len(person)) < 0.15
    left = rng.random(len(person)) < 1 / (1 + np.exp(3 - frailty - 3 * away))
    quirk = rng.normal(size=people)[person] + rng.normal(0, 0.3, len(person))
    return person, day, left, away, {"noise": quirk, "gone": quirk + 9 * away, "skill": frailty}


def ever_beats_chance(seed, model):
    person, day, left, away, scores = a_year(seed)
    person, day, left, score = (each[~away] for each in (person, day, left, scores[model]))
    first_left = np.sort(pd.Series(day[left]).groupby(person[left]).min())
    # No interval lies above 0.5 on a night when half the pairs or more are in the wrong order.
    known_on, right = np.maximum.outer(day[left], day[~left]), score[left, None] > score[~left]
    ahead = np.bincount(known_on.ravel(), right.ravel() - 0.5, 365).cumsum() > 0
    for night in filter(ahead.__getitem__, range(first_left[19], 365)):  # from the 20th leaver on
        known = day <= night
        if ranking(person[known], left[known], score[known]).low > 0.5:
            return True
    return False


def test_noise_seldom_passes_on_any_night_of_a_year():
    assert sum(ever_beats_chance(seed, "noise") for seed in range(100)) <= 5
    assert all(ever_beats_chance(seed, "skill") for seed in range(10))


def as_dataset(seed, people=300):
    person, day, left, away, scores = a_year(seed, people)
    about = {"person": person, "label": left, "judged": True, "day": day, "until": day + 28}
    features = pd.DataFrame({"active_days_7": 1 - away, "days_absent": 9 * away})
    return Dataset(features, pd.DataFrame(about), "", False), scores


def test_a_model_that_only_spots_those_who_have_gone_fares_as_noise_does():
    """The verdict rests on the same figure on any night, so the bound above holds for it too."""
    for seed in range(100):
        year, scores = as_dataset(seed)
        known = year.about["day"].to_numpy() <= 150 + 2 * seed
        gone, noise = (
            judge("engagement", year.where(known), scores[name][known])
            for name in ("gone", "noise")
        )
        assert (gone.verdict, gone.ranking) == (noise.verdict, noise.ranking)


def test_contacts_that_work_neither_sink_a_good_model_nor_lift_noise():
    year, scores = as_dataset(0, people=2000)

    def verdicts(score):
        """Coaches reach the top half, and keep every one of them."""
        mean = pd.Series(score).groupby(year.person).transform("mean").to_numpy()
        called = mean > np.median(mean)
        after = replace_in(year, about=year.about.assign(label=year.label & ~called))
        contacts = year.about[called].groupby("person")["day"].agg(list).to_dict()
        kept = ~_near_a_contact(after, contacts)
        assert (kept == ~called).all()
        allowed = judge("engagement", after.where(kept), score[kept])
        return judge("engagement", after, score).verdict, allowed.verdict

    assert verdicts(scores["skill"]) == ("fails", "passes")
    assert verdicts(scores["noise"]) == ("fails", "fails")


def test_a_model_is_no_better_than_itself():
    model = starter("engagement")
    found = compare(model, model, simulated().dataset("engagement"))
    assert (found.old, found.gain_low, found.gain_high) == (found.new, 0, 0)
    assert found.new > 0.6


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
    assert (unseen(own, dataset.about) == ~seen).all()
    assert check(starter("engagement"), dataset).verdict == "passes"

    on_these = replace(own, sha256="other", data=replace(own.data, kind="simulated"))
    assert (unseen(on_these, dataset.about, simulated=True) == ~seen).all()
    assert unseen(on_these, dataset.about).all()


def test_no_feature_sees_the_future():
    """A day's inputs are the same whether or not the history goes on after it."""
    events = simulate(40, 1, to_day(on(120)), intake_days=100)
    events += [
        event("measurement", day, who=who, kind="steps", value=day)
        for who in sorted({each.participant_id for each in events})[:20]
        for day in range(20, 120, 3)
    ]

    def inputs(last_day):
        seen = {}

        def watch(day, _):
            if day.today[0] == to_day(on(80)):
                everyone = np.arange(day.size)
                seen.update(features(day) | baseline(day, everyone, BASELINE))
                seen.update(signal_features(day, everyone, ["measurement:steps"]))

        # A booking is dated by its visit, but was made before.
        known = [e for e in events if e.time[:10] <= str(on(last_day)) or is_booking(e)]
        Observed(known, rules_for(), Options(), watchers=[watch])
        return pd.DataFrame(seen)

    cut_short, whole = inputs(80), inputs(120)
    assert whole.notna().any().sum() > 60
    pd.testing.assert_frame_equal(cut_short, whole)


def is_booking(event):
    return getattr(event, "status", None) == "scheduled"


def test_a_new_installation_cannot_judge_yet(cli):
    assert "There is no store" in cli("models", status=2).stderr
    cli("import", cli.write("e.jsonl", [record("enrolled", 0, profile={"age": 50})]))
    onnx = starter("intake").onnx + b"\x32\x01x"  # with a doc string, so of another version
    card = replace(starter("intake").card, sha256=sha256(onnx).hexdigest())
    save(Model(onnx, card), cli.folder / "own")
    done = cli("models", models="own")
    assert done.stdout.count("cannot be judged yet") == 3
    assert "is not in use, so it was not checked" in done.stderr


def test_the_starter_passes_on_a_real_trial(cli, shared, on_sqlite):
    cli("import", *(shared / "ctn-0027").glob("*.csv"), **on_sqlite.env)
    on_sqlite.people.situation()
    engagement, intake, day14 = standings(on_sqlite.people)
    assert (engagement.found.verdict, engagement.alerts) == ("passes", True)
    assert engagement.found.overall.low > engagement.found.ranking.high
    assert (intake.found.verdict, day14.found.verdict) == ("too_few", "too_few")
