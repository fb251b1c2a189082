from typing import Annotated

from typer import Argument, Option

from streams.errors import WeighpointError
from weighpoint.cli.terminal import say

_LATEST = 10


def show(
    participant_id: Annotated[str, Argument(metavar="ID")],
    every_event: Annotated[bool, Option("--all", help="List every event, with its id.")] = False,
) -> None:
    """Show one participant as last assessed."""
    import msgspec

    from streams.models.card import DROPOUT_MODELS
    from streams.monitor.day import Day
    from streams.monitor.participant import cohort_of
    from streams.monitor.rules import reason
    from streams.monitor.weight.readings import readings_of
    from weighpoint.settings import load_settings
    from weighpoint.wiring import opened

    with opened(load_settings()) as engine:
        id = engine.people.situation().aliases.get(participant_id, participant_id)
        everyone, config = engine.people.whole([id]), engine.people.config
    if not everyone:
        raise WeighpointError(f"There is no participant {participant_id!r} in the store.")

    (found,), models = everyone, config.models
    rules = config.programs.of(found.program)
    cohort = cohort_of(everyone, rules)
    s, history = found.summary, found.history
    say(f"{found.id}{' (simulated)' * found.simulated}: {s.status} as of {s.as_of}", "bold")
    say(f"  Program      {found.program}")
    say(f"  Coach        {s.coach or 'unassigned'}")
    say(f"  Last active  {s.last_active or 'never'}; expected gap {s.expected_gap:g} d")
    if s.weigh_ins:
        say(f"  Weight       {s.first_kg:.1f} kg to {s.last_kg:.1f} kg; trend {s.trend_kg:.1f} kg")
    if s.pattern:
        say(f"  Pattern      {s.pattern}{' (provisional)' * s.provisional}; degree {s.degree}")
    day = Day(cohort.states, cohort.today, rules, over=False)
    for name, card in models.cards.items():
        by = f"by {name}{' (starter model)' * card.starter}"
        if name in DROPOUT_MODELS and name in found.scores:
            about = f"version {card.version}, high from {card.threshold:.0%}"
            say(f"  Risk         {found.scores[name]:.0%} {by}; {about}")
        elif name == "early-pattern" and (chances := models.early_patterns(day)[0]):
            pattern, chance = next(iter(chances.items()))
            say(f"  Likeliest    {pattern}, {chance:.0%} {by}")
    if conflicts := history.conflicts():
        say(f"  Conflicts    several events share the id {', '.join(conflicts)}")

    say("\nAlerts" if found.alerts else "\nNo alerts", "bold")
    for alert in found.alerts:
        until = f"to {alert.resolved_on}" if alert.resolved_on else "and open"
        why = reason(alert.kind, found.facts_today(alert, rules))
        say(f"  {alert.opened_on} {until:13}  {alert.kind}: {why}")

    readings = readings_of(cohort.pasts[0].readings, history.entries)
    say(f"\nReadings: {s.weigh_ins} accepted, {s.held} held", "bold")
    for place, reading in enumerate(readings):
        event, held, to_confirm = reading.event, reading.held_because(), reading.to_confirm
        if held or place >= len(readings) - _LATEST:
            remark = f"  held{', to confirm' * to_confirm}: {held}" if held else ""
            say(f"  {event.time:25} {event.weight:6g} {event.unit}  id {event.event_id}{remark}")
    if every_event:
        say("\nEvents", "bold")
        for each in history.events():
            say(msgspec.json.encode(each).decode())
