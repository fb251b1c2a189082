"""Trains an `engagement` model of one's own, and writes it where Weighpoint can serve it.

python examples/own_model.py history.jsonl models
"""

import hashlib
import json
import sys
from pathlib import Path

import numpy as np
from skl2onnx import convert_sklearn
from skl2onnx.common.data_types import FloatTensorType
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import weighpoint

FEATURES = ["days_absent", "active_days_28", "fading", "lost_percent"]
*files, folder = map(Path, sys.argv[1:])
result = weighpoint.replay(weighpoint.read(*files))

# A row a person a week. The outcome is that, four weeks on, they have not been seen since.
rows = result.features
later = rows.assign(date=rows["date"] - np.timedelta64(28, "D"), gone=rows["days_absent"] >= 28)
rows = rows.merge(later[["participant_id", "date", "gone"]]).query("days_absent < 28")

# Split by person, or the test would flatter the model.
split = GroupShuffleSplit(1, test_size=0.3, random_state=0)
train, test = (rows.iloc[part] for part in next(split.split(rows, groups=rows["participant_id"])))
model = make_pipeline(SimpleImputer(), StandardScaler(), LogisticRegression())
model.fit(train[FEATURES], train["gone"])
test = test.assign(risk=model.predict_proba(test[FEATURES])[:, 1])

people = list(test.groupby("participant_id").indices.values())
draws = np.random.default_rng(0).integers(len(people), size=(200, len(people)))
samples = (test.iloc[np.concatenate([people[n] for n in draw])] for draw in draws)
aucs = [roc_auc_score(each["gone"], each["risk"]) for each in samples if each["gone"].any()]

inputs = [("features", FloatTensorType([None, len(FEATURES)]))]
onnx = convert_sklearn(model, initial_types=inputs, options={"zipmap": False}).SerializeToString()
card = {
    "name": "engagement",
    "method": "logistic regression",
    "sha256": hashlib.sha256(onnx).hexdigest(),
    "features": FEATURES,
    "typical": train.loc[~train["gone"], FEATURES].median().dropna().to_dict(),
    "threshold": test["risk"].quantile(0.9),
    "metrics": {
        "auc": roc_auc_score(test["gone"], test["risk"]),
        "auc_low": np.quantile(aucs, 0.025),
    },
    "data": {
        "kind": "simulated" if result.participants["data"].eq("simulated").any() else "real",
        "participants": rows["participant_id"].nunique(),
        "rows": len(rows),
        "population": "our own participants",
        "until": f"{result.participants['as_of'].max():%Y-%m-%d}",
    },
}
folder.mkdir(exist_ok=True)
(folder / "engagement.onnx").write_bytes(onnx)
(folder / "engagement.json").write_text(json.dumps(card, indent=2))
print(f"AUC {card['metrics']['auc']:.3f} on {len(people)} people ({card['data']['kind']} data)")
