import json
import shutil

import pytest

from streams.errors import WeighpointError
from tests.support import record
from tests.trainers.support import as_csv, intake_rows, table
from trainers.options import Options
from trainers.training import train


def card(cli, name):
    return json.loads((cli.folder / f"models/{name}.json").read_text())


def test_a_worse_model_does_not_replace_a_better_unless_forced(cli):
    rows = intake_rows(500)
    command = ("train", "intake", cli.write("t.csv", as_csv(rows)), "--out", "models")
    cli(*command)
    good = card(cli, "intake")
    assert "profile.plan=basic" in good["features"]
    page = (cli.folder / "models/intake.html").read_text(encoding="utf-8")
    assert page.count("data:image/png") == 3
    assert all(words in page for words in ("Real data", "Majority guess", "χ²", "After SMOTE"))

    cli.write("weighpoint.toml", ["[train]", 'drop_columns = ["Plan"]'])
    assert "Kept the old model" in cli(*command).stdout
    assert card(cli, "intake") == good
    cli(*command, "--force")
    assert "profile.plan=basic" not in card(cli, "intake")["features"]


def test_a_model_that_is_no_better_than_chance_is_never_saved(cli):
    cli.write("weighpoint.toml", ["[train]", 'drop_columns = ["Age", "Plan"]'])
    noise = cli.write("t.csv", as_csv(intake_rows(150)))
    done = cli("train", "intake", noise, "--out", "models", "--force", status=2)
    assert "did not clearly beat chance, so it is not saved" in done.stderr
    assert [path.name for path in (cli.folder / "models").iterdir()] == ["intake.rejected.html"]


@pytest.mark.parametrize(
    ("model", "rows", "message"),
    [
        ("intake", intake_rows(30), "at least 20 people who dropped out"),
        ("intake", [{"age": str(age), "dropout": "0"} for age in range(20, 70)], "has 0 and 50"),
        ("intake", [{"age": "50", "dropout": "perhaps"}], "'perhaps'"),
        ("intake", [{"age": "", "dropout": str(n % 2)} for n in range(60)], "needs profile fields"),
        ("day14", intake_rows(200), "weight_day0_kg"),
        ("day14", [{"weight_day0": "200", "dropout": "1"}], "--unit"),
        ("engagement", intake_rows(30), "not a plain table"),
    ],
)
def test_bad_tables_are_told_what_is_needed(model, rows, message):
    with pytest.raises(WeighpointError, match=message):
        train(model, table(rows, model), Options())


def test_a_column_that_gives_the_outcome_away_is_named():
    rows = [
        row | {"sessions": "2" if row["Dropout"] == "yes" else "16"} for row in intake_rows(150)
    ]
    (note,) = train("intake", table(rows), Options()).model.card.notes
    assert note.startswith("sessions alone all but gives the outcome")


def test_all_says_why_it_skipped_each(cli):
    cli("import", cli.write("e.jsonl", [record("enrolled", 0)]))
    cli("export", "--out", "export")
    done = cli("train", "all", "export", "--out", "models", status=2)
    assert done.stdout.count("skipped. It needs") == 4


def test_engagement_on_real_attendance(cli, shared):
    cli.write("weighpoint.toml", ["[train]", 'drop_columns = ["age", "sex"]'])  # spares intake
    done = cli("train", "all", *(shared / "ctn-0027").glob("*.csv"), "--out", "models")
    assert "day14: skipped. It needs people with two or more weights" in done.stdout
    metrics = card(cli, "engagement")["metrics"]
    assert metrics["auc"] >= 0.905
    assert metrics["active_that_week"]["auc"] >= 0.66
    assert 0.85 <= metrics["calibration_slope"] <= 1.15
    assert metrics["auc"] > metrics["rivals"]["days since last activity"]["auc_high"]
    assert metrics["saved_model"]["participants"] == pytest.approx(1269 / 5, abs=3)
    page = (cli.folder / "models/engagement.html").read_text(encoding="utf-8")
    assert all(words in page for words in ("The saved one alone", "had stopped coming by then"))


def test_a_daily_signal_gives_an_earlier_warning_on_real_attendance(cli, shared):
    files = [*(shared / "ctn-0027").glob("*.csv"), shared / "ctn-0027-doses/doses.csv"]
    cli("train", "engagement", *files, "--out", "models")
    metrics = card(cli, "engagement")["metrics"]
    assert metrics["auc"] >= 0.935
    assert metrics["active_that_week"]["auc"] >= 0.78
    assert 0.85 <= metrics["calibration_slope"] <= 1.15


def test_intake_on_a_real_table(cli, shared):
    shutil.copy(shared / "illinois-wellness/intake.csv", cli.folder)
    cli("train", "intake", "intake.csv", "--out", "models")
    metrics = card(cli, "intake")["metrics"]
    assert metrics["auc_low"] < 0.6 < metrics["auc_high"] < 0.7
    assert metrics["mean_risk"] == pytest.approx(metrics["base_rate"], abs=0.02)
