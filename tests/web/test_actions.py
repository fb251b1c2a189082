"""What a coach does, and what follows from it. It is day 40."""

import pytest
from msgspec.structs import replace

from tests.support import daily, event, losing, on, story, weigh
from tests.web.support import Clinic, ids, quiet, too_fast


@pytest.fixture
def coach(clinic):
    client = clinic.client("coach", "c1")

    def do(action, who="p1", status=200, **fields):
        response = client.post(
            f"/api/participants/{who}/actions", json={"action": action, **fields}
        )
        assert response.status_code == status, response.text
        return response.json()

    client.do = do
    client.listed = lambda **query: ids(client.get("/api/worklist", params=query))
    client.detail = lambda: client.get("/api/participants/p1").json()
    return client


def test_safety_leads_and_then_those_who_can_be_won_back(on_sqlite):
    clinic = Clinic(on_sqlite, day=430)
    for away in (400, 60, 8):
        clinic.add(event("enrolled", 400 - away, who=f"away-{away}"))
        clinic.add(*losing(31, start=400 - away, who=f"away-{away}"))
    clinic.add(*daily([120 - 0.3 * day for day in range(31)], start=400, who="fast"))
    assert ids(clinic.client("manager").get("/api/worklist")) == ["fast", "away-8", "away-60"]


def test_a_snoozed_alert_is_back_on_its_day(clinic, coach):
    clinic.add(*quiet())
    assert coach.do("snooze", days=7)["hidden_alerts"][0]["snoozed_until"] == str(on(47))
    clinic.go_to(46)
    assert (coach.listed(), coach.listed(kind="snoozed")) == ([], ["p1"])
    clinic.go_to(47, hour=0.1)
    assert (coach.listed(), coach.listed(kind="snoozed")) == (["p1"], [])


def test_a_snooze_hides_no_other_concern(clinic, coach):
    clinic.add(*too_fast())
    coach.do("snooze", days=30)
    clinic.go_to(49)
    assert [alert["kind"] for alert in coach.detail()["alerts"]] == ["silent"]


def test_a_contact_snoozes_a_safety_alert_only_when_it_is_the_only_one(clinic, coach):
    clinic.add(*too_fast())
    clinic.go_to(49)
    for showing in (["rapid_loss"], []):
        row = coach.do("contact", method="phone", outcome="reached", days=7)
        assert [alert["kind"] for alert in row["alerts"]] == showing


def test_a_closed_alert_stays_closed_until_a_relapse(clinic, coach):
    clinic.add(*quiet())
    coach.do("close", reason="Travelling")
    for day in (41, 50, 60):
        clinic.go_to(day)
        assert coach.listed() == []
    clinic.add(weigh(60, 95))
    clinic.go_to(70)
    assert coach.listed() == ["p1"]
    assert story(clinic.person(), "silent") == [("silent", 40, 60), ("silent", 70, None)]


def test_reopening_undoes_a_close(clinic, coach):
    clinic.add(*quiet())
    coach.do("close", reason="By mistake")
    coach.do("snooze", days=7, status=400)
    assert coach.do("reopen")["alerts"][0]["handling"] == "acknowledged"
    assert coach.listed() == ["p1"]


def test_someone_just_called_makes_way_for_a_few_days(clinic, coach):
    clinic.add(*quiet("p1"), *quiet("p2"))
    for _ in range(2):
        coach.do("contact", method="phone", outcome="no_answer", request_id="once")
    assert len(clinic.person().actions) == 1
    assert coach.listed() == ["p2", "p1"]
    clinic.go_to(43)
    assert coach.listed() == ["p1", "p2"]


def test_a_form_answers_only_the_concerns_that_it_showed(clinic):
    clinic.add(*too_fast())
    (seen,) = clinic.person().open_alerts
    clinic.go_to(49)
    user = clinic.user("coach", "c1")
    user.submit("/participant?id=p1", action="close", alert_ids=seen.id, reason="A", remark="b")
    assert [alert.kind for alert in clinic.person().pending_alerts] == ["silent"]
    assert clinic.person().actions[0].note == "A: b"


def test_a_correction_can_be_corrected_back(clinic, coach):
    clinic.add(*quiet(last_day=40))
    for weight in (95.0, 96.0):  # 96 is what the scale sent
        coach.do("correct", target=coach.detail()["readings"][-1]["key"], weight=weight, unit="kg")
        assert (coach.detail()["last_kg"], coach.detail()["weigh_ins"]) == (weight, 41)


def test_a_refused_correction_keeps_the_reading(clinic, coach):
    clinic.add(*quiet())
    before = coach.detail()["readings"]
    refusal = coach.do("correct", target=before[-1]["key"], weight=9.6, unit="kg", status=400)
    assert "outside 30-400 kg" in refusal["detail"]
    assert coach.detail()["readings"] == before


def test_rejecting_one_reading_spares_others_with_its_id(clinic, coach):
    clinic.add(event("enrolled", 0, coach="c1"), *daily([90, 89, 88], event_id="same"))
    coach.do("reject", target=coach.detail()["readings"][1]["key"])
    assert [reading["kg"] for reading in coach.detail()["readings"]] == [90, 88]


@pytest.mark.parametrize(("action", "last_kg"), [("accept", 85), ("reject", 96.1)])
def test_a_held_reading_is_accepted_or_rejected(clinic, coach, action, last_kg):
    clinic.add(*quiet(last_day=39), weigh(40, 85))
    assert coach.listed(kind="to_confirm") == coach.listed() == ["p1"]
    after = coach.do(action, target=coach.detail()["readings"][-1]["key"])
    assert (after["to_confirm"], after["last_kg"]) == (0, last_kg)


def test_attendance_can_be_changed_to_missed_and_back(clinic, coach):
    clinic.add(*quiet())
    for status in ("attended", "missed", "attended"):
        body = {"action": "attendance", "status": status, "on": str(on(39))}
        coach.post("/api/participants/p1/actions", json=body)
        assert [each["status"] for each in coach.detail()["appointments"]] == [status]


def test_pause_resume_exit_and_undo(clinic, coach):
    clinic.add(*quiet())
    for action, status in (("pause", "paused"), ("resume", "active"), ("exit", "exited")):
        clinic.now += 1
        assert coach.do(action)["status"] == status
    assert coach.do("reject", target=coach.detail()["exit_key"])["status"] == "active"


def test_a_weight_sent_twice_is_entered_once(clinic, coach):
    clinic.add(*quiet())
    for _ in range(2):
        clinic.now += 1
        coach.do("weigh", weight=211.6, unit="lb", request_id="once")
    assert coach.detail()["weigh_ins"] == 32
    assert coach.listed() == []


def test_typing_a_days_weight_again_replaces_it(clinic, coach):
    clinic.add(*quiet())
    for weight in (95.1, 96.1):
        assert coach.do("weigh", weight=weight, unit="kg")["last_kg"] == weight


def test_reassigning_moves_the_alert_and_the_access(clinic, coach):
    clinic.add(*too_fast(), *quiet("p2", "c2"))
    assert "no coach" in coach.do("reassign", coach="c22", status=400)["detail"]
    assert coach.do("reassign", coach="c2") is None
    assert coach.get("/api/participants/p1").status_code == 404
    assert ids(clinic.client("coach", "c2").get("/api/worklist")) == ["p1", "p2"]
    assert story(clinic.person()) == [("rapid_loss", 40, None)]


@pytest.mark.parametrize("time", [f"{on(40)}T23:59:59", str(on(41))])
def test_an_enrolment_stamped_ahead_does_not_undo_a_handover(clinic, coach, time):
    clinic.add(*quiet(), replace(event("enrolled", 40, coach="c1"), time=time), *quiet("p2", "c2"))
    assert coach.do("reassign", coach="c2") is None
    clinic.go_to(42)
    assert clinic.person().summary.coach == "c2"


def test_reassigning_restarts_no_clock_and_no_episode(clinic):
    clinic.add(*losing(31), *quiet("left"), event("exited", 35, who="left"))
    manager, body = clinic.client("manager"), {"action": "reassign", "coach": "c2"}
    assert manager.post("/api/participants/p1/actions", json=body).json()["coach"] == "c2"
    assert story(clinic.person(), "silent") == [("silent", 40, None)]
    assert manager.post("/api/participants/left/actions", json=body).json()["coach"] == "c2"
    assert (clinic.person("left").summary.status, clinic.person("left").summary.weigh_ins) == (
        "exited",
        31,
    )


def test_an_action_creates_nobody(clinic):
    body = {"action": "contact", "method": "phone", "outcome": "reached"}
    response = clinic.client("manager").post("/api/participants/typo/actions", json=body)
    assert (response.status_code, clinic.person("typo")) == (404, None)


def test_medication_is_recorded_retyped_and_removed(clinic, coach):
    clinic.add(event("enrolled", 0, coach="c1"), *losing(41))
    supply = {"status": "dispensed", "on": str(on(1)), "drug": "semaglutide", "days_supply": 28}

    def record(**fields):
        body = {"action": "medication"} | fields
        return coach.post("/api/participants/p1/actions", json=body).json()

    for dose in (5, 0.5):
        record(**supply, dose_mg=dose)
    clinic.go_to(40, hour=14)
    assert [alert["kind"] for alert in coach.detail()["alerts"]] == ["refill_overdue"]
    assert "has not come yet" in record(status="stopped", on=str(on(41)))["detail"]
    assert record(status="stopped")["alerts"] == []
    dispensed, stopped = coach.detail()["medication"]
    assert (dispensed["dose_mg"], stopped["on"]) == (0.5, str(on(40)))
    coach.do("reject", target=stopped["key"])
    assert coach.detail()["medication"] == [dispensed]
