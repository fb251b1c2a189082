import json

from streams.monitor.rules import rules_for
from tests.support import event, losing, on, record
from trainers.datasets import engagement_rows


def labels(events):
    """By the day of the question, in a program whose data runs to day 199."""
    dataset = engagement_rows([*events, *losing(200, who="other")], rules_for())
    theirs = dataset.person == "p1"
    return dict(zip(dataset.features["days_enrolled"][theirs], dataset.label[theirs], strict=True))


def test_vanishing_is_a_dropout():
    assert labels(losing(20)) == {0: 0, 8: 0, 16: 0, 24: 1, 32: 1, 40: 1}


def test_a_move_a_pause_or_the_end_is_not():
    for excuse in (
        event("exited", 30, reason="moved"),
        event("paused", 30),
        event("enrolled", 0, ends_on=on(45)),
    ):
        assert labels([*losing(20), excuse]) == {0: 0, 8: 0, 16: 0}
    assert set(labels(losing(200)).values()) == {0}


def test_a_trained_model_is_served_and_a_damaged_one_is_refused(cli):
    cli("simulate", "--participants", 250, "--out", "sim.jsonl")
    cli("train", "engagement", "sim.jsonl", "--out", "models")
    card = json.loads((cli.folder / "models/engagement.json").read_text())
    assert card["data"]["kind"] == "simulated"
    assert 0.5 < card["metrics"]["auc_low"] < card["metrics"]["auc"] < card["metrics"]["auc_high"]

    replay = ("replay", cli.write("e.jsonl", [record("enrolled", 0)]), "--as-of", on(9), "--out")
    cli(*replay, "starter")
    cli(*replay, "own", "--models", "models")
    assert cli.rows("own/scores.csv") != cli.rows("starter/scores.csv")
    (cli.folder / "models/engagement.onnx").write_bytes(b"junk")
    assert "damaged" in cli(*replay, "own", "--models", "models", status=2).stderr


def test_too_little_history_says_what_is_needed(cli):
    done = cli(
        "train", "engagement", cli.write("e.jsonl", [record("enrolled", 0)]), "--out", "m", status=2
    )
    assert "at least 20" in done.stderr
