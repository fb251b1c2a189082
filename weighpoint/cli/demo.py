import time
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from typer import Option

from weighpoint.cli.terminal import say


def demo(
    participants: Annotated[int, Option(min=1)] = 60,
    days: Annotated[int, Option(min=1, max=3650, help="How long the program runs.")] = 150,
    pace: Annotated[float, Option(min=0, help="Seconds for each simulated day.")] = 0.12,
    seed: Annotated[int, Option(min=0)] = 0,
) -> None:
    """Watch a simulated program run through the engine. Needs no set-up, and keeps nothing."""
    from contextlib import closing

    from streams.engine import Engine
    from streams.events.schema import Event
    from streams.events.times import day_at, midnight, stamp, to_date
    from streams.models.scorer import Models
    from streams.monitor.rules import rules_for
    from streams.store.people import everyone
    from streams.store.sqlite import SqliteStore
    from trainers.simulator import simulate
    from weighpoint.cli.summary import summarise

    today = day_at(time.time(), "UTC")
    events = simulate(participants, seed, today, intake_days=days)
    by_day: defaultdict[int, list[Event]] = defaultdict(list)
    for event in events:
        by_day[stamp(event.time).day("UTC")].append(event)
    period, now, models = range(today - days + 1, today + 1), 0.0, Models()

    say(f"A simulated program of {participants} people, {days} days in fast forward.\n", "bold")
    with TemporaryDirectory() as folder, closing(SqliteStore(Path(folder, "demo.db"))) as store:
        engine = Engine(store, rules_for(), models, clock=lambda: now)
        for day in period:
            now = midnight(day, "UTC") + 20 * 3600
            for participant, alert in engine.apply(by_day[day]).changes + engine.sweep().changes:
                line = f"{to_date(day)}  {participant.id}  {alert.kind:19}  "
                if alert.resolved_on:
                    say(line + "resolved", "green")
                else:
                    say(line + alert.reason, "red" if alert.kind == "rapid_loss" else None)
            time.sleep(pace)
        say()
        summarise(list(everyone(store)), f"Monitored {len(events):,} events", period)
    say(models.notice(alert_on_starters=False) or "")
