"""`weighpoint.read` and `weighpoint.replay`, their examples, and a model of one's own."""

import re
import subprocess
import sys

import msgspec
import pandas as pd
import pytest

import weighpoint
from streams.events.times import to_day
from streams.models.folder import starter
from streams.models.model import load
from tests.support import PARSER, ROOT, event, on, record, weigh
from trainers.simulator import simulate
from weighpoint import frames


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    path = tmp_path_factory.mktemp("python") / "history.jsonl"
    events = simulate(120, 3, to_day(on(150)), intake_days=150)
    path.write_bytes(msgspec.json.Encoder().encode_lines(events))
    return path


@pytest.fixture(scope="module")
def result(history):
    return weighpoint.replay(weighpoint.read(history))


def python(*args):
    return subprocess.run([sys.executable, *args], check=True, stdout=subprocess.PIPE, text=True)


def test_importing_the_package_loads_no_library():
    loaded = python("-c", "import sys, weighpoint; print(*sys.modules)").stdout.split()
    assert not {"numpy", "pandas", "numba", "pydantic", "sqlalchemy"} & set(loaded)


def test_the_tables_are_those_of_the_command(cli, history, result):
    cli("replay", history, "--out", "out")
    for name in ("participants", "alerts", "scores"):
        getattr(result, name).to_csv("own.csv", index=False)
        own, written = pd.read_csv("own.csv"), pd.read_csv(f"out/{name}.csv")
        assert len(own) > 20
        pd.testing.assert_frame_equal(own, written)


def test_the_features_are_those_that_were_scored(result):
    model, scores = starter("engagement"), result.scores.query("model == 'engagement'")
    rows = result.features.merge(scores, validate="1:1")
    assert len(rows) == len(scores) == len(result.features)
    risks = model.probabilities(rows[model.card.features].to_numpy("float32"))[:, 1]
    assert risks.tolist() == rows["probability"].tolist()


def test_every_type_of_event_survives_a_dataframe():
    events = [
        event("enrolled", 0, starts_on=on(3), profile={"age": 50}, details_only=True),
        weigh(1, 90, event_id="7", revision=2**62 + 1, clock="T00:00", sheet=["a"]),
        event("measurement", 2, kind="steps", value=8000),
        event("medication", 2, status="dispensed", days_supply=28, dose_mg=1),
        event("paused", 3, until=on(9)),
        event("retracted", 4, target_id="7"),
    ]
    assert frames.events_in(frames.frame_of(events), "", PARSER) == (events, [])


def test_ones_own_frames_may_have_numbers_as_ids_and_timestamps_as_dates():
    days = pd.date_range(on(0), periods=3)
    table = pd.DataFrame({"participant_id": 7, "date": days, "weight": [200, None, 199]})
    meals = pd.DataFrame({"type": "activity", "participant_id": 7.0, "time": days, "kind": "meal"})
    with pytest.warns(weighpoint.InputWarning, match="no weight"):
        result = weighpoint.replay(table.set_index("participant_id"), meals, unit="lb", as_of=on(7))
    (person,) = result.participants.itertuples()
    assert (person.participant_id, person.weigh_ins, round(person.last_kg)) == ("7", 2, 90)
    assert result.features["activity:meal:days_since"].tolist() == [5]
    with pytest.raises(weighpoint.WeighpointError, match="unit"):
        weighpoint.replay(table)


def test_bad_rows_are_warned_of_and_listed(cli):
    rows = [record("weigh_in", day, weight=kg, unit="kg") for day, kg in enumerate((90, 9))]
    with pytest.warns(weighpoint.InputWarning, match="row 2: weight 9 kg is outside"):
        events = weighpoint.read(cli.write("w.jsonl", rows))
    assert (len(events), len(events.attrs["rejected"])) == (1, 1)
    with pytest.warns(weighpoint.InputWarning, match="DataFrame 1, row 2"):
        assert weighpoint.replay(pd.DataFrame(rows)).rejected["row"].tolist() == [2]


def test_rules_come_before_the_settings_file(cli):
    cli.write("weighpoint.toml", ["[rules]", "silent_days = 30"])
    events = frames.frame_of([weigh(0, 90)])
    assert weighpoint.replay(events, as_of=on(25)).alerts.empty
    alerts = weighpoint.replay(events, as_of=on(25), rules={"silent_days": 20}).alerts
    assert alerts["opened_on"].tolist() == [pd.Timestamp(on(21))]
    with pytest.raises(weighpoint.WeighpointError, match="silent_dys"):
        weighpoint.replay(events, rules={"silent_dys": 20})


def test_no_events_give_empty_tables():
    result = weighpoint.replay(frames.frame_of([]))
    assert [len(each) for each in vars(result).values()] == [0] * 5
    assert "days_absent" in result.features


def test_the_manual_runs(cli, capsys):
    cli.write("weights.csv", ["id,date,weight", "ann,2026-01-05,200", "bo,2026-03-02,190"])
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    exec("\n".join(blocks), {})
    printed = capsys.readouterr().out
    assert "ann" in printed
    assert "rapid_loss" in printed


def test_the_example_lists_whom_to_contact(history):
    assert re.search(r"sim-\d+: No weigh-in", python(ROOT / "examples/replay.py", history).stdout)


def test_a_model_of_ones_own_scores_alerts_and_gives_reasons(history, result, tmp_path):
    python(ROOT / "examples/own_model.py", history, "models")
    card = load(tmp_path / "models", "engagement").card
    own = weighpoint.replay(weighpoint.read(history), models="models")
    assert not own.scores.equals(result.scores)
    assert card.beats_chance
    assert own.alerts.query("kind == 'dropout_risk'")["reason"].str.contains("away for").any()
