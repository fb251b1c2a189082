from tests.support import event, losing, on, person, play, story, visit, weigh, why

ABSENCE = ("silent", "missed_appointments", "dropout_risk")


def first_day(replay, status):
    return min(day for day, each in replay.statuses.items() if each == status)


def test_an_enrolment_and_then_nothing_is_one_silent_on_time():
    assert story(person([event("enrolled", 0)], until=100)) == [("silent", 15, None)]


def test_clocks_run_from_starts_on():
    assert story(person([event("enrolled", 0, starts_on=on(30))], until=60)) == [
        ("silent", 45, None)
    ]


def test_a_daily_weigher_is_silent_after_a_week_and_a_relapse_is_a_new_alert():
    participant = person([*losing(4), weigh(13, 98.7)], until=25)
    assert story(participant, "silent") == [("silent", 11, 13), ("silent", 21, None)]
    first, second = participant.alerts
    assert first.id != second.id
    assert why(first) == (
        "No weigh-in, visit or logged activity in the 8 days since 9 Jan 2025; expected every day."
    )


def test_silence_turns_into_a_lapse_and_a_dropout_and_a_return_undoes_both():
    replay = play([*losing(4), weigh(300, 99)])
    assert (first_day(replay, "lapsed"), first_day(replay, "dropped_out")) == (31, 185)
    assert story(replay.participants["p1"]) == [("silent", 11, 185), ("low_response", 300, None)]
    assert replay.statuses[300] == "active"


def test_silence_raises_the_risk_without_any_event():
    risks = [person(losing(30), until=day).scores["engagement"] for day in (29, 35, 50)]
    assert risks[0] < 0.1 < risks[1] < risks[2]


def test_starters_alert_only_on_simulated_people_unless_asked():
    assert story(person(losing(30), 55), "dropout_risk") == []
    for participant in (
        person(losing(30, source="simulated"), 55),
        person(losing(30), 55, alert_on_starters=True),
    ):
        (alert,) = [alert for alert in participant.alerts if alert.kind == "dropout_risk"]
        assert "starter" in why(alert)


def test_an_exit_resolves_and_nothing_follows():
    participant = person([event("enrolled", 0), event("exited", 20, reason="moved")], until=50)
    assert (participant.summary.status, story(participant)) == ("exited", [("silent", 15, 20)])
    assert participant.scores == {}


def test_a_weigh_in_does_not_end_a_pause_and_silence_counts_from_its_end():
    replay = play([*losing(10), event("paused", 10, until=on(24)), weigh(13, 98.7)], until=40)
    assert {replay.statuses[day] for day in range(10, 25)} == {"paused"}
    assert story(replay.participants["p1"]) == [("silent", 32, None)]


def test_resuming_ends_an_open_pause():
    events = [*losing(10), event("paused", 10), event("resumed", 100)]
    assert story(person(events, until=110)) == [("silent", 108, None)]


def test_two_misses_in_a_row_open_and_attending_resolves():
    statuses = ["attended", "missed", "attended", "missed", "cancelled", "missed", "attended"]
    events = [visit(7 * week, status) for week, status in enumerate(statuses)]
    assert story(person(events), "missed_appointments") == [("missed_appointments", 35, 42)]


def test_on_one_day_attended_beats_cancelled_which_beats_missed():
    misses = [visit(0), visit(3, "missed"), visit(6, "missed")]
    assert story(person([*misses, visit(6, "cancelled")])) == []
    assert person([*misses, visit(6, "cancelled"), visit(6)]).summary.last_active == on(6)


def test_a_group_that_goes_monthly_and_closes_for_two_weeks_is_never_absent():
    closed = range(45, 59)
    sessions = [d for d in (*range(0, 112, 7), *range(136, 365, 30)) if d not in closed]
    events = [event("enrolled", 0), *map(visit, sessions)]
    rules = {"closures": [on(day) for day in closed]}
    participant = person(events, until=380, program="group", **rules)
    assert (story(participant), participant.summary.status) == ([], "completed")


def test_closures_and_entry_lag_delay_silence():
    weekly = [visit(day) for day in (0, 7, 14, 21)]
    assert story(person(weekly, 70, "group")) == [("silent", 21 + 15 + 7, None)]
    closures = [on(day) for day in range(25, 39)]
    assert story(person(weekly, 70, "group", closures=closures)) == [("silent", 57, None)]


def test_a_silence_from_the_weekly_phase_outlasts_it():
    assert story(person([*map(visit, range(0, 85, 7))], 140, "group")) == [("silent", 106, None)]


def test_a_clinic_patient_who_keeps_every_visit_is_never_absent():
    events = losing(14) + [weigh(day, 96 - day / 50) for day in range(73, 400, 60)]
    replay = play(events, program="clinic")
    assert set(replay.statuses.values()) == {"active"}
    assert story(replay.participants["p1"], *ABSENCE) == []
    assert person(events, until=73, program="clinic").summary.pattern is None


def test_one_missed_clinic_visit_alerts_that_day():
    events = [*losing(14), visit(73), visit(133, "missed")]
    assert story(person(events, program="clinic"), *ABSENCE) == [("missed_appointments", 133, None)]


def test_nobody_is_absent_before_their_booked_visit_unless_they_weigh_at_home():
    booking = visit(100, "scheduled")
    replay = play([visit(0), weigh(0, 90), booking], until=105)
    assert story(replay.participants["p1"]) == [("silent", 101, None)]
    assert first_day(replay, "lapsed") == 101
    assert story(person([*losing(5), booking], until=20)) == [("silent", 12, None)]


def test_a_year_of_bookings_does_not_hide_someone_who_left():
    events = [visit(0), *(visit(day, "scheduled") for day in range(7, 365, 7))]
    assert story(person(events, until=30)) == [("silent", 15, None)]


def test_stopping_in_week_2_of_11_is_dropping_out():
    enrolled = event("enrolled", 0, ends_on=on(77))
    assert person([enrolled, *losing(10)], until=90).summary.status == "dropped_out"
    assert person([enrolled, *losing(70)], until=300).summary.status == "completed"


def test_a_screening_weight_does_not_start_the_clocks():
    participant = person([weigh(0, 90), event("enrolled", 12)], until=40)
    assert story(participant) == [("silent", 27, None)]
    assert participant.summary.first_kg == 90


def test_an_enrolment_starts_anew_exactly_when_they_had_dropped_out():
    visits = [event("enrolled", 0), *(weigh(day, 90) for day in (0, 30, 60, 90))]
    gone = first_day(play(visits, until=400), "dropped_out")
    assert person([*visits, event("enrolled", gone - 1, coach="c")]).summary.weigh_ins == 4
    summary = person([*visits, event("enrolled", gone)]).summary
    assert (summary.weigh_ins, summary.status) == (0, "active")


def test_correcting_a_miss_resolves_the_alert():
    events = [visit(0), visit(7, "missed"), visit(14, "missed", event_id="m")]
    participant = person([*events, event("retracted", 15, target_id="m")])
    assert story(participant, "missed_appointments") == [("missed_appointments", 14, 15)]


def test_weighing_at_home_does_not_resolve_a_missed_monthly_visit():
    events = [*map(visit, range(0, 91, 30)), visit(120, "missed"), *losing(20, start=121)]
    assert story(person(events), "missed_appointments") == [("missed_appointments", 120, None)]


def test_a_booking_or_a_late_pause_does_not_turn_leaving_into_completing():
    left = [event("enrolled", 0, ends_on=on(77)), visit(0), visit(7)]
    for extra in (visit(77, "scheduled"), event("paused", 100, until=on(101))):
        assert person([*left, extra], until=110).summary.status == "dropped_out"


def test_a_later_booking_counts_when_one_passed_without_an_outcome():
    events = [visit(0), visit(30, "scheduled"), visit(120, "scheduled")]
    assert story(person(events, until=125, program="clinic")) == [("silent", 121, None)]


def test_a_short_pause_does_not_end_a_long_one():
    events = [*losing(10), event("paused", 10, until=on(70)), event("paused", 20, until=on(25))]
    assert story(person(events, until=80)) == [("silent", 78, None)]


def test_silence_mentions_readings_that_are_held():
    (alert,) = person([*losing(20), *(weigh(day, 110) for day in range(20, 28))]).alerts
    assert "apart from 8 held readings" in why(alert)


def test_details_alone_restart_nothing():
    details = event("enrolled", 20, coach="c", details_only=True)
    assert story(person([weigh(0, 90), details], until=25)) == [("silent", 15, None)]
    summary = person([weigh(0, 90), event("exited", 5), details], until=20).summary
    assert (summary.status, summary.coach) == ("exited", "c")


def test_starting_on_a_closure_keeps_the_presets_gap():
    participant = person([event("enrolled", 0)], until=40, program="clinic", closures=[on(0)])
    assert (participant.summary.expected_gap, participant.alerts) == (60, [])


def test_nine_months_of_sessions_complete_a_group_program():
    def status(days):
        misses = [visit(day, "missed") for day in (301, 329, 357)]
        return person([*map(visit, days), *misses], 478, "group").status

    sessions = [*range(0, 106, 7), *range(133, 274, 28)]
    assert (len(sessions), status(sessions)) == (22, "completed")
    assert status(sessions[:-1]) == "dropped_out"
    assert status([0, *range(238, 274, 7)]) == "dropped_out"


def test_a_far_booking_neither_resolves_a_silence_nor_keeps_anyone_active():
    came = [*map(visit, range(0, 22, 7)), *(visit(day, "cancelled") for day in range(28, 50, 7))]
    gone = person([*came, visit(355, "scheduled")], 304)
    assert (gone.status, story(gone, "silent")) == ("dropped_out", [("silent", 36, 209)])
    assert person([*came, visit(121, "scheduled")], 120).status == "active"
    assert person([*came, visit(122, "scheduled")], 120).status == "lapsed"


def test_a_booking_is_as_far_as_it_is_from_the_miss_or_booking_before_it():
    for before in ("missed", "scheduled"):
        visits = [visit(0), visit(90, before), visit(180, "scheduled")]
        assert person(visits, 179).status == "active"
    assert (
        person([visit(0), visit(90, "scheduled"), visit(300, "scheduled")], 179).status == "lapsed"
    )
