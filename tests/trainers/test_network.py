"""All that needs TensorFlow, in one process so that it loads once."""

import os
import subprocess

import numpy as np
import pytest

from tests.kafka.conftest import feed  # noqa: F401
from tests.support import ROOT, days_ago, eventually, record
from tests.trainers.support import assert_chance, intake_rows, shuffled, table
from trainers import intake
from trainers.model_report import report
from trainers.options import Options
from trainers.training import save, train


def patients(count=400):
    """Those who lose little in hospital drop out."""
    rng, rows = np.random.default_rng(0), []
    for _ in range(count):
        kg, lost = rng.normal(115, 15), rng.normal(4, 2)
        dropout = rng.random() < 1 / (1 + np.exp(1.5 * (lost - 2.2)))
        rows.append(
            {f"weight_day{day}_kg": f"{kg - lost * day / 14:.1f}" for day in (0, 3, 7, 10, 14)}
            | {"age": str(rng.integers(18, 80)), "sex": str(rng.choice(["F", "M", ""]))}
            | {"dropout": str(int(dropout)), "days_followed": str(200 if dropout else 1000)}
        )
    return table(rows, "day14")


@pytest.fixture(scope="module")
def network():
    return train("day14", patients(), Options())


def test_the_network_learns_is_calibrated_and_exports(network):
    card = network.model.card
    assert len(card.features) == 25
    assert card.metrics["auc_low"] > 0.7
    assert card.metrics["rivals"]["logistic regression"]["auc"] > 0.8
    assert card.metrics["mean_risk"] == pytest.approx(card.metrics["base_rate"], abs=0.07)
    assert card.training["resampling"]["after"][1] > 2 * card.training["resampling"]["before"][1]
    assert "Kaplan-Meier" in report(network)


def test_an_input_that_it_never_saw_changes_nothing(network):
    rows = network.held_out.rows(network.model.card.features)
    with_hba1c = rows.copy()
    with_hba1c[:, network.model.card.features.index("hba1c")] = 9
    assert (network.model.probabilities(rows) == network.model.probabilities(with_hba1c)).all()


def test_shuffled_labels_give_chance():
    assert_chance(train("day14", shuffled(patients()), Options()).model.card.metrics)


def test_a_worker_without_training_libraries_serves_both(network, feed, cli, monkeypatch):  # noqa: F811
    serving = cli.folder / "serving"
    install = [ROOT / ".tools/bin/uv", "sync", "--quiet", "--locked", "--no-dev"]
    subprocess.run(
        install, cwd=ROOT, env=os.environ | {"UV_PROJECT_ENVIRONMENT": serving}, check=True
    )
    installed = {path.name for path in serving.glob("lib/*/site-packages/*")}
    assert "onnxruntime" in installed
    assert not installed & {"sklearn", "tensorflow", "keras", "xgboost"}

    forests = [each for each in intake._candidates(0) if each.method == "random forest"]
    monkeypatch.setattr(intake, "_candidates", lambda seed: forests[:1])
    forest = train("intake", table(intake_rows(noise=0)), Options()).model
    save(network.model, cli.folder / "models")
    cli.program = serving / "bin/weighpoint"
    worker = feed.start_worker(models="models")

    def reason(who):
        alerts = feed.read("alerts")
        risks = (a for a in alerts if (a["subject"], a["data"]["kind"]) == (who, "dropout_risk"))
        return next((alert["data"]["reason"] for alert in risks), None)

    weights = [
        record("weigh_in", days_ago(ago), "stalled", weight=115 - ago / 14, unit="kg")
        for ago in range(14, -1, -1)
    ]
    feed.produce(*weights)
    assert "gained 1.0 kg in the first two weeks" in eventually(lambda: reason("stalled"))

    # The forest arrives while the worker runs.
    save(forest, cli.folder / "models")
    young = record("enrolled", days_ago(0), "young", profile={"age": 21, "plan": "Basic"})
    assert "age 21" in eventually(lambda: feed.produce(young) and reason("young"))
    assert worker.poll() is None
