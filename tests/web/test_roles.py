"""Every route, for every kind of caller."""

import pytest

from tests.support import on, record
from tests.web.support import PASSWORD, csrf_in, quiet

CALLERS = (
    *("nobody", "wrong token", "ingest token", "coach token", "other token", "manager token"),
    *("coach", "other", "manager"),
)
SIGN_IN = "to /login"


def api(ingest, coach, other, manager):
    return (401, 401, ingest, coach, other, manager, 401, 401, 401)


def pages(coach, other, manager):
    return (*[SIGN_IN] * 6, coach, other, manager)


def anyone(status):
    return (status,) * len(CALLERS)


SHEET = f"/attendance?group=g&on={on(40)}"
CONTACT = {"action": "contact", "method": "phone", "outcome": "reached"}
# A route, a request to it, and what each of CALLERS gets. p1 is the coach's, and not the other's.
EXPECTED = {
    "GET /healthz": (None, None, anyone(200)),
    "GET /readyz": (None, None, anyone(200)),
    "GET /metrics": (None, None, anyone(200)),
    "GET /openapi.json": (None, None, anyone(200)),
    "GET /static": ("/static/page.css", None, anyone(200)),
    "POST /api/events": (None, record("resumed", 1), api(200, 403, 403, 200)),
    "GET /api/worklist": (None, None, api(403, 200, 200, 200)),
    "GET /api/participants": (None, None, api(403, 200, 200, 200)),
    "GET /api/participants/{id:path}": ("/api/participants/p1", None, api(403, 200, 404, 200)),
    "POST /api/participants/{id:path}/actions": (
        *("/api/participants/p1/actions", CONTACT),
        api(403, 200, 404, 200),
    ),
    "GET /login": (None, None, anyone(200)),
    "POST /login": (None, {"name": "c1", "password": PASSWORD}, anyone(303)),
    "POST /logout": (None, {}, anyone(SIGN_IN)),
    "GET /join/{secret}": ("/join/guess", None, anyone(404)),
    "POST /join/{secret}": ("/join/guess", {"name": "x", "password": PASSWORD}, anyone(404)),
    "GET /": (None, None, pages(200, 200, 200)),
    "GET /participants": (None, None, pages(200, 200, 200)),
    "POST /participants": (None, {"id": "p1", "coach": "c2"}, pages(403, 403, 303)),
    "GET /participant": ("/participant?id=p1", None, pages(200, 404, 200)),
    "POST /participant": ("/participant?id=p1", CONTACT, pages(303, 404, 303)),
    "GET /attendance": (SHEET, None, pages(200, 200, 200)),
    "POST /attendance": (SHEET, {"id": "p1", "status-0": "missed"}, pages(303, 404, 303)),
    "GET /class": ("/class?group=g", None, pages(200, 404, 200)),
    "POST /class": ("/class?group=g", {"action": "history"}, pages(303, 404, 303)),
    "GET /program": (None, None, pages(403, 403, 200)),
    "GET /program/report": (None, None, pages(403, 403, 200)),
    "GET /program/reports": (None, None, pages(403, 403, 200)),
    "GET /program/report.zip": (None, None, pages(403, 403, 200)),
    "GET /program/settings": (None, None, pages(403, 403, 200)),
    "POST /program/settings": (None, {"name": "Ours"}, pages(403, 403, 303)),
    "GET /programs": (None, None, pages(403, 403, 200)),
    "POST /programs": (None, {"name": "New", "preset": "group"}, pages(403, 403, 303)),
    "GET /programs/edit": ("/programs/edit?name=online", None, pages(403, 403, 200)),
    "POST /programs/edit": ("/programs/edit?name=online", {"anyway": 1}, pages(403, 403, 303)),
    "GET /merge": ("/merge?id=p1", None, pages(403, 403, 200)),
    "POST /merge": (None, {}, pages(403, 403, 400)),
    "GET /models": (None, None, pages(403, 403, 200)),
    "POST /models": (None, {"action": "adopt", "id": "none"}, pages(403, 403, 400)),
    "GET /enrol": (None, None, pages(403, 403, 200)),
    "POST /enrol": (None, {"participant_id": "p2"}, pages(403, 403, 303)),
    "GET /upload": (None, None, pages(403, 403, 200)),
    "POST /upload": (None, {}, pages(403, 403, 400)),
    "POST /upload/undo": (None, {}, pages(403, 403, 400)),
    "GET /team": (None, None, pages(403, 403, 200)),
    "POST /team": (None, {"action": "invite", "role": "manager"}, pages(403, 403, 200)),
    "GET /audit": (None, None, pages(403, 403, 200)),
    "GET /audit.csv": (None, None, pages(403, 403, 200)),
}


@pytest.fixture
def callers(clinic):
    clinic.add(*quiet(group="g", profile={"name": "Named Person"}))
    wrong = clinic.nobody()
    wrong.headers["Authorization"] = "Bearer wp_wrong"
    roles = [("coach", "c1"), ("coach", "c2"), ("manager", None)]
    tokens = [clinic.client(*role) for role in [("ingest", None), *roles]]
    return [clinic.nobody(), wrong, *tokens, *(clinic.user(*role) for role in roles)]


def routes_of(router):
    for route in router.routes:
        if inner := getattr(route, "original_router", None):
            yield from routes_of(inner)
        else:
            methods = getattr(route, "methods", {"GET"}) - {"HEAD"}
            yield from (f"{method} {route.path}" for method in methods)


def test_no_route_is_left_out(clinic):
    assert set(routes_of(clinic.app())) == set(EXPECTED)


@pytest.mark.parametrize("route", EXPECTED)
def test_each_caller_gets_their_due(callers, route):
    (method, path), (url, body, expected) = route.split(), EXPECTED[route]
    got = {}
    for name, caller in zip(CALLERS, callers, strict=True):
        if method == "GET":
            response = caller.get(url or path)
        elif path.startswith("/api/"):
            response = caller.post(url or path, json=body)
        else:
            response = caller.submit(url or path, **body)
        to_sign_in = response.headers.get("location", "").startswith("/login")
        got[name] = SIGN_IN if to_sign_in else response.status_code
        if not name.startswith(("coach", "manager")):
            assert "Named Person" not in response.text
            assert "p1" not in response.text or path == "/openapi.json"  # its example
    assert got == dict(zip(CALLERS, expected, strict=True))


def test_a_form_needs_its_own_sessions_token(callers):
    manager, foreign = callers[-1], csrf_in(callers[-2].get("/").text)
    for route, (url, body, _) in EXPECTED.items():
        if route.startswith("POST") and "/api/" not in route:
            for token in ({}, {"csrf_token": foreign}):
                response = manager.post(url or route.split()[1], data=body | token)
                assert (route, response.status_code) == (route, 403)


@pytest.mark.parametrize(
    "query", ["coach=c1", "coach=*", "q=p1", "q=named", "kind=silent&coach=c1"]
)
def test_no_filter_shows_a_coach_anothers_people(callers, query):
    caller = dict(zip(CALLERS, callers, strict=True))
    for name, sees in (("coach", True), ("other", False)):
        for response in (
            caller[name].get(f"/?{query}"),
            caller[name].get(f"/?{query}", headers={"X-Live": "1"}),
            caller[name].get(f"/participants?{query}"),
            caller[f"{name} token"].get(f"/api/worklist?{query}"),
            caller[f"{name} token"].get(f"/api/participants?{query}"),
        ):
            assert ("Named Person" in response.text) == sees
