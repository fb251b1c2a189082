import numpy as np

from tests.support import Program, daily, event, on, person, play, story, weigh, why


def through(*corners):
    """Daily weights on straight lines through (day, kg) corners."""
    days, weights = zip(*corners, strict=True)
    return daily(np.interp(range(days[-1] + 1), days, weights))


def test_regain_opens_at_2_3_kg_and_resolves_under_1_4():
    events = through((0, 100), (60, 92), (90, 96), (120, 94.3), (150, 94.3), (180, 92))
    participant = person(events)
    ((_, opened, resolved),) = story(participant, "regain")
    assert 80 < opened < 90
    assert 150 < resolved < 175
    assert "up 2.3 kg" in why(participant.alerts[0]) or "up 2.4 kg" in why(participant.alerts[0])


def test_regain_after_discharge_shows_at_the_first_visit():
    events = [weigh(0, 120), weigh(14, 115), weigh(74, 119.5), weigh(134, 120)]
    assert story(person(events, program="clinic")) == [("regain", 74, None)]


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
    assert story(person(through((0, 100), (100, 98.5)))) == [("slow_start", 28, 84)]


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


def test_people_who_are_doing_well_are_left_alone():
    rng, events = np.random.default_rng(11), []
    for who in range(100):
        weights = rng.uniform(80, 130) - 0.9 / 7 * np.arange(140) + rng.normal(0, 0.5, 140)
        events += daily(weights.round(1), who=f"p{who}", source="simulated")
    assert sum(bool(each.alerts) for each in play(events).participants.values()) <= 5


def test_rapid_loss_stays_open_when_the_next_weight_comes_soon():
    events = [weigh(0, 150), weigh(85, 128), weigh(92, 126)]
    assert story(person(events, program="clinic"), "rapid_loss") == [("rapid_loss", 85, None)]


def test_old_weights_do_not_open_rapid_loss(on_sqlite):
    program = Program(on_sqlite)
    for day, who in ((40, "fresh"), (190, "old")):
        program.day(day, *daily(np.linspace(130, 121, 30), who=who))
        assert ("rapid_loss" in [kind for kind, *_ in program.story(who)]) == (who == "fresh")
