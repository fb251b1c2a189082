"""Replays a program's files, and prints who should be contacted at their end.

python examples/replay.py history.jsonl
"""

import sys

import weighpoint

events = weighpoint.read(*sys.argv[1:])
result = weighpoint.replay(events)

print(result.participants["status"].value_counts().to_string())
still_open = result.alerts[result.alerts["resolved_on"].isna()]
here = result.participants.query("status in ('active', 'lapsed')")
listed = still_open.merge(here, on="participant_id").sort_values("dropout_risk", ascending=False)
for alert in listed.itertuples():
    print(f"{alert.participant_id}: {alert.reason}")
