"""The schemas and the examples, against what Weighpoint really reads and writes."""

import json
import os
import re
import subprocess
import sys

import jsonschema
import msgspec
import pytest

from streams.delivery.schemas import alert_schema, event_schema
from tests.events.test_messages import appointment, bundle, cloud_event, lines
from tests.kafka.conftest import feed  # noqa: F401
from tests.support import ROOT, days_ago, eventually, on, record, weigh


def validator(schema):
    jsonschema.Draft202012Validator.check_schema(schema)
    return jsonschema.Draft202012Validator(schema)


def test_the_manuals_events_and_our_own_fit_the_schema():
    shown = re.findall(r'^\{"type".*', (ROOT / "docs/events.md").read_text(), re.MULTILINE)
    assert shown
    for event in [*map(json.loads, shown), json.loads(msgspec.json.encode(weigh(0, 80, sheet=[])))]:
        validator(event_schema()).validate(event)


@pytest.mark.parametrize(
    "event",
    [
        record("weigh_in", 0, weight=80),
        record("appointment", 0, status="maybe"),
        record("enrolled", 0, profile={"age": [51]}),
        {"participant_id": "p1", "time": "2025-01-06"},
    ],
)
def test_the_schema_refuses_what_is_no_event(event):
    assert not validator(event_schema()).is_valid(event)


def test_the_command_prints_the_schema(cli):
    assert json.loads(cli("schema", "event").stdout) == event_schema()


def test_the_examples_and_fhir_through_a_real_worker(feed, cli):  # noqa: F811
    feed.start_worker()
    env = os.environ | {"WEIGHPOINT_KAFKA": feed.address, "WEIGHPOINT_NAMESPACE": feed.namespace}
    weigh_in = ["quiet", str(on(days_ago(20))), "201.4", "lb"]
    subprocess.run([sys.executable, ROOT / "examples/produce.py", *weigh_in], env=env, check=True)
    visits = [appointment("noshow", id=f"a{n}", start=f"{on(days_ago(n))}") for n in (1, 3)]
    feed.produce(lines(cloud_event(data=bundle(*visits))))

    printed = cli.folder / "printed"
    with printed.open("w") as output:
        command = [sys.executable, ROOT / "examples/consume.py"]
        consumer = subprocess.Popen(command, env=env, stdout=output)
    try:
        for expected in ("opened quiet silent", "opened p1 missed_appointments"):
            eventually(lambda expected=expected: expected in printed.read_text())
    finally:
        consumer.kill()
        consumer.wait()
    for alert in feed.read("alerts", at_least=2):
        validator(alert_schema()).validate(alert)
