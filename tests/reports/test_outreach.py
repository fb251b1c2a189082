"""The hold-out's comparison. Every trial here is simulated."""

import numpy as np
import pytest

from streams.database import installation
from tests.reports.support import Written, source_of
from tests.support import event, weigh
from tests.web.support import Clinic, text
from trainers.reports.effect import effect, people_to_tell
from trainers.reports.outreach import outreach_report
from trainers.reports.source import Source

ONE = [(0.6, 0.5)]  # each program's retention, and its share held out
TWO = [(0.85, 0.1), (0.35, 0.5)]
OUTREACH = "/program/report?kind=outreach"


def looks(seed, programs, planted, a_week=10, is_share=True):
    """What is seen in each of 104 weeks."""
    chance, size = np.random.default_rng(seed), 104 * a_week
    program = chance.integers(len(programs), size=size)
    usual, share = np.array(programs)[program].T
    held_out = chance.random(size) < share
    expected = usual + planted * ~held_out
    if is_share:
        value = 1.0 * (chance.random(size) < expected)
    else:  # as with weight, many lose nothing and a few a great deal
        value = (chance.random(size) < 0.5) * chance.exponential(2 * expected)
    for seen in range(a_week, size + 1, a_week):
        yield effect(value[:seen], held_out[:seen], program[:seen], is_share=is_share)


@pytest.mark.parametrize(
    ("programs", "planted", "is_share"),
    [(ONE, 0, True), (TWO, 0, True), (TWO, 0.1, True), (TWO, 0, False)],
)
def test_the_interval_covers_the_truth_at_every_weekly_look(programs, planted, is_share):
    trials = (looks(seed, programs, planted, is_share=is_share) for seed in range(100))
    always = [
        all(not each.people or abs(each.difference - planted) <= each.margin for each in trial)
        for trial in trials
    ]
    assert sum(always) >= 95


def test_as_many_people_as_it_asks_for_do_tell():
    size, chance, told = people_to_tell(0.1, 0.5, 0.3), np.random.default_rng(0), 0
    for _ in range(200):
        held_out = chance.random(size) < 0.3
        kept = 1.0 * (chance.random(size) < 0.55 - 0.1 * held_out)
        found = effect(kept, held_out, np.zeros(size, np.int64), is_share=True)
        told += found.difference > found.margin
    assert 145 <= told <= 175  # four times in five


def report_of(clinic):
    programs = clinic.site.config.programs
    people = list(clinic.engine.people.everyone())
    return Written(outreach_report(Source(people, programs.default, programs=programs)))


def test_with_nobody_to_compare_it_says_why(on_sqlite):
    clinic = Clinic(on_sqlite, day=0)
    clinic.add(weigh(0, 100))
    assert "There is no hold-out" in text(clinic.user("manager").get(OUTREACH))
    assert "Files do not say" in outreach_report(source_of([weigh(0, 100)])).html()


def test_a_trial_from_assignment_to_its_answer(on_sqlite):
    """Everyone goes quiet. With outreach, four in five come back and lose 5 kg; without, none."""
    clinic = Clinic(on_sqlite, day=0, rules={"holdout_percent": 50, "feed_people": 100})
    manager, ids = clinic.user("manager"), [f"p{n}" for n in range(60)]
    assert "none has come" in text(manager.get(OUTREACH))
    installation.change(clinic.db, identity=1)
    clinic.add(*(weigh(0, 100, who=id) for id in ids), weigh(-60, 100, who="long gone"))
    called = [id for id in ids if clinic.person(id).assigned.arm == "outreach"]
    back = called[: len(called) * 4 // 5]
    clinic.go_to(15)
    clinic.go_to(20)
    for id in called:
        manager.submit(f"/participant?id={id}", action="contact", method="phone", outcome="reached")
    clinic.add(*(weigh(20, 99, who=id) for id in [*back, "long gone"]))

    early = report_of(clinic)
    assert "too early to say" in early.html
    assert "more people for a difference of 10 in 100" in early.html
    assert [early.rows("effect")[0][x] for x in ("difference", "low", "high")] == [
        "",
        "-1.0",
        "1.0",
    ]

    clinic.go_to(100)
    clinic.add(*(weigh(100, 95, who=id) for id in back), event("exited", 100, who=ids[0]))
    clinic.go_to(118)
    clinic.add(weigh(118, 90, who="long gone"))
    report, share = report_of(clinic), len(back) / len(called)
    found = {row["outcome"]: float(row["difference"]) for row in report.rows("effect")}
    assert list(found) == ["retained", "returned", "lost_percent"]
    assert list(found.values()) == pytest.approx([share, share, 5 * share], abs=1e-3)
    arms = [
        [x[name] for name in ("arm", "people", "alerted", "contacts")] for x in report.rows("arms")
    ]
    others = str(60 - len(called))
    assert arms == [["outreach", *[str(len(called))] * 3], ["holdout", others, others, "0"]]
    page = text(manager.get(OUTREACH))
    assert "Outreach keeps more people" in page
    assert "not active on the day of their assignment: 1." in page
