from collections import Counter

import pytest

from streams.events.times import to_day
from tests.reports.support import Written, source_of
from tests.support import event, on, weigh
from trainers.reports.sample import GROUP_OF, select
from trainers.reports.trajectories import trajectory_report
from trainers.simulator import people


def weekly(who, days, kg=90):
    return [weigh(day, kg - 0.05 * day, who=who) for day in days]


def test_each_step_of_the_selection_removes_its_own():
    events = [
        *weekly("just long enough", range(0, 78, 7)),
        *weekly("a day short", range(0, 77, 4)),
        *weekly("four records", (0, 30, 60, 90)),
        *weekly("gaps of 30", range(0, 121, 30)),
        *weekly("gap of 31", (0, 31, 50, 70, 90)),
        *weekly("gap in the second year", [*range(0, 365, 28), 365, 500]),
        *weekly("light", range(0, 78, 7), kg=39),
        weigh(10, 140, who="just long enough"),
        weigh(7, 89.9, who="just long enough", clock="T20:00:00"),
    ]
    sample, flow = select(source_of(events))
    assert list(flow["people"]) == [7, 7, 6, 6, 6, 6, 5, 4, 3]
    assert list(flow["records"]) == [76, 76, 64, 63, 62, 60, 40, 36, 31]
    chosen = sample.people.set_index("participant_id")
    durations = {"gap in the second year": 364, "gaps of 30": 120, "just long enough": 77}
    assert chosen["duration_days"].to_dict() == durations
    assert chosen.loc["just long enough", "early_kg_a_day"] == pytest.approx(-0.05)


def test_the_shares_that_were_put_in_come_out():
    # Someone who leaves early shows only the start of their pattern.
    cohort = [each for each in people(700, 5, to_day(on(1200))) if each[0].leaves is None]
    cohort = [each for each in cohort if each[0].enrolled + each[0].length <= to_day(on(1200))]
    report = Written(trajectory_report(source_of(e for _, events in cohort for e in events)))
    truth = {person.id: GROUP_OF[person.pattern] for person, _ in cohort}
    found = {row["participant_id"]: row["group"] for row in report.rows("people")}
    put_in = Counter(truth[id] for id in found)
    shares = {row["group"]: float(row["percent"]) for row in report.rows("groups")}
    assert sum(found[id] == truth[id] for id in found) > 0.9 * len(found)
    assert len(found) > 300
    assert shares == pytest.approx(
        {group: 100 * n / len(found) for group, n in put_in.items()}, abs=4
    )

    assert all(report.files.values())
    assert len({row["model"] for row in report.rows("odds-ratios")}) == 3
    assert "Simulated data." in report.html
    assert {row["data"] for row in report.rows("tukey")} == {"simulated"}


def test_an_age_that_was_read_after_the_data_ends_is_used():
    details = event("enrolled", 400, who="a", profile={"age": 50, "sex": "male"}, details_only=True)
    sample, _ = select(source_of([*weekly("a", range(0, 78, 7)), details]))
    assert list(sample.people.loc[0, ["age", "male"]]) == [50, 1]


def test_one_person_gets_what_one_person_allows():
    report = Written(trajectory_report(source_of(weekly("=me", range(100)))))
    assert report.html.count("The sample is too small") == 5
    assert report.rows("people")[0]["participant_id"] == "'=me"
    for row in report.rows("loess"):  # local lines through a line are that line
        assert float(row["change_percent"]) == pytest.approx(-5 * float(row["day"]) / 90, abs=1e-6)
    assert len(report.rows("cross-validation")) == 3
