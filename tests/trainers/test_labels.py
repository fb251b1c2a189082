"""A history labels itself."""

from functools import partial

import pytest

from streams.monitor.programs import Programs
from streams.monitor.rules import rules_for
from tests.support import event, losing, on, visit, weigh
from tests.trainers.support import table
from trainers.datasets.history import ByProgram, Observed
from trainers.options import Options

ENROLLED = event("enrolled", 0, profile={"age": 50})
ROW = {"age": "50", "dropout": "1"}


def dataset(name, events, last_day, program="online", **options):
    clock = weigh(last_day, 90, who="other")
    rows = Observed([*events, clock], rules_for(program), Options(**options)).dataset(name)
    return rows.where(rows.person == "p1")


def weekly(*events):
    """By the day of the question."""
    rows = dataset("engagement", events, 199)
    return dict(zip(rows.features["days_enrolled"], rows.label, strict=True))


def dropout(*events, name="intake", last_day=140, **options):
    rows = dataset(name, [ENROLLED, *events], last_day, intake_within_days=84, **options)
    return rows.label[0] if len(rows) else "censored"


def test_vanishing_or_withdrawing_is_a_dropout():
    vanished = weekly(*losing(20))
    assert [vanished[day] for day in range(0, 48, 8)] == [0, 0, 0, 1, 1, 1]
    assert weekly(*losing(20), event("exited", 30, reason="withdrew"))[24] == 1
    assert dropout(*losing(20)) == 1
    assert dropout(*losing(20), event("exited", 20, reason="withdrew")) == 1


@pytest.mark.parametrize(
    "excuse",
    [
        event("exited", 30, reason="Moved away"),
        event("exited", 30, reason="died"),
        event("paused", 30),
        event("enrolled", 0, ends_on=on(45)),
    ],
)
def test_a_week_is_censored_by_a_move_a_pause_or_the_programs_end(excuse):
    assert weekly(*losing(20), excuse) == {0: 0, 8: 0, 16: 0}


def test_a_week_is_censored_by_the_end_of_the_data_whatever_came_of_it():
    assert weekly(*losing(200)) == dict.fromkeys(range(0, 172, 8), 0)


def test_a_week_is_censored_when_no_contact_was_expected():
    weeks = weekly(*map(visit, range(0, 29, 7)), visit(100, "scheduled"), visit(100))
    assert weeks[24] == 0
    assert not {32, 40, 48, 56, 64} & set(weeks)


def test_every_day_that_is_served_is_learned_from():
    events = [each for n in range(8) for each in losing(80, who=f"p{n}")]
    rows = Observed(events, rules_for(), Options()).dataset("engagement")
    days = rows.features["days_enrolled"]
    assert sorted(days) == list(range(52))
    assert sorted(days[rows.judged]) == list(range(7, 52))


def test_the_lapsed_are_learned_from_but_flatter_no_result():
    rows = dataset("engagement", losing(20), 199)
    assert rows.features["days_absent"].max() > 100
    assert rows.features["days_absent"][rows.judged].max() < 28


def test_someone_still_active_near_the_end_did_not_drop_out():
    assert dropout(*losing(130)) == 0
    assert dropout(event("enrolled", 0, ends_on=on(77)), *losing(66)) == 0
    assert dropout(event("enrolled", 0, ends_on=on(77)), *losing(14)) == 1
    assert dropout(*losing(50), event("exited", 50, reason="completed")) == 0


def test_an_episode_is_censored_by_a_move_a_pause_or_too_little_history():
    assert dropout(*losing(20), event("exited", 20, reason="moved")) == "censored"
    assert dropout(*losing(20), event("paused", 20)) == "censored"
    assert dropout(*losing(20), event("paused", 20, until=on(40)), *losing(99, start=41)) == 0
    # Even one who has left: classmates who stay cannot be counted yet.
    assert dropout(*losing(20), last_day=80) == "censored"


def test_which_exits_are_excused_is_a_setting():
    events = (*losing(20), event("exited", 20, reason="deployed"))
    assert (dropout(*events), dropout(*events, excused_exits=["deployed"])) == (1, "censored")


@pytest.mark.parametrize(("back_on", "label"), [(134 + 170, 0), (134 + 190, 1)])
def test_day14_means_a_missed_visit_and_not_back_within_six_months(back_on, label):
    later = map(visit, range(back_on, 550, 60))
    events = [*losing(15), visit(74), visit(134, "missed"), *later]
    assert dropout(*events, name="day14", last_day=550, program="clinic") == label


def test_intake_never_learns_from_what_came_after_enrolment():
    later = {"Discharge weight": 95, "weight_day14_kg": 96, "dropout_day": 40, "Exit month": 2}
    events = [event("enrolled", 0, profile={"age": 50} | later), *losing(20)]
    names = set(dataset("intake", events, 140, intake_within_days=84).features)
    assert names - {"weight_kg"} == {"age"}
    assert list(table([{k: str(v) for k, v in later.items()} | ROW]).features) == ["age"]


@pytest.mark.parametrize("heading", ["Subject ID", "MemberID", "user_id", "Patient"])
def test_a_tables_id_keeps_a_person_together_and_is_no_input(heading):
    rows = table([ROW | {heading: "17", "age": age} for age in ("50", "51")])
    assert (list(rows.person), list(rows.features)) == (["17", "17"], ["age"])


def test_each_program_is_read_under_its_own_rules():
    def gone(who, **enrolment):
        return [event("enrolled", 0, who=who, **enrolment), *map(partial(visit, who=who), (0, 7))]

    events = [*gone("usual"), *gone("patient", program="Slow")]
    events += [event("exited", 200, who=who) for who in ("usual", "patient")]
    programs = Programs({}, {"slow": {"preset": "online", "horizon_days": 60}})
    rows = ByProgram.of(events, programs, Options(), lambda _: None).dataset("engagement").about
    windows = (rows["until"] - rows["day"]).groupby(rows["person"]).min()
    assert windows.to_dict() == {"usual": 28, "patient": 60}
