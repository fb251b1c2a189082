import json
from unittest.mock import Mock
from urllib.parse import quote

import pytest

from streams.database import lists
from streams.errors import Unavailable, WeighpointError
from tests.support import event, record, story, weigh
from tests.web.support import Clinic, ids, quiet
from weighpoint.web import topic


def weight(day, kg=90, **fields):
    return record("weigh_in", day, weight=kg, unit="kg", **fields)


OBSERVATION = {
    "resourceType": "Observation",
    "id": "o1",
    "status": "final",
    "code": {"coding": [{"system": "http://loinc.org", "code": "29463-7"}]},
    "subject": {"reference": "Patient/p1"},
    "effectiveDateTime": "2025-02-15",
    "valueQuantity": {"value": 90, "system": "http://unitsofmeasure.org", "code": "kg"},
}


@pytest.mark.parametrize(
    ("body", "count"),
    [
        (json.dumps(weight(40)), 1),
        (json.dumps([weight(39), weight(40)], indent=2), 2),
        (f"{json.dumps(weight(39))}\r\n{json.dumps(weight(40))}\r\n", 2),
        (json.dumps(OBSERVATION), 1),
    ],
    ids=["one", "array", "lines", "fhir"],
)
def test_events_are_stored_by_the_time_of_the_answer(clinic, body, count):
    for _ in range(2):
        assert clinic.client("ingest").post("/api/events", content=body).json()["accepted"] == count
        assert clinic.person().summary.weigh_ins == count


def test_each_rejected_event_is_named_and_the_rest_are_kept(clinic):
    feed = clinic.client("ingest")
    answer = feed.post("/api/events", json=[weight(38), weight(39, 3), 7, weight(40)]).json()
    assert answer["accepted"] == clinic.person().summary.weigh_ins == 2
    assert [each["row"] for each in answer["rejected"]] == [2, 3]
    assert "outside 30-400 kg" in answer["rejected"][0]["reason"]
    assert "outside 30-400 kg" in clinic.user("manager").get("/program").text
    for body in (b"", b"{not json", b"\xff\xfe"):
        assert feed.post("/api/events", content=body).status_code == 422


def test_a_conflict_is_reported(clinic):
    body = [weight(39, event_id="w"), weight(40, event_id="w")]
    assert clinic.client("ingest").post("/api/events", json=body).json()["conflicts"] == ["w"]


def test_a_backfill_in_several_requests_raises_nothing(clinic):
    feed = clinic.client("ingest")
    for days in (range(20), range(20, 41)):
        feed.post("/api/events", json=[weight(day, 100 - day / 10) for day in days])
        clinic.now += 1
        clinic.go_to()
    clinic.go_to(40, hour=13)
    assert story(clinic.person()) == []


def test_a_body_over_the_limit_is_refused_and_nothing_is_kept(on_sqlite):
    clinic = Clinic(on_sqlite, max_body_mb=0.001)
    line = json.dumps(weight(40)).encode() + b"\n"
    for body in (line * 20, iter([line] * 20)):  # with a length, and without
        assert clinic.client("ingest").post("/api/events", content=body).status_code == 413
    assert clinic.person() is None


def test_events_that_are_not_durable_are_not_acknowledged(clinic):
    def down(events):
        raise Unavailable("Kafka at broker:9092 is unavailable")

    clinic.site.intake.produce = down
    response = clinic.client("ingest").post("/api/events", json=weight(40))
    assert (response.status_code, response.headers["Retry-After"]) == (503, "5")
    assert "broker" not in response.text


def test_a_broker_that_refuses_the_server_is_not_the_senders_fault(clinic, monkeypatch):
    refusing = Mock(send=Mock(side_effect=WeighpointError("Kafka at broker:9092 refuses")))
    monkeypatch.setattr(topic, "EventProducer", lambda _: refusing)
    clinic.site.intake.produce = topic.EventsTopic(None).send
    response = clinic.client("ingest").post("/api/events", json=weight(40))
    assert (response.status_code, "broker" in response.text) == (503, False)


@pytest.mark.parametrize("id", ["a/b", "a/actions", "007", "a b?c#d", "Zoë"])
def test_any_id_can_be_asked_for(clinic, id):
    clinic.add(*quiet(id))
    manager, url = clinic.client("manager"), f"/api/participants/{quote(id, safe='')}"
    assert manager.get(url).json()["participant_id"] == id
    assert manager.post(f"{url}/actions", json={"action": "acknowledge"}).status_code == 200


def test_the_worklist_is_paged_and_filtered(place):
    clinic = Clinic(place)
    clinic.add(*(e for n in range(5) for e in quiet(f"p{n}", ["a/b", "a", None][n % 3])))
    manager = clinic.client("manager")

    def listed(**query):
        response = manager.get("/api/worklist", params=query)
        return ids(response), response.json()["next_page"]

    assert listed(limit=3) == (["p0", "p1", "p2"], 2)
    assert listed(limit=3, page=2) == (["p3", "p4"], None)
    assert listed(coach="a")[0] == ["p1", "p4"]
    assert listed(coach="a/b", kind="silent")[0] == ["p0", "p3"]
    assert listed(coach="")[0] == ["p2"]
    assert listed(kind="regain")[0] == []
    assert lists.coaches(clinic.db) == ["", "a", "a/b"]


def test_search_ignores_case_and_accents(place):
    clinic = Clinic(place)
    clinic.add(event("enrolled", 40, who="a"), event("enrolled", 40, who="b"))
    clinic.add(event("enrolled", 40, who="z9", profile={"first_name": "Zoë", "last_name": "Test"}))
    manager = clinic.client("manager")

    def found(text):
        return ids(manager.get("/api/worklist", params={"q": text}))

    assert found("tes ZO") == found("9") == ["z9"]
    assert found("zoe") == found("z9") == ["z9"]
    assert found("%") == found("_") == found("\0") == []


def test_a_page_loads_only_the_people_on_it(clinic, monkeypatch):
    clinic.add(*(weigh(0, 90, who=f"p{n}") for n in range(1100)))
    manager, loaded, store = clinic.user("manager"), [], clinic.site.people.store
    load = store.load
    monkeypatch.setattr(store, "load", lambda keys, *more: loaded.extend(keys) or load(keys, *more))
    assert "1,100 people to contact" in manager.get("/?page=3").text
    assert len(loaded) == 25


def test_openapi_describes_the_api_and_no_page(clinic):
    schema = clinic.nobody().get("/openapi.json").json()
    assert {path for path in schema["paths"] if not path.startswith("/api/")} == {
        *("/healthz", "/readyz", "/metrics")
    }
    assert schema["paths"]["/api/events"]["post"]["security"] == [{"HTTPBearer": []}]
    assert {"Snooze", "Correct", "Ingested", "Detail"} <= set(schema["components"]["schemas"])
