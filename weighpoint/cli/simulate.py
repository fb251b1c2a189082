import time
from datetime import datetime
from pathlib import Path
from typing import Annotated

from typer import Option

from weighpoint.cli import flags
from weighpoint.cli.terminal import counted, progress, say


def simulate(
    out: Annotated[Path, Option(metavar="FILE", help="The JSON lines file to write.")],
    participants: Annotated[int, Option(min=1)] = 500,
    seed: Annotated[int, Option(min=0)] = 0,
    until: Annotated[
        datetime | None,
        Option(formats=["%Y-%m-%d"], metavar="DATE", help="The last day. Default: yesterday."),
    ] = None,
    program: flags.Program = None,
) -> None:
    """Write the events of a simulated program that has been enrolling people for two years."""
    import msgspec

    from streams.events.times import day_at, to_day
    from trainers.simulator import people
    from weighpoint.settings import load_settings
    from weighpoint.tables import replacing

    settings = load_settings(program=program)
    last_day = to_day(until.date()) if until else day_at(time.time(), settings.timezone) - 1
    cohort, written = people(participants, seed, last_day, settings.monitor_rules().program), 0
    with replacing(out, "wb") as file, progress() as bar:
        for _, events in bar.track(cohort, participants, description="Simulating"):
            file.write(msgspec.json.Encoder().encode_lines(events))
            written += len(events)
    whom = counted(participants, "simulated participant")
    say(f"Wrote {counted(written, 'event')} of {whom} to {out}")
