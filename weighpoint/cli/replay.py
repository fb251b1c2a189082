from datetime import datetime
from pathlib import Path
from typing import Annotated

from typer import Option

from weighpoint.cli import flags
from weighpoint.cli.terminal import progress, say, warn


def replay(
    files: flags.Files,
    out: flags.OutFolder,
    as_of: Annotated[
        datetime | None, Option(formats=["%Y-%m-%d"], metavar="DATE", help="The last day to play.")
    ] = None,
    models: Annotated[Path | None, Option(metavar="DIR", help="A folder of models.")] = None,
    program: flags.Program = None,
    unit: flags.Unit = None,
    date_order: flags.DateOrder = None,
    timezone: flags.Timezone = None,
    encoding: flags.Encoding = None,
    participant: flags.Participant = None,
) -> None:
    """Play a history day by day and write what the monitor saw. Stores and sends nothing."""
    from streams.engine.replay import Replay
    from streams.events.times import to_day
    from streams.files.options import ReadOptions
    from weighpoint import tables
    from weighpoint.cli.reading import read_all, tally
    from weighpoint.cli.summary import summarise
    from weighpoint.scores import ScoreLog
    from weighpoint.settings import load_settings
    from weighpoint.wiring import models_in

    settings = load_settings(program=program, models=models)
    programs, scorer = settings.monitor_programs(), models_in(settings)
    rules = programs.default
    reading = read_all(files, ReadOptions(unit, date_order, timezone, encoding, participant), rules)
    played = Replay(reading.events, programs, scorer, to_day(as_of.date()) if as_of else None)

    with tables.table(out / "scores.csv", tables.SCORES) as add_score, progress() as bar:
        task, scores = (
            bar.add_task("Replaying", total=len(played.days)),
            ScoreLog(add_score, scorer, len(played.states)),
        )
        for day, who, stepped in played.play():
            scores.add(day, who, stepped)
            bar.update(task, completed=day - played.days.start)
    reading.note(played.troubled)
    everyone = list(played.participants.values())
    tables.write_tables(out, everyone, reading.rejections)

    summarise(everyone, f"Replayed {tally(played.outcomes)}", played.days)
    if notice := scorer.notice(rules):
        say(notice)
    if notice := programs.notice(programs.unknown_in(reading.events)):
        warn(notice)
    for stop in played.stops:
        warn(stop.notice)
    say(f"Wrote participants.csv, alerts.csv, scores.csv and rejected.csv to {out}")
    reading.report()
    reading.advise(programs)
