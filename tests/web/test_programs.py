"""Several programs, and the hold-out, as managers and coaches see them. It is day 40."""

import re

import pytest

from streams.database import settings as stored
from streams.monitor.alerts import KINDS
from tests.support import daily, event, losing, on, weigh
from tests.web.support import Clinic, ids, quiet, text, too_fast

EVERY_ALERT = {"on": list(KINDS)}


def save(manager, name="Shots", **fields):
    return manager.submit(f"/programs/edit?name={name}", **EVERY_ALERT | fields)


@pytest.fixture
def manager(clinic):
    manager = clinic.user("manager")
    manager.submit("/programs", name="Shots", preset="clinic")
    return manager


def test_a_program_is_made_edited_and_removed(clinic, manager):
    assert "already" in text(manager.submit("/programs", name="shots ", preset="online"))
    closed = "2027-12-20 to 2027-12-22\r\n2027-12-31"
    save(manager, unit="lb", typed_in="lb", goal_percent=7, regain_kg=2, closures=closed)
    rules = clinic.site.programs.of("shots")
    assert (rules.program, rules.goal_percent, len(rules.closures)) == ("clinic", 7, 4)
    assert rules.regain_kg == pytest.approx(0.907, abs=0.001)
    form = manager.get("/programs/edit?name=Shots").text
    assert 'name="regain_kg" value="2"' in form
    assert closed.replace("\r", "") in form

    save(manager, preset="glp1")
    assert clinic.site.programs.of("shots").off == ("slow_start",)
    assert clinic.site.programs.of("shots").goal_percent == 10
    save(manager, remove="true")
    assert clinic.site.program_names() == ["online"]


@pytest.mark.parametrize(
    ("slip", "said"),
    [
        ({"goal_percent": 500}, "“Goal for weight lost” must be between 1 and 50."),
        ({"length_days": 90.5}, "“Length” must be a whole number."),
        ({"closures": "24/12/2027"}, "“24/12/2027” is not a day such as"),
        ({"on": ["silent"]}, "Nobody will be told about rapid loss, which is a safety alert."),
        ({"holdout_percent": 10}, "may need ethical approval"),
    ],
)
def test_a_slip_or_a_grave_step_is_explained_and_not_saved(clinic, manager, slip, said):
    assert said in text(save(manager, **slip))
    assert stored.program_values(clinic.db, "Shots") == {"preset": "clinic"}


def test_what_the_file_states_cannot_be_changed_on_the_page(clinic):
    values = {"programs.dpp.preset": "group", "programs.dpp.goal_percent": 7}
    stored.store(clinic.db, stored.Stated(values, dict.fromkeys(values, "weighpoint.toml")))
    clinic.engine.people.situation()
    manager = clinic.user("manager")
    assert re.search(
        r'name="goal_percent"[^>]+disabled', manager.get("/programs/edit?name=dpp").text
    )
    save(manager, "dpp", preset="online", goal_percent=3, silent_days=9)
    rules = clinic.site.programs.of("dpp")
    assert (rules.program, rules.goal_percent, rules.silent_days) == ("group", 7, 9)
    assert save(manager, "dpp", remove="true").status_code == 400


def test_each_persons_numbers_follow_their_program(clinic, manager):
    save(manager, unit="lb", goal_percent=8)
    clinic.add(*too_fast("a"), *too_fast("b"))
    manager.submit("/participant?id=b", action="move", program="shots")
    listed = text(manager.get("/"))
    assert ("108.0 kg" in listed, "238.1 lb" in listed, "lb a week" in listed) == (True,) * 3
    theirs = text(manager.get("/participant?id=b"))
    assert ("kg" in theirs, "8% goal" in theirs, "Moved to Shots" in theirs) == (False, True, True)
    manager.submit("/participant?id=b", action="edit", height=70, unit="lb")
    assert "height is missing" not in manager.get("/participant?id=b").text
    assert 'name="height" value="70"' in manager.get("/participant?id=b").text


def test_lists_are_filtered_by_program(place):
    clinic = Clinic(place)
    clinic.add(*quiet("a"), *quiet("b", program="glp1", last_day=20))
    manager, client = clinic.user("manager"), clinic.client("manager")
    manager.submit("/enrol", participant_id="c", program="GLP-1")
    assert ids(client.get("/api/participants?program=GLP-1")) == ["b", "c"]
    assert ids(client.get("/api/worklist?program=online")) == ["a"]
    assert client.get("/api/participants?program=nope").status_code == 400
    assert "1 person to contact" in manager.get("/?program=glp1").text
    manager.submit("/participants?program=glp1", all=2, program="online")
    assert ids(client.get("/api/participants?program=online")) == ["a", "b", "c"]
    move = {"action": "move", "program": "glp1"}
    coach = clinic.client("coach", "c1")
    assert coach.post("/api/participants/a/actions", json=move).status_code == 400


def test_a_move_neither_ends_an_episode_nor_brings_back_one_that_has_ended(clinic, manager):
    save(manager, length_days=30)
    clinic.add(event("enrolled", 0), *losing(41))
    client = clinic.client("manager")

    def move(program, **fields):
        manager.submit("/participant?id=p1", action="move", program=program, **fields)
        clinic.now += 1
        found = client.get("/api/participants/p1").json()
        return found["program"], found["status"], found["ends_on"]

    assert move("Shots") == ("Shots", "active", str(on(70)))
    assert move("online") == ("online", "active", None)
    move("Shots")
    clinic.add(*losing(30, start=41))
    clinic.go_to(72)
    assert move("online") == ("online", "completed", str(on(70)))


def test_the_history_marks_an_alert_that_rested_on_a_corrected_reading(clinic):
    clinic.add(event("enrolled", 18, coach="c1"), weigh(18, 100), weigh(40, 91))
    coach, client = clinic.user("coach", "c1"), clinic.client("manager")
    assert "Rapid loss" in coach.get("/participant?id=p1").text
    assert "later corrected" not in coach.get("/participant?id=p1").text
    typo = client.get("/api/participants/p1").json()["readings"][-1]["key"]
    coach.submit("/participant?id=p1", action="correct", target=typo, weight=97, unit="kg")
    assert "later corrected" in coach.get("/participant?id=p1").text


def test_nothing_that_a_coach_reads_tells_of_the_hold_out(place):
    clinic = Clinic(place)
    save(clinic.user("manager"), "online", holdout_percent=50, anyway="true")
    everyone = [f"p{n}" for n in range(40)]  # so that both arms have people
    clinic.add(*(event("enrolled", 0, who=id, coach="c1") for id in everyone))
    arms = {each.held_out: each.id for each in clinic.engine.people.some(everyone)}
    clinic.add(*(each for id in arms.values() for each in daily([100] * 30, who=id)))
    coach, client = clinic.user("coach", "c1"), clinic.client("coach", "c1")
    held, contacted = (client.get(f"/api/participants/{arms[arm]}") for arm in (True, False))
    assert ("silent" in held.text, "silent" in contacted.text) == (False, True)
    assert arms[True] not in ids(client.get("/api/worklist?kind=silent"))
    page = text(coach.get(f"/participant?id={arms[True]}"))
    assert not re.search("quiet|risk|hold-?out|held out|make-up", page, re.IGNORECASE)
    assert "starter risk" not in coach.get("/").text

    # Once both are back, and listed for the same slow start, their records look alike.
    clinic.add(*(weigh(day, 100, who=id) for id in arms.values() for day in range(30, 41)))
    clinic.go_to(48)
    clinic.add(*(weigh(day, 100, who=id) for id in arms.values() for day in range(41, 49)))
    held, contacted = (client.get(f"/api/participants/{arms[arm]}").json() for arm in (True, False))
    assert held["priority"] is not None
    for field in ("priority", "dropout_risk", "scores", "starter"):
        assert (field, held[field]) == (field, contacted[field])


def test_a_limit_on_a_measurement_is_typed_in_words(clinic, manager):
    assert "is not a limit" in text(save(manager, limits="systolic bp over 1,600"))
    typed = "Systolic BP above 160\nSystolic BP below 90.5"
    save(manager, limits=typed)
    assert typed in manager.get("/programs/edit?name=Shots").text
    measured = event("measurement", 40, kind="systolic_bp", value=172)
    clinic.add(event("enrolled", 40, program="Shots"), measured)
    assert "Systolic bp was 172 on 15 Feb 2025, above the limit of 160." in text(manager.get("/"))
