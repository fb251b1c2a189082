import io
from zipfile import ZipFile

import pytest

from tests.support import event, visit, weigh
from tests.web.support import Clinic


@pytest.fixture
def clinic(on_sqlite):
    return Clinic(on_sqlite, day=28)


def losers(count, weeks=4):
    """Person n loses n twentieths of a kg a week."""
    for n in range(count):
        yield event("enrolled", 0, who=f"p{n}", coach="c1" if n < 2 else "c2")
        yield from (weigh(7 * w, 100 - n * w / 20, who=f"p{n}") for w in range(weeks + 1))


def standing(clinic, id="p0"):
    return clinic.site.growth.standing(clinic.person(id), clinic.engine)


@pytest.mark.parametrize(
    ("people", "lines"),
    [(9, []), (10, [50]), (19, [50]), (20, [25, 50, 75]), (50, [10, 25, 50, 75, 90])],
)
def test_a_line_needs_five_people_on_either_side(clinic, people, lines):
    clinic.add(*losers(people))
    found = standing(clinic)
    assert (list(found.reference.lines) if found else []) == lines


def test_a_line_ends_where_too_few_were_weighed(clinic):
    clinic.add(*losers(20, weeks=2), *losers(12))
    lines = standing(clinic).reference.lines
    assert (len(lines[25]), len(lines[50])) == (3, 5)


def test_the_sentence_places_them(clinic):
    clinic.add(*losers(51))
    # The trend goes half of the way to each weekly weight: 3.0625 weeks' loss after four.
    assert standing(clinic, "p50").sentence == (
        "At week 4 their trend was down 7.7%. That is ahead of 9 in 10 of the people at this stage."
    )
    assert "ahead of half" in standing(clinic, "p30").sentence
    assert "ahead of a quarter" in standing(clinic, "p20").sentence
    assert "behind 9 in 10" in standing(clinic, "p1").sentence


def test_a_coach_sees_the_chart_and_no_view_reads_the_cohort_again(clinic, monkeypatch):
    clinic.add(*losers(30))
    coach = clinic.user("coach", "c1")
    assert "Middle half" in coach.get("/participant?id=p0").text
    with monkeypatch.context() as patch:
        patch.setattr("weighpoint.web.standing.roster", None)
        page = coach.get("/participant?id=p1").text
    assert "Middle half" in page
    assert "p29" not in page

    clinic.add(*losers(50))
    clinic.go_to(28, hour=14)
    assert 10 in standing(clinic).reference.lines


def test_a_manager_reaches_the_report_and_its_numbers(clinic):
    clinic.add(*losers(12))
    manager = clinic.user("manager")
    assert 'href="/program/report"' in manager.get("/program").text
    page = manager.get("/program/report")
    assert "Kaplan-Meier" in page.text
    assert "img-src data:" in page.headers["content-security-policy"]
    files = ZipFile(io.BytesIO(manager.get("/program/report.zip").content))
    assert files.read("program.html").decode() == page.text
    assert b"Everyone,12," in files.read("program-retention.csv")


def test_a_manager_chooses_a_report_and_whom_it_is_about(on_sqlite):
    clinic = Clinic(on_sqlite, day=28, program="group")
    clinic.add(*losers(12), event("enrolled", 0, who="gone", group="A&B"), visit(0, who="gone"))
    clinic.add(event("exited", 1, who="gone"))
    manager = clinic.user("manager")
    form = manager.get("/program/reports").text
    assert 'value="A&amp;B"' in form
    assert 'value="cdc"' in form

    def get(path="/program/report", **chosen):
        return manager.get(path, params=dict.fromkeys(("group", "coach", "first"), "") | chosen)

    files = ZipFile(io.BytesIO(get("/program/report.zip", coach="c1").content))
    assert b"Everyone,2," in files.read("program-retention.csv")
    assert "c2" not in get(kind="share", coach="c2").text.partition("</style>")[2]
    assert ">gone<" in get(kind="cdc", group="A&B").text
    assert "CDC report" in next(clinic.site.audit.pages(1))[0].did
    assert get(group="nobody's").status_code == 400
    assert get(first="soon").status_code in (400, 422)
