"""The Models page, and a person's risk over time."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from msgspec.structs import replace
from playwright.sync_api import expect

from streams.database import export, jobs
from streams.database import models as stored
from streams.engine.replay import Replay
from streams.events.times import to_date, to_day
from streams.models.findings import Comparison
from streams.models.folder import starter
from streams.models.model import Model
from streams.monitor.programs import Only
from streams.monitor.rules import rules_for
from tests.support import days_ago, event, losing, on, starters
from tests.trainers.support import a_program
from tests.web.office import PHONE, press
from tests.web.support import Clinic, quiet, text
from trainers.datasets import Untrainable
from weighpoint import model_jobs
from weighpoint.web import risk
from weighpoint.web.pages import models as models_page


def offer(clinic, version):
    card = starter("engagement").card
    card = replace(card, sha256=version * 64, data=replace(card.data, kind="real"))
    model = Model(starter("engagement").onnx, card)
    stored.offer(clinic.db, model, Comparison("", 0), clinic.now, "lead")
    return stored.id_of(model)


def in_use(engine):
    return engine.people.situation().config.models.cards["engagement"].version


@pytest.mark.parametrize("place", ["sqlite"], indirect=True)
def test_from_an_empty_installation_to_an_adopted_model(office):
    page, first_day = office.manager, days_ago(139)
    rows = [
        f"{each['participant_id']},{each['time']},{each['weight']}"
        for each in a_program(first_day=first_day)
        if each["type"] == "weigh_in"
    ]
    page.goto(f"{office.url}/upload")
    history = "\n".join(["participant_id,date,weight_kg", *rows]).encode()
    file = {"name": "history.csv", "mimeType": "text/csv", "buffer": history}
    page.locator("[type=file]").set_input_files(file)
    press(page, "Preview")
    press(page, "Import")
    expect(page.get_by_role("status")).to_contain_text("added")

    page.get_by_role("link", name="Models").click()
    current, waiting = page.locator("#engagement"), page.locator(".waiting")
    expect(current).to_contain_text("Passes It alerts.", timeout=300_000)
    press(page, "Train a new model")
    expect(page.get_by_role("progressbar")).to_be_visible()
    expect(waiting).to_contain_text("times in 100, against", timeout=300_000)
    expect(page.get_by_role("progressbar")).to_be_hidden(timeout=300_000)
    expect(waiting).to_contain_text("Checked ")
    page.set_viewport_size(PHONE)
    found = Axe().run(page).response["violations"]
    assert [each["id"] for each in found if each["impact"] in ("serious", "critical")] == []
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]

    version, before = waiting.locator("code").inner_text(), in_use(office.place.engine)
    press(page, "Run it in the shadow")
    expect(waiting).to_contain_text("In the shadow:")
    assert in_use(office.place.engine) == before
    press(page, "Adopt")
    expect(current).to_contain_text("Trained on 90 real people")
    assert in_use(office.place.engine) == version != before
    page.goto(f"{office.url}/participant?id=0-0")
    expect(page.locator("#risk-over-time")).to_contain_text(version)


def test_adopting_and_rolling_back_reach_every_worker(place):
    clinic, worker = Clinic(place), place.open()
    clinic.add(*quiet())
    manager, api, original = clinic.user("manager"), clinic.client("manager"), in_use(worker)

    def do(action, id):
        status = manager.submit("/models", action=action, id=id).status_code
        clinic.go_to()
        return status, in_use(worker)

    def versions():
        (person,) = api.get("/api/participants").json()["participants"]
        alerts = [a["facts"]["version"] for a in person["alerts"] if a["kind"] == "dropout_risk"]
        return person["scores"][0]["version"], alerts

    first = offer(clinic, "a")
    assert do("roll_back", first) == (400, original)
    assert do("adopt", first) == (303, "a" * 12)
    assert versions() == ("a" * 12, ["a" * 12])
    assert do("discard", first) == (400, "a" * 12)
    second = offer(clinic, "b")
    assert do("adopt", second) == (303, "b" * 12)
    assert do("roll_back", first) == (400, "b" * 12)
    assert [do("roll_back", second), do("roll_back", second)] == [(303, "a" * 12), (400, "a" * 12)]
    assert do("roll_back", first) == (303, original)
    assert versions() == (original, [])
    assert do("adopt", second) == (303, "b" * 12)
    assert "rolled back model aaaaaaaaaaaa" in text(manager.get("/audit"))


def test_an_adopted_model_moves_with_an_export(clinic, tmp_path):
    clinic.user("manager").submit("/models", action="adopt", id=offer(clinic, "a"))
    elsewhere = clinic.place.open(store=str(tmp_path / "other.db"))
    list(export.restore(elsewhere.db, export.parts(clinic.db), "moved"))
    assert in_use(elsewhere) == "a" * 12


def test_training_says_why_it_cannot(clinic, monkeypatch):
    manager = clinic.user("manager")
    assert clinic.user("coach", "c1").submit("/models", action="train").status_code == 403
    clinic.add(*quiet())
    for _ in range(2):
        manager.submit("/models", action="train")
    assert model_jobs.claim_if_due(clinic.engine, "training")
    with pytest.raises(Untrainable):
        model_jobs.run(clinic.engine, clinic.site.settings, "training")
    assert not jobs.read(clinic.db, "training").is_wanted
    assert "gave no model It needs at least 20 people" in text(manager.get("/models"))
    assert stored.trained(clinic.db) == []

    monkeypatch.setattr(models_page, "find_spec", lambda _: None)
    assert "Training needs" in text(manager.get("/models"))
    assert manager.submit("/models", action="train").status_code == 400


def test_each_days_risk_is_what_the_monitor_would_have_said_that_night(clinic, monkeypatch):
    events = [*losing(12), event("paused", 12, until=on(19)), *losing(8, 22)]
    events += [
        event("activity", day, kind="meal", clock=f"T1{meal}:00Z")
        for day in range(-260, -5, 3)
        for meal in range(3)
    ]
    clinic.add(*events)
    course = risk.course(clinic.person(), clinic.site.people.situation())
    replay = Replay(events, Only(rules_for()), starters(), to_day(on(39)))
    nightly = {to_date(day): judged.risks[0].probability[0] for day, _, judged in replay.play()}
    *past, today = (point for stretch in course.stretches for point in stretch)
    assert dict(past) == {
        day: each for day, each in nightly.items() if each == each and day >= on(-50)
    }
    assert (len(course.stretches), today) == (2, (on(40), clinic.person().scores["engagement"]))

    monkeypatch.setattr(risk, "_READINGS_A_STRIDE", 5)
    fewer = risk.course(clinic.person(), clinic.site.people.situation()).stretches
    assert (len(fewer), fewer[0][0][0], fewer[0][1][0]) == (2, on(-50), on(-45))
    assert {*fewer[0], *fewer[1]} <= {*past, today}
