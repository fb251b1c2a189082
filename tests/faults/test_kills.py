"""A worker dies at each step of a batch, and the next one takes over."""

import signal
from collections import Counter

from sqlalchemy import select

from streams.database import tables
from tests.faults.site import intake, said, state
from tests.support import eventually


def die(site, fault):
    worker = site.worker(fault)
    assert worker.wait(120) == -signal.SIGKILL
    assert f"Rigged: {fault}" in worker.log.read_text()


def test_a_kill_at_any_step_of_a_batch_loses_nothing(site):
    site.send(intake("first"), partition=0)  # so the first batch ends within a history
    die(site, "kill before the write")
    assert (state(site), site.stored(), site.committed()) == ({}, 0, 0)

    die(site, "kill after the write")
    sent = Counter(each["participant_id"] for each in site.sent)
    assert any(len(events) < sent[id] for id, (events, _, _) in state(site).items())
    assert site.stored() > site.committed() == 0

    site.send(intake("second"))
    die(site, "kill before the commit")
    assert site.stored() > site.committed() == 0

    site.send(intake("third"))
    die(site, "kill after the send")
    unsettled = set(site.db.column(select(tables.outbox.c.key)))
    repeated = unsettled & set(site.openings())
    assert repeated

    site.worker()
    site.ends_up_undisturbed()
    assert all(site.openings().count(id) > 1 for id in repeated)


def test_sigterm_finishes_the_batch_in_hand_commits_and_leaves(site):
    site.send(intake("first"))
    worker = site.worker("terminate before the write")
    said(worker, "Rigged")
    assert worker.wait(60) == 0
    assert site.committed() == site.stored() > 0
    assert "Traceback" not in worker.log.read_text()

    site.worker()
    site.ends_up_undisturbed()
    eventually(lambda: site.committed() == len(site.sent))
