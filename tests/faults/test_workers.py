"""Several workers share one store."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor
from urllib.request import Request, urlopen

from tests.faults.site import address, happened, intake, metric, said, weighed
from tests.support import eventually


def test_a_second_worker_joins_freezes_past_its_session_wakes_and_leaves(site):
    first = site.worker()
    site.send(intake("alone", 2))
    site.ends_up_undisturbed()

    second = site.worker("freeze before the write")
    eventually(lambda: site.members() == 2)
    site.send(intake("frozen", 2), scatter=True)
    said(second, "Rigged")
    eventually(lambda: site.members() == 1)
    site.ends_up_undisturbed()

    # It wakes with a write in hand that others have long overtaken.
    second.send_signal(signal.SIGCONT)
    eventually(lambda: site.members() == 2)
    before = metric(second, "events_total", outcome="added")
    site.send(intake("awake", 2), scatter=True)
    site.ends_up_undisturbed()
    assert metric(second, "events_total", outcome="added") > before

    site.send(intake("leaving"))
    first.terminate()
    assert first.wait(60) == 0
    site.ends_up_undisturbed()
    assert second.poll() is None


def test_one_participant_on_every_partition_while_a_coach_acts(site, cli):
    workers, page = [site.worker(), site.worker()], cli.start("serve", "--port", 0)
    token = cli("token", "create", "--role", "manager").stdout.strip()
    site.send([happened("enrolled", 400, "busy"), weighed(0, 90, "busy"), *intake("other")])
    eventually(lambda: site.members() == 2 and site.people.find("busy"))

    def call(number):
        contact = {
            "action": "contact",
            "method": "phone",
            "outcome": "reached",
            "note": str(number),
        }
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        url = f"{address(page)}/api/participants/busy/actions"
        urlopen(Request(url, json.dumps(contact).encode(), headers), timeout=60).close()

    with ThreadPoolExecutor(3) as coaches:
        for week in range(20):
            calls = coaches.map(call, range(3 * week, 3 * week + 3))
            days = range(1 + 15 * week, 16 + 15 * week)
            site.send([weighed(ago, 90 + ago / 10, "busy") for ago in days], scatter=True)
            list(calls)
    site.ends_up_undisturbed()
    assert sorted(int(action.note) for action in site.people.find("busy").actions) == [*range(60)]
    assert all(metric(worker, "events_total", outcome="added") for worker in workers)
