from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest
from sqlalchemy import delete, select
from standardwebhooks import Webhook, WebhookVerificationError

from scripts.servers import free_port
from streams.database import tables
from streams.database.erasure import erase
from streams.delivery.health import health_of
from streams.errors import WeighpointError
from tests.delivery.conftest import SECRET
from tests.delivery.support import Sender
from tests.support import event, weigh
from tests.web.support import quiet, too_fast
from weighpoint.settings import load_settings


@pytest.fixture
def sender(place, receiver):
    return Sender(place, notify={"ehr": receiver.settings})


def told(receiver):
    return [(e["type"].rpartition(".")[2], e["data"]["kind"]) for e in receiver.events()]


def test_the_signature_covers_the_body(sender, receiver):
    sender.add(*quiet())
    sender.deliver()
    ((headers, body),) = receiver.accepted
    assert Webhook(SECRET).verify(body, headers)["type"] == "weighpoint.alert.opened"
    with pytest.raises(WebhookVerificationError):
        Webhook(SECRET).verify(body.replace(b"p1", b"p2"), headers)


@pytest.mark.parametrize(
    ("answers", "may_know"),
    [([], False), ([503, 500], False), ([None], True), ([504, 503], True)],
)
def test_an_alert_that_came_and_went_in_an_outage_is_only_taken_back(
    sender, receiver, answers, may_know
):
    receiver.answers = answers.copy()
    receiver.released.set()  # so None hangs up without an answer
    sender.add(*quiet())
    for _ in answers:
        sender.deliver(after=60)
    sender.add(weigh(40, 96))
    sender.deliver(after=60)
    assert told(receiver) == [("resolved", "silent")] * may_know
    assert (sender.place.waiting("notify:ehr"), sender.db.rows(select(tables.told))) == (0, [])


def test_a_receiver_that_was_switched_off_hears_nothing_of_it(place, receiver):
    off = receiver.settings | {"webhook": f"http://127.0.0.1:{free_port()}/"}
    sender = Sender(place, notify={"ehr": off})
    sender.add(*quiet())
    sender.deliver()
    assert "cannot be reached" in health_of(sender.db, "ehr").error
    sender.add(weigh(40, 96))
    Sender(place, notify={"ehr": receiver.settings}).deliver(after=60)
    assert (receiver.requests, sender.place.waiting("notify:ehr")) == ([], 0)


@pytest.mark.parametrize("sent_before", [True, False])
def test_after_a_handover_each_webhook_gets_both_ends_or_neither(place, receivers, sent_before):
    hooks = {name: receivers() for name in ("c1", "c2", "c3", "all")}
    notify = {name: hooks[name].settings | {"coaches": [name]} for name in ("c1", "c2", "c3")}
    sender = Sender(place, notify=notify | {"all": hooks["all"].settings})
    sender.add(*quiet())
    if sent_before:
        sender.deliver()
    sender.answer("reassign", coach="c2")
    sender.deliver()
    sender.add(weigh(40, 96))
    sender.deliver()
    both = [("opened", "silent"), ("resolved", "silent")]
    assert list(map(told, hooks.values())) == [both * sent_before, both, [], both]


@pytest.mark.parametrize("rebuilt", [False, True])
def test_an_enrolment_with_a_new_coach_hands_over_open_alerts(on_sqlite, receivers, rebuilt):
    hooks = {name: receivers() for name in ("c1", "c2")}
    sender = Sender(on_sqlite, notify={c: hooks[c].settings | {"coaches": [c]} for c in hooks})
    sender.add(*quiet())
    for coach in ("c1", "c2", "c2"):
        sender.deliver()
        if rebuilt:
            sender.db.run(delete(tables.states))
        sender.add(
            event(
                "enrolled", 39, coach=coach, details_only=True, revision=int(coach[1]), event_id="e"
            )
        )
    sender.deliver()
    assert list(map(told, hooks.values())) == [[("opened", "silent")]] * 2


def test_nothing_is_kept_or_sent_about_someone_erased(sender, receiver):
    sender.add(*quiet("p1"))
    sender.deliver()
    sender.add(weigh(40, 96))
    erase(sender.db, "p1", sender.now)
    sender.deliver()
    assert (told(receiver), sender.db.rows(select(tables.told))) == ([("opened", "silent")], [])


def test_failures_back_off_and_keep_the_id(sender, receiver):
    receiver.answers = [503] * 4
    sender.add(*quiet())
    tried_at = []
    for second in range(20):
        sender.deliver(after=bool(second))
        tried_at += [second] * (len(receiver.requests) - len(tried_at))
    assert tried_at == [0, 1, 3, 7, 15]
    assert set(receiver.ids()) == {(sender.person().alerts[0].id,) * 2}
    assert told(receiver) == [("opened", "silent")]


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_holds_every_message_even_across_a_restart(sender, receiver, as_date):
    wait = format_datetime(datetime.now(UTC) + timedelta(hours=1), True) if as_date else "3600"
    receiver.answers = [(429, {"Retry-After": wait})]
    sender.add(*quiet("p1"), *quiet("p2"))
    sender.deliver()
    restarted = Sender(sender.place, notify={"ehr": receiver.settings})
    restarted.deliver(after=3000)
    assert len(receiver.requests) == 1
    restarted.deliver(after=601)
    assert len(receiver.accepted) == 2


def test_a_message_that_is_always_refused_blocks_no_other(sender, receiver):
    receiver.answers = [400, 204, 400]
    sender.add(*quiet("p1"), *quiet("p2"))
    sender.deliver()
    sender.deliver(after=1)
    assert len(receiver.accepted) == 1
    page = sender.user("manager").get("/program").text
    assert "It answered 400." in page
    assert "/hook" not in page


def test_a_redirect_is_not_followed(sender, receiver, receivers):
    elsewhere = receivers()
    receiver.answers = [(307, {"Location": elsewhere.settings["webhook"]})]
    sender.add(*quiet())
    sender.deliver()
    assert (len(receiver.requests), elsewhere.requests) == (1, [])


def test_a_relapse_after_a_snooze_is_sent_with_a_new_id(sender, receiver):
    sender.add(*quiet())
    sender.deliver()
    sender.answer("snooze", days=30)
    sender.add(weigh(40, 96))
    sender.deliver()
    sender.go_to(48)
    sender.deliver()
    assert [change for change, _ in told(receiver)] == ["opened", "resolved", "opened"]
    assert len(set(receiver.ids())) == 3


def test_after_an_exit_nothing_more_is_sent(sender, receiver):
    sender.add(*quiet())
    sender.deliver()
    sender.add(event("exited", 40))
    for day in range(40, 71, 5):
        sender.go_to(day)
        sender.deliver()
    assert told(receiver) == [("opened", "silent"), ("resolved", "silent")]


def test_a_restart_with_another_setting_sends_nothing_again(sender, receiver):
    sender.add(*quiet())
    sender.deliver()
    restarted = Sender(sender.place, day=41, display_unit="lb", notify={"ehr": receiver.settings})
    restarted.add(*quiet())
    restarted.deliver()
    assert len(receiver.requests) == 1


def test_routing_by_coach_and_kind(place, receivers):
    safety, unassigned = receivers(), receivers()
    notify = {
        "safety": safety.settings | {"kinds": ["rapid_loss"]},
        "unassigned": unassigned.settings | {"coaches": [""]},
    }
    sender = Sender(place, notify=notify)
    sender.add(*too_fast("fast"), *quiet("quiet"), *quiet("nobodys", None))
    sender.deliver()
    assert [each["subject"] for each in safety.events()] == ["fast"]
    assert [each["subject"] for each in unassigned.events()] == ["nobodys"]


@pytest.mark.parametrize(
    ("destination", "complaint"),
    [
        ({}, "either webhook or apprise"),
        ({"webhook": "https://hunter2.example/"}, "needs a secret"),
        ({"webhook": "https://a.example/", "secret": "hunter2"}, "needs a secret"),
        ({"webhook": "ftp://hunter2.example/", "secret": SECRET}, "http"),
        ({"webhook": "https://a.example/", "secret": SECRET, "digest_at": "08:00"}, "only for"),
        ({"apprise": "mailto://hunter2", "timezone": "Mars"}, "unknown"),
        ({"apprise": "mailto://hunter2", "kinds": ["quiet"]}, "kinds"),
    ],
)
def test_a_wrong_destination_is_named_without_its_secrets(destination, complaint):
    with pytest.raises(WeighpointError, match=f"notify.ehr.*{complaint}") as error:
        load_settings(notify={"ehr": destination})
    assert "hunter2" not in str(error.value)
