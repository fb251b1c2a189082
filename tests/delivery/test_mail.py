import json
import re

import pytest

from streams.database import models
from streams.delivery import courier
from streams.errors import WeighpointError
from streams.models.findings import Check
from tests.delivery.support import Sender
from tests.support import event, visit, weigh
from tests.web.support import quiet, too_fast


def two_alerts(who="p1", **enrolment):
    return [*quiet(who, **enrolment), visit(33, "missed", who=who), visit(40, "missed", who=who)]


def test_one_message_a_person_with_a_link_and_nothing_clinical(place, mailbox):
    sender = Sender(place, notify={"c1": mailbox.to("c1")})
    sender.add(*two_alerts(profile={"name": "Named Person"}))
    sender.deliver()
    (text,) = mailbox.texts()
    assert len(sender.person().open_alerts) == 2
    assert "http://testserver/participant?id=p1" in text
    assert not re.search(r"kg|Named|quiet|[Mm]issed|weigh-in", text)


def test_nobody_is_split_between_two_rounds(place, mailbox, monkeypatch):
    monkeypatch.setattr(courier, "_AT_ONCE", 3)
    sender = Sender(place, notify={"c1": mailbox.to("c1")})
    sender.add(*two_alerts("p1"), *two_alerts("p2"), *two_alerts("p3"))
    sender.deliver()
    assert sorted(re.search(r"id=(p\d)", text)[1] for text in mailbox.texts()) == ["p1", "p2", "p3"]


def test_details_give_the_reasons_and_keep_a_name_as_text(place, mailbox, receiver):
    chat = {"apprise": f"json://127.0.0.1:{receiver.server_port}/", "details": True}
    notify = {"c1": mailbox.to("c1", details=True), "chat": chat}
    sender = Sender(place, display_unit="lb", notify=notify)
    name = "<!channel> @everyone [x](y)\r\nBcc: z"
    sender.add(*too_fast(), event("enrolled", 1, profile={"name": name}))
    sender.deliver()
    posted = json.loads(receiver.requests[0][1])
    for text in (*mailbox.texts(), posted["title"] + posted["message"]):
        assert re.search(r"Rapid.+loss.+4\.6.+lb", text)
        assert not re.search(r"!channel|@everyone|\]\(|Bcc:", text)


def test_a_destination_may_choose_programs_and_gets_each_ones_unit(on_sqlite, mailbox, receiver):
    notify = {
        "c1": mailbox.to("c1", programs=["own"], details=True, digest_at="00:00"),
        "ehr": receiver.settings | {"programs": ["online"]},
    }
    sender = Sender(on_sqlite, notify=notify, programs={"Own": {"unit": "lb"}})
    sender.add(*too_fast("p1"), event("enrolled", 1, program="OWN"), *too_fast("p2"))
    sender.deliver()
    digest, alert = sorted(mailbox.texts())
    assert re.search(r"1.+person.+to.+contact", digest)
    assert re.search(r"p1.+4\.6.+lb", alert, re.DOTALL)
    assert [(e["subject"], e["data"]["program"]) for e in receiver.events()] == [("p2", "online")]


@pytest.mark.parametrize("meanwhile", ["resolves", "is snoozed", "is reassigned", "holds"])
def test_after_an_outage_only_what_still_holds_is_sent(place, mailbox, meanwhile):
    sender = Sender(place, notify={"c1": mailbox.to("c1", coaches=["c1"])})
    mailbox.refusing = True
    sender.add(*quiet())
    sender.deliver()
    if meanwhile == "resolves":
        sender.add(weigh(40, 96))
    elif meanwhile == "is snoozed":
        sender.answer("snooze", days=7)
    elif meanwhile == "is reassigned":
        sender.answer("reassign", coach="c2")
    mailbox.refusing = False
    sender.deliver(after=60)
    assert len(mailbox.mails) == (meanwhile == "holds")
    assert sender.place.waiting("notify:c1") == 0


def test_a_new_coach_is_told_of_an_alert_that_nobody_has_answered(place, mailbox):
    notify = {"c2": mailbox.to("c2", coaches=["c2"]), "lead": mailbox.to("lead")}
    sender = Sender(place, notify=notify)
    sender.add(*too_fast("unseen", None), *too_fast("seen", None))
    sender.deliver()
    sender.answer("acknowledge", "seen")
    for who in ("seen", "unseen", "unseen"):
        sender.answer("reassign", who, coach="c2")
        sender.deliver()
    (text,) = mailbox.texts("c2")
    assert "id=unseen" in text
    assert len(mailbox.texts("lead")) == 2


def test_quiet_hours_are_on_the_coachs_clock(place, mailbox):
    night = {"quiet_hours": ["20:00", "07:30"]}
    notify = {"east": mailbox.to("east", timezone="America/New_York", **night)}
    sender = Sender(place, notify=notify | {"utc": mailbox.to("utc", **night)})
    sender.add(*quiet())
    sender.deliver()  # 12:00 UTC is 07:00 in New York
    assert (len(mailbox.texts("utc")), len(mailbox.texts("east"))) == (1, 0)
    sender.deliver(after=1800)
    assert len(mailbox.texts("east")) == 1


def test_a_digest_comes_once_a_day_unless_it_is_empty(place, mailbox):
    notify = {"c1": mailbox.to("c1", coaches=["c1"], alerts=False, digest_at="08:00")}
    sender, counts = Sender(place, day=37, notify=notify), []
    sender.add(*quiet("p1"), *quiet("p2"), *quiet("others", "c2", last_day=20))
    for day, hour in ((37, 12), (38, 7.9), (38, 8), (38, 23), (39, 9)):
        sender.go_to(day, hour)
        sender.deliver()
        counts.append(len(mailbox.mails))
    assert counts == [0, 0, 1, 1, 2]
    assert "2 people to contact today" in mailbox.texts()[0]


def test_a_digest_about_everyone_says_that_a_model_has_stopped_alerting(on_sqlite, mailbox):
    whose = {
        "lead": {},
        "c1": {"coaches": ["c1"]},
        "nurse": {"kinds": ["silent"]},
        "clinic": {"programs": ["clinic"]},
    }
    notify = {to: mailbox.to(to, alerts=False, digest_at="08:00", **whose[to]) for to in whose}
    sender = Sender(on_sqlite, notify=notify)
    sender.add(*quiet("p1"), *too_fast("p2"), event("enrolled", 40, who="p2", program="clinic"))
    version, failed = sender.site.config.models.cards["engagement"].version, sender.now
    check = models.Checked(version, "online", failed, Check("engagement", "fails"), failed)
    models.record(sender.db, [version], [check])
    sender.go_to()
    sender.deliver()
    notice = "The engagement model has stopped alerting in online: http://testserver/models"
    texts = [text.replace("&nbsp;", " ") for text in mailbox.texts()]  # as older Apprise has it
    assert [notice in text for text in texts] == [True, False, False, False]


def test_only_an_unacknowledged_safety_alert_escalates(place, mailbox):
    notify = {"lead": mailbox.to("lead", alerts=False, escalate_after_hours=24)}
    sender = Sender(place, notify=notify)
    sender.add(*too_fast("seen"), *too_fast("unseen"), *quiet("other"))
    sender.answer("acknowledge", "seen")
    sender.deliver(after=23 * 3600)
    assert mailbox.mails == []
    for _ in range(2):
        sender.deliver(after=3600)
    (text,) = mailbox.texts()
    assert "nobody has acknowledged" in text
    assert "id=unseen" in text


def test_an_unknown_service_is_refused_at_the_start(place):
    with pytest.raises(WeighpointError, match=r"notify\.c1\.apprise"):
        Sender(place, notify={"c1": {"apprise": "pigeon://loft"}})


def test_one_bad_address_makes_nobody_else_get_copies(place, mailbox):
    team = mailbox.to("gone@example.com,ann@example.com,bob")
    sender, mailbox.unknown = Sender(place, notify={"team": team}), {"gone@example.com"}
    sender.add(*quiet("p1"), *quiet("p2"))
    for _ in range(4):
        sender.deliver(after=600)
    assert [len(mailbox.texts(name)) for name in ("ann", "bob", "gone")] == [2, 2, 0]
    assert "1 of its 3 recipients refused" in sender.user("manager").get("/program").text

    mailbox.unknown = set()
    sender.deliver(after=600)
    assert [len(mailbox.texts(name)) for name in ("ann", "bob", "gone")] == [2, 2, 2]
    assert place.waiting("notify:team") == 0


def test_a_destination_gets_only_alerts_opened_after_it_was_stated(place, mailbox):
    Sender(place).add(*quiet("before"))
    sender = Sender(place, notify={"c1": mailbox.to("c1")})
    # This writer's own settings name no destination.
    Sender(place).add(*quiet("after"))
    sender.deliver()
    assert [re.search(r"id=(\w+)", text)[1] for text in mailbox.texts()] == ["after"]


def test_an_alert_that_joins_a_concern_is_not_sent_again(place, mailbox):
    notify = {"c1": mailbox.to("c1", details=True), "quiet": mailbox.to("quiet", kinds=["silent"])}
    sender = Sender(place, day=35, notify=notify)
    sender.add(*quiet(), visit(32, "missed"), visit(34, "missed"))
    sender.deliver()
    sender.go_to(40)
    sender.deliver()
    assert len(sender.person().open_alerts) == 2
    assert (len(mailbox.texts("c1")), len(mailbox.texts("quiet"))) == (1, 1)


def test_low_weight_escalates_and_is_sent_again_when_it_returns(place, mailbox):
    notify = {
        "c1": mailbox.to("c1"),
        "lead": mailbox.to("lead", alerts=False, escalate_after_hours=1),
    }
    sender = Sender(place, notify=notify)
    sender.add(event("enrolled", 40, profile={"height_cm": 168}), weigh(40, 50))
    sender.deliver(after=3600)
    sender.answer("close", reason="Known to the doctor")
    for day, kg, messages in ((45, 49.5, 1), (50, 47, 2)):
        sender.go_to(day)
        sender.add(weigh(day, kg))
        sender.deliver(after=3600)
        assert (len(mailbox.texts("c1")), len(mailbox.texts("lead"))) == (messages, messages)


def test_the_name_of_a_drug_stays_text(place, mailbox):
    sender = Sender(place, notify={"c1": mailbox.to("c1", details=True)})
    supply = event("medication", 0, status="dispensed", drug="@everyone", days_supply=28)
    sender.add(*quiet(last_day=40), supply)
    sender.deliver()
    (text,) = mailbox.texts()
    assert re.search(r"Refill.+overdue.+everyone", text)
    assert "@everyone" not in text
