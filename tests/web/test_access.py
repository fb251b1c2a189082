import csv
import io
import re

import pytest
from sqlalchemy import select

from streams.database import tables
from streams.errors import WeighpointError
from tests.web.support import PASSWORD, Clinic, quiet
from weighpoint.web.accounts import Accounts, Who
from weighpoint.web.pages import access_log
from weighpoint.web.throttle import Throttle


def signed_in(visitor):
    return visitor.get("/").status_code == 200


def test_the_first_link_works_once_and_a_restart_replaces_it(clinic):
    old, link = (f"/join/{clinic.accounts.first_invitation()}" for _ in range(2))
    visitor = clinic.nobody()
    assert "no manager yet" in visitor.get("/login").text
    assert visitor.get(old).status_code == 404
    assert "at least 12" in visitor.submit(link, name="m", password="short").text
    assert visitor.submit(link, name="m", password=PASSWORD).status_code == 303
    assert visitor.get("/team").status_code == 200
    assert clinic.nobody().submit(link, name="n", password=PASSWORD).status_code == 404
    assert clinic.accounts.first_invitation() is None


def test_an_invitation_cannot_take_over_a_name(clinic):
    clinic.user("manager", name="Lead")
    link = f"/join/{clinic.accounts.invite('coach', 'c1')}"
    assert "is taken" in clinic.nobody().submit(link, name=" lead", password=PASSWORD).text


def test_invitations_and_sessions_expire(place):
    now = 0
    accounts = Accounts(place.db, lambda: now)
    late = accounts.invite("manager", None)
    session = accounts.open_session(
        accounts.join(accounts.invite("coach", "c1"), "c", PASSWORD), 12
    )
    now = 11 * 3600
    accounts.forget_expired()
    assert accounts.signed_in(session).coach == "c1"
    now = 13 * 3600
    assert accounts.signed_in(session) is None
    now = 8 * 86_400
    with pytest.raises(WeighpointError, match="expired"):
        accounts.join(late, "m", PASSWORD)
    accounts.forget_expired()
    assert place.db.rows(select(tables.sessions)) == place.db.rows(select(tables.invitations)) == []


def test_a_copied_cookie_ends_with_its_session(clinic):
    coach, copy = clinic.user("coach", "c1"), clinic.nobody()
    copy.cookies.update(coach.cookies)
    assert signed_in(copy)
    coach.submit("/logout")
    assert not signed_in(copy)


def test_a_new_password_or_a_removal_ends_sessions(clinic):
    manager, coach, again = clinic.user("manager"), clinic.user("coach", "c1"), clinic.nobody()
    again.submit(f"/join/{clinic.accounts.invite_again('c1')}", password=PASSWORD + "2")
    assert (signed_in(coach), signed_in(again)) == (False, True)
    unused = clinic.accounts.invite_again("c1")
    manager.submit("/team", action="remove", name="c1")
    assert not signed_in(again)
    assert clinic.accounts.invitation(unused) is None
    assert manager.submit("/team", action="remove", name="Manager").status_code == 400


def test_removing_a_coach_ends_their_tokens_and_links_and_hands_their_people_over(place):
    clinic = Clinic(place)
    clinic.add(*quiet("p1"), *quiet("p2", "c2"))
    manager, _ = clinic.user("manager"), clinic.user("coach", "c1")
    tokens = [clinic.client("coach", coach) for coach in ("c1", "c2")]
    links = [clinic.accounts.invite("coach", coach) for coach in ("c1", "c2")]
    assert "Who takes their 1 person?" in manager.get("/team").text
    manager.submit("/team", action="remove", name="c1", heir="c2")
    assert [token.get("/api/worklist").status_code for token in tokens] == [401, 200]
    assert [bool(clinic.accounts.invitation(link)) for link in links] == [False, True]
    assert clinic.person().details.coach == "c2"


@pytest.mark.parametrize(
    ("change", "statuses"),
    [
        ({"action": "remove"}, [401, 401]),
        ({"action": "remove", "keep_feeds": "true"}, [401, 403]),
        ({"action": "role", "role": "coach", "coach": "c9"}, [401, 401]),
    ],
)
def test_what_a_manager_made_ends_with_their_access(clinic, change, statuses):
    staying, leaving = (clinic.user("manager", name=name) for name in ("stays", "goes"))

    def made(by, **form):
        return re.search(r'id="secret" value="(?:.*/)?(.+?)"', by.submit("/team", **form).text)[1]

    def status(token):
        headers = {"Authorization": f"Bearer {token}"}
        return clinic.nobody().get("/api/worklist", headers=headers).status_code

    tokens = [made(leaving, action="token", role=role, name=role) for role in ("manager", "ingest")]
    links = [made(leaving, action="invite", role="manager")]
    links.append(made(leaving, action="reset", name="stays"))
    others = made(staying, action="token", role="manager")
    assert "These tokens will stop working" in staying.get("/team").text
    staying.submit("/team", name="goes", **change)
    assert [*map(status, tokens), status(others)] == [*statuses, 200]
    assert not any(map(clinic.accounts.invitation, links))
    assert leaving.get("/team").status_code in (303, 403)


def test_a_coach_is_promoted_and_an_older_link_does_not_undo_it(clinic):
    manager, coach = clinic.user("manager"), clinic.user("coach", "c1")
    link = clinic.accounts.invite_again("c1")
    manager.submit("/team", action="role", name="c1", role="manager")
    assert coach.get("/team").status_code == 200
    assert clinic.accounts.join(link, "", PASSWORD).who.role == "manager"
    assert manager.submit("/team", action="role", name="manager", coach="c1").status_code == 400


def test_reloading_the_team_page_makes_no_second_link(clinic):
    manager, form = clinic.user("manager"), {"action": "invite", "coach": "c1"}
    assert [manager.submit("/team", **form, shown=n).status_code for n in "aab"] == [200, 303, 200]
    assert len(clinic.accounts.invitations.all()) == 2


def test_a_new_password_clears_the_lock_out(clinic):
    clinic.site.by_name = Throttle(1, lambda: 0)
    clinic.user("coach", "c1")
    for status in (401, 429):
        assert clinic.nobody().submit("/login", name="c1", password="no").status_code == status
    clinic.nobody().submit(f"/join/{clinic.accounts.invite_again('c1')}", password=PASSWORD)
    assert clinic.nobody().submit("/login", name="c1", password=PASSWORD).status_code == 303


def test_another_spelling_of_a_coach_hides_nobody_from_them(clinic):
    clinic.add(*quiet("p1"), *quiet("p2", "Tom Baker"))
    manager = clinic.user("manager")
    manager.submit("/participant?id=p1", action="reassign", new_coach="tom  baker")
    manager.submit("/enrol", participant_id="p3", new_coach="TOM BAKER")
    manager.submit("/team", action="invite", coach="tom baker")
    assert {clinic.person(id).details.coach for id in ("p1", "p3")} == {"Tom Baker"}
    assert clinic.accounts.coaches() == {"Tom Baker"}


def test_secrets_are_stored_as_hashes_and_tokens_can_be_revoked(clinic):
    manager, client = clinic.user("manager"), clinic.client("manager")
    secrets = [PASSWORD, client.headers["Authorization"][7:], clinic.accounts.invite("coach", "c")]
    stored = repr([clinic.db.rows(select(table)) for table in tables.metadata.tables.values()])
    assert "$argon2id$" in stored
    assert not any(secret in stored for secret in secrets)
    (token,) = clinic.accounts.tokens.all().values()
    manager.submit("/team", action="revoke", name=token.who.name)
    assert client.get("/api/worklist").status_code == 401


def test_repeated_failures_wait_even_with_the_right_password(clinic):
    now = 0
    clinic.site.by_name = Throttle(5, lambda: now)
    clinic.user("coach", "c1")

    def attempt(password):
        return clinic.nobody().submit("/login", name="C1", password=password)

    assert [attempt("wrong").status_code for _ in range(6)] == [401] * 5 + [429]
    assert attempt(PASSWORD).headers["Retry-After"] == "5"
    now = 5
    assert attempt("wrong").status_code == 401
    assert attempt(PASSWORD).headers["Retry-After"] == "10"
    now = 15
    assert attempt(PASSWORD).status_code == 303


@pytest.mark.parametrize(
    ("wanted", "then"),
    [
        ("/participant?id=p1",) * 2,
        ("//a.example", "/"),
        ("/\\a.example", "/"),
        ("/\t/a.example", "/"),
    ],
)
def test_signing_in_leads_only_to_this_site(clinic, wanted, then):
    clinic.user("coach", "c1")
    response = clinic.nobody().submit("/login", name="c1", password=PASSWORD, next=wanted)
    assert response.headers["location"] == then


def test_the_log_says_who_viewed_and_changed_whom(place):
    clinic = Clinic(place)
    clinic.add(*quiet(who="=1+1"))
    coach, manager = clinic.user("coach", "c1"), clinic.user("manager")
    for _ in range(3):
        coach.get("/")
    coach.get("/participant", params={"id": "=1+1"})
    coach.submit("/participant?id=%3D1%2B1", action="pause")
    rows = list(csv.reader(io.StringIO(manager.get("/audit.csv").text)))
    assert [(who, did) for _, who, did, whom in rows if whom == "'=1+1"] == [
        ("c1", "pause"),
        ("c1", "viewed"),
        ("c1", "saw in a list"),
    ]


def test_the_downloaded_log_has_each_entry_once_though_more_are_added_meanwhile(place, monkeypatch):
    clinic = Clinic(place)
    manager, log, someone = clinic.user("manager"), clinic.site.audit, Who("ann", "manager")
    log.note(someone, "viewed", ids := [f"p{number}" for number in range(7)])
    rows = clinic.db.rows

    def read_while_others_work(query, **values):
        found = rows(query, **values)
        if found and "did" in query.selected_columns:
            log.note(someone, "edit", ["p0"])
        return found

    monkeypatch.setattr(access_log, "_AT_ONCE", 3)
    monkeypatch.setattr(clinic.db, "rows", read_while_others_work)
    lines = csv.reader(io.StringIO(manager.get("/audit.csv").text))
    assert sorted(whom for _, _, did, whom in lines if did == "viewed") == ids


def test_pages_are_neither_cached_nor_framed_and_https_gets_a_secure_cookie(clinic):
    clinic.site.url = "https://coach.example.org"
    headers = clinic.nobody().get("/login").headers
    assert headers["cache-control"] == "no-store"
    assert "frame-ancestors 'none'" in headers["content-security-policy"]
    assert headers["set-cookie"].endswith("httponly; samesite=lax; secure")


def test_the_demo_signs_itself_in_and_takes_no_data(clinic):
    clinic.site.demo, visitor = True, clinic.nobody()
    assert signed_in(visitor)
    visitor.get = lambda _: visitor.request("GET", "/upload")
    assert visitor.submit("/upload", files={"file": ("w.csv", b"x")}).status_code == 403
    assert visitor.submit("/team", action="token", role="ingest").status_code == 403
    assert visitor.post("/api/events", json={}).status_code == 401
