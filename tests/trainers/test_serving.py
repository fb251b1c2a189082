import json
import shutil
from collections import Counter
from hashlib import sha256
from types import SimpleNamespace

import numpy as np
import pytest
from onnx import TensorProto, helper

from streams.engine.replay import Replay
from streams.errors import WeighpointError
from streams.models import folder
from streams.models.scorer import Models
from streams.monitor.programs import Only
from streams.monitor.rules import rules_for
from tests.support import daily, day_of, event, losing, person, play, starters, visit, why
from tests.trainers.support import intake_rows, table
from tests.trainers.test_profile import LOW_RISK
from trainers.options import Options
from trainers.simulator.profile import draw_profile
from trainers.training import _threshold, save, train

PROFILE = LOW_RISK | {"smoker": True, "hba1c": 6.1, "diabetes": False}


@pytest.fixture(scope="module")
def own_intake():
    return train("intake", table(intake_rows()), Options()).model


def edit_card(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def alerts(path, **profile):
    models = Models(folder.Folder(path).models)
    replay = Replay([event("enrolled", 0, profile=profile), *losing(40)], Only(rules_for()), models)
    list(replay.play())
    return replay.participants["p1"].alerts


@pytest.mark.parametrize(
    ("day", "scored"),
    [
        (0, "engagement intake"),
        (13, "engagement intake"),
        (14, "engagement intake day14 early-pattern"),
        (29, "engagement day14 early-pattern"),
        (43, "engagement early-pattern"),
        (78, "engagement"),
    ],
)
def test_each_model_scores_in_its_time(day, scored):
    events = [event("enrolled", 0, profile=PROFILE), *losing(day + 1)]
    assert list(person(events).scores) == scored.split()


def test_no_score_when_most_inputs_are_missing():
    events = [event("enrolled", 0, profile={"age": 50}), visit(7), visit(14)]
    assert list(person(events).scores) == ["engagement"]


@pytest.mark.parametrize(("program", "gap"), [("online", 1), ("group", 7), ("clinic", 60)])
def test_the_starter_ranks_the_absent_above_the_faithful(program, gap):
    days = range(0, 8 * gap + 1, gap)
    came = losing(60) if program == "online" else list(map(visit, days))
    missed = [] if program == "online" else [visit(days[-1] + gap, "missed")]
    last = 59 if program == "online" else days[-1]
    faithful = person(came, last, program).scores["engagement"]
    absent = person(came + missed, last + gap + 12, program).scores["engagement"]
    assert faithful < starters().cards["engagement"].threshold < absent


def test_starters_leave_alone_those_who_do_well_whatever_their_profile():
    events, seeds = [], range(3)
    for seed in seeds:
        rng = np.random.default_rng(seed)
        for number in range(100):
            mark = {"who": f"{seed}-{number}", "source": "simulated"}
            profile, kg, _ = draw_profile(rng)
            weights = kg - 0.9 / 7 * np.arange(140) + rng.normal(0, 0.5, 140)
            events += [event("enrolled", 0, profile=profile, **mark)]
            events += daily(weights.round(1), **mark)
    alerted = Counter(id[0] for id, each in play(events).participants.items() if each.alerts)
    assert max(alerted.values(), default=0) <= 5


def test_the_eve_of_a_booked_visit_is_no_risk():
    visits = [
        visit(day, status) for day in (0, 60, 120, 180) for status in ("scheduled", "attended")
    ]
    participant = person(visits, 200, "clinic", alert_on_starters=True)
    assert participant.alerts == []


def test_early_patterns_come_likeliest_first():
    soon, unweighed = starters().early_patterns(day_of(losing(15), [visit(0)], until=14))
    assert unweighed is None
    assert list(soon.values()) == sorted(soon.values(), reverse=True)
    assert sum(soon.values()) == pytest.approx(1, abs=1e-3)


def test_a_programs_own_model_alerts_for_28_days_and_says_why(own_intake, tmp_path):
    risky = {"AGE": 22, "plan": "basic", "Answer 0": 0, "Answer 1": 0}
    assert alerts(tmp_path, **risky) == []  # starters leave real people alone
    save(own_intake, tmp_path)
    (alert,) = alerts(tmp_path, **risky)
    assert (alert.resolved_on - alert.opened_on).days == 29
    assert "risk of dropping out" in why(alert)
    assert "age 22 years" in why(alert)
    assert "their answer on plan" in why(alert)
    assert alerts(tmp_path, **risky | {"AGE": 70, "plan": "plus"}) == []

    edit_card(tmp_path / "intake.json", metrics={"auc_low": 0.49})
    assert alerts(tmp_path, **risky) == []
    models = Models(folder.Folder(tmp_path).models)
    assert "intake model did not beat chance" in models.notice(rules_for())
    assert "switched off" in models.notice(rules_for(off=["dropout_risk"]))


def test_a_reason_has_the_persons_numbers_and_no_diagnosis():
    (alert, *_) = (
        each
        for each in person(losing(30), until=55, alert_on_starters=True).alerts
        if each.kind == "dropout_risk"
    )
    assert f"away for {(alert.opened_on - alert.onset).days} days" in why(alert)
    assert "(starter model)" in why(alert)

    ill = PROFILE | {"past_high_glucose": True, "depression": True, "antipsychotic": True}
    cohort = day_of([event("enrolled", 0, profile=ill), *losing(15)], until=14)
    reasons = str([risk.facts(np.array([0])) for risk in starters()(cohort)[:3]])
    assert not any(word in reasons for word in ("glucose", "depression", "antipsychotic", "HbA1c"))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda at: (at / "intake.onnx").write_bytes(b"junk"), "damaged"),
        (lambda at: (at / "intake.json").write_text("{"), "cannot be read"),
        (lambda at: (at / "intake.onnx").unlink(), "cannot be read"),
        (lambda at: edit_card(at / "intake.json", features=["shoe_size"]), "shoe_size"),
        (lambda at: edit_card(at / "intake.json", features=["age"]), "does not run"),
    ],
)
def test_a_bad_model_leaves_the_old_one_running(own_intake, tmp_path, damage, message):
    save(own_intake, tmp_path)
    followed = folder.Folder(tmp_path)
    damage(tmp_path)
    assert not followed.look()
    assert followed.models["intake"].card.features == own_intake.card.features
    assert message in followed.problems["intake"]
    with pytest.raises(WeighpointError, match=message):
        folder.Folder(tmp_path)

    for path in folder.STARTERS.glob("intake.*"):
        shutil.copy(path, tmp_path)
    assert followed.look()
    assert (followed.models["intake"].card.starter, followed.problems) == (True, {})


def test_an_older_card_loads_and_its_bloom_filter_goes_no_further(own_intake, tmp_path):
    save(own_intake, tmp_path)
    data = {"kind": "real", "participants": 400, "rows": 400, "population": "ours"}
    edit_card(tmp_path / "intake.json", trained_on="HKnXGrhX", data=data)
    save(folder.Folder(tmp_path).models["intake"], tmp_path)
    assert "HKnXGrhX" not in (tmp_path / "intake.json").read_text()


@pytest.mark.parametrize(
    ("last", "columns", "message"),
    [("Identity", 2, "adding up to 1"), ("Softmax", 2, "missing"), ("Softmax", 3, "shape")],
)
def test_a_foreign_model_that_breaks_the_contract_is_refused(tmp_path, last, columns, message):
    ends = (
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, columns])]
        for name in ("features", "probabilities")
    )
    graph = helper.make_graph([helper.make_node(last, ["features"], ["probabilities"])], "g", *ends)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    (tmp_path / "engagement.onnx").write_bytes(onnx := model.SerializeToString())
    shutil.copy(folder.STARTERS / "engagement.json", tmp_path)
    features = ["days_absent", "activity:meal:days_7"]
    edit_card(tmp_path / "engagement.json", sha256=sha256(onnx).hexdigest(), features=features)
    with pytest.raises(WeighpointError, match=message):
        folder.Folder(tmp_path)


def test_a_model_that_cannot_be_looked_at_is_not_taken_for_an_absent_one(tmp_path):
    (tmp_path / "intake.onnx").symlink_to("intake.onnx")
    with pytest.raises(WeighpointError, match="cannot be read"):
        folder.Folder(tmp_path)


def test_the_threshold_follows_from_what_a_coach_can_do(own_intake):
    risks = own_intake.probabilities(table(intake_rows(3000, 1)).rows(own_intake.card.features))
    assert (risks[:, 1] > own_intake.card.threshold).mean() == pytest.approx(0.1, abs=0.05)
    assert own_intake.card.drift(risks[:, 1]) < 0.25 < own_intake.card.drift(np.sqrt(risks[:, 1]))


def test_spare_capacity_flags_nobody_under_the_least_odds_ratio():
    fitted = SimpleNamespace(validated=np.linspace(0.1, 0.3, 101))  # usual odds of 1 to 4
    assert _threshold(fitted, Options()) == 0.28
    assert _threshold(fitted, Options(min_odds_ratio=4)) == 0.5
