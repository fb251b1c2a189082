from datetime import date

import numpy as np
import pytest

from tests.monitor.support import alerts_of, played, through
from tests.support import Program, daily, event, on, person, play, story, weigh, why


def test_regain_opens_at_2_3_kg_and_resolves_under_1_4():
    events = through((0, 100), (60, 92), (90, 96), (120, 94.3), (150, 94.3), (180, 92))
    participant = person(events)
    ((_, opened, resolved),) = story(participant, "regain")
    assert 80 < opened < 90
    assert 150 < resolved < 175
    assert "up 2.3 kg" in why(participant.alerts[0]) or "up 2.4 kg" in why(participant.alerts[0])


def test_regain_after_discharge_shows_at_the_first_visit():
    events = [weigh(0, 120), weigh(14, 115), weigh(74, 119.5), weigh(134, 120)]
    assert story(person(events, program="clinic")) == [
        ("regain", 74, None),
        ("low_response", 134, None),
    ]


def test_16_kg_between_two_visits_is_accepted_and_rapid():
    participant = person([weigh(0, 140), weigh(60, 124)], program="clinic")
    assert (participant.summary.held, story(participant)) == (0, [("rapid_loss", 60, None)])
    assert "1.87 kg a week in the 60 days" in why(participant.alerts[0])


def test_rapid_loss_resolves_only_clearly_below_the_limit():
    events = through((0, 130), (28, 122), (84, 111), (126, 109))  # 2.0, 1.375, 0.33 kg a week
    ((_, opened, resolved),) = story(person(events), "rapid_loss")
    assert opened == 21
    assert 84 < resolved < 100


def test_rapid_loss_alone_opens_in_a_pause():
    events = [*through((0, 130), (28, 122)), event("paused", 5, until=on(60))]
    assert story(person(events, until=55)) == [("rapid_loss", 21, None)]


def test_a_slow_start_opens_on_day_28_and_ends_on_day_84():
    assert story(person(through((0, 100), (89, 98.7)))) == [("slow_start", 28, 84)]


def test_a_slow_start_resolves_at_3_percent_and_stays_resolved():
    events = through((0, 100), (28, 99.5), (55, 96), (80, 97.8))
    ((_, opened, resolved),) = story(person(events), "slow_start")
    assert opened == 28
    assert 50 < resolved < 60


def test_a_slow_start_needs_both_measures_and_enough_weights():
    assert story(person(through((0, 140), (30, 137.5)))) == []  # 1.7%, but 0.58 kg a week
    assert story(person([weigh(0, 100), weigh(28, 100)]), "slow_start") == []
    assert story(person(through((0, 100), (30, 99)), program="group")) == []


def test_a_plateau_short_of_the_goal_alerts_once_it_has_lasted():
    participant = person(through((0, 100), (35, 96.5), (130, 96.5), (240, 85)))
    ((_, opened, resolved),) = story(participant, "pattern_change")
    assert opened == 77 + 14
    assert 130 + 14 < resolved < 180
    assert "plateau short of the 5% goal" in why(participant.alerts[0])


def test_holding_a_10_percent_loss_is_a_plateau_and_no_alert():
    participant = person(through((0, 100), (70, 90), (364, 90)))
    assert (participant.summary.pattern, story(participant)) == ("loss_then_plateau", [])


@pytest.mark.parametrize("first_kg", [(110, 110), (80, 130)])
def test_people_who_are_doing_well_are_left_alone(first_kg):
    rng, events = np.random.default_rng(11), []
    for who in range(100):
        weights = rng.uniform(*first_kg) - 0.9 / 7 * np.arange(140) + rng.normal(0, 0.5, 140)
        events += daily(weights.round(1), who=f"p{who}", source="simulated")
    assert sum(bool(each.alerts) for each in play(events).participants.values()) <= 5


def test_rapid_loss_stays_open_when_the_next_weight_comes_soon():
    events = [weigh(0, 150), weigh(85, 128), weigh(92, 126)]
    assert story(person(events, program="clinic"), "rapid_loss") == [("rapid_loss", 85, None)]


def test_weights_from_beyond_the_horizon_open_no_rapid_loss(on_sqlite):
    program = Program(on_sqlite)
    for day, who in ((29 + 28, "recent"), (29 + 29, "old")):
        program.day(day, *daily(np.linspace(130, 121, 30), who=who))
        assert ("rapid_loss" in [kind for kind, *_ in program.story(who)]) == (who == "recent")


def test_rapid_loss_outlasts_the_latest_weight_by_the_horizon_and_silence_stays():
    participant = person(daily(np.linspace(130, 121, 30)), until=90)
    assert story(participant) == [("rapid_loss", 21, 29 + 29), ("silent", 37, None)]


def test_a_screening_weight_does_not_bring_the_checkpoint_forward():
    events = [weigh(0, 100), event("enrolled", 60), *through((0, 100), (160, 99))[60:]]
    assert story(person(events), "low_response") == [("low_response", 150, None)]


def test_a_gain_with_no_loss_before_it_is_a_regain():
    assert story(person([weigh(0, 100), weigh(60, 102.4)]), "regain") == [("regain", 60, None)]


def test_one_kg_in_a_year_is_a_low_response_from_day_90():
    (alert,) = played("no-response.jsonl", "clinic")["flat"].alerts
    assert (alert.kind, alert.opened_on, alert.resolved_on) == (
        "low_response",
        date(2026, 4, 5),
        None,
    )
    assert why(alert) == (
        "Down 0.3 kg (0.2%) in the 90 days to 5 Apr 2026, short of the 3% loss expected by day 90."
    )


@pytest.mark.parametrize(("gap", "opened"), [(1, 90), (7, 91), (60, 120)])
def test_low_response_opens_at_any_frequency_and_resolves_for_good(gap, opened):
    events = through((0, 100), (130, 98), (240, 95), (360, 98))[::gap]
    ((_, opened_on, resolved),) = story(person(events), "low_response")
    assert opened_on == opened
    assert 166 < resolved <= 180


def test_a_small_bounce_after_a_large_loss_is_no_regain():
    (participant,) = played("small-bounce.jsonl", "clinic").values()
    assert story(participant, "regain", "pattern_change") == []


def test_regain_opens_and_resolves_in_proportion_to_the_loss():
    weights = [130, 120, 110, 100, 105.5, 106.5, 104, 103.5]  # a fifth is 6 kg
    events = [weigh(60 * visit, kg) for visit, kg in enumerate(weights)]
    assert story(person(events, program="clinic"), "regain") == [("regain", 300, 420)]


def test_a_small_dip_before_a_gain_does_not_make_it_a_plateau():
    assert played("gain-called-plateau.csv")["m1"].summary.pattern == "gain_then_loss"


def test_someone_who_never_lost_has_no_early_loss():
    participant = played("early-loss-wording.csv")["m1"]
    said = [why(alert) for alert in alerts_of(participant, "pattern_change")]
    assert any(each.startswith("Gaining again") for each in said)
    assert not any("early loss" in each for each in said)


def test_a_plateau_is_not_short_of_the_goal_once_the_scale_shows_it():
    (participant,) = played("goal-met.csv", "group").values()
    (alert,) = alerts_of(participant, "pattern_change")
    assert alert.resolved_on == date(2026, 12, 29)


@pytest.mark.parametrize(
    ("kind", "weights", "opens"),
    [
        ("low_response", {0: 100, 90: 97}, False),
        ("low_response", {0: 100, 90: 97.1}, True),
        ("regain", {0: 100, 60: 92, 120: 94.3}, True),
        ("regain", {0: 100, 60: 92, 120: 94.2}, False),
        ("regain", {0: 130, 120: 110, 240: 114}, True),
        ("low_weight", {0: 80, 90: 76}, True),
        ("low_weight", {0: 80, 90: 76.1}, False),
        ("rapid_loss", {0: 128.3, 28: 122.3}, False),
        ("rapid_loss", {0: 128.3, 28: 122.2}, True),
        ("rapid_loss", {0: 90, 10: 90, 15: 86.4, 16: 86.4}, True),
        ("rapid_loss", {0: 90, 10: 90, 15: 86.5, 16: 86.5}, False),
    ],
)
def test_a_weight_exactly_at_a_limit_is_judged_as_by_hand(kind, weights, opens):
    enrolled = event("enrolled", 0, profile={"height_cm": 200})
    participant = person([enrolled, *(weigh(*each) for each in weights.items())], program="clinic")
    assert bool(story(participant, kind)) == opens
