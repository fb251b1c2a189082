from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from streams.errors import WeighpointError
from weighpoint.cli import flags
from weighpoint.cli.terminal import counted, progress, say, warn

if TYPE_CHECKING:
    from streams.files.options import ReadOptions
    from streams.models.scorer import Models
    from trainers.reports.source import Source
    from weighpoint.settings import Settings

Kind = Literal["program", "cdc", "outreach", "trajectories", "backtest"]
_FILES = "A history, or the folder of an export. Without any, the store."
_PROGRAM = "One program. Where nobody is in it, its rules take the place of the default's."
_BACKTEST = "For the backtest"
_WHOM = "Whom the program or cdc report is about"
_SHARE = "Write a rounded copy of program or trajectories, with no small cells and no names."


def _day(flag: str, help: str) -> Any:
    return Option(
        flag, formats=["%Y-%m-%d"], metavar="YYYY-MM-DD", help=help, rich_help_panel=_WHOM
    )


def report(
    kind: Annotated[
        Kind, Argument(metavar="REPORT", help="program, cdc, outreach, trajectories or backtest.")
    ],
    out: flags.OutFolder,
    files: Annotated[list[Path] | None, Argument(metavar="[FILE]...", help=_FILES)] = None,
    share: Annotated[bool, Option("--share", help=_SHARE)] = False,
    group: Annotated[
        str | None,
        Option("--group", "--class", metavar="NAME", help="One group.", rich_help_panel=_WHOM),
    ] = None,
    coach: Annotated[
        str | None, Option(metavar="NAME", help="One coach's people.", rich_help_panel=_WHOM)
    ] = None,
    first: Annotated[datetime | None, _day("--from", "Who started on or after this day.")] = None,
    last: Annotated[datetime | None, _day("--to", "Who started on or before this day.")] = None,
    models: Annotated[Path | None, Option(metavar="DIR", help="A folder of models.")] = None,
    contacts_per_week: Annotated[
        int | None, Option(min=1, help="How many there is time for.", rich_help_panel=_BACKTEST)
    ] = None,
    caseload: Annotated[
        int | None, Option(min=1, help="Among how many participants.", rich_help_panel=_BACKTEST)
    ] = None,
    program: Annotated[str | None, Option(metavar="NAME", help=_PROGRAM)] = None,
    unit: flags.Unit = None,
    date_order: flags.DateOrder = None,
    timezone: flags.Timezone = None,
    encoding: flags.Encoding = None,
    participant: flags.Participant = None,
) -> None:
    """Write a report as one HTML page, with its numbers as CSV. Stores and sends nothing."""
    from streams.files.options import ReadOptions
    from trainers.reports.choice import EVERYONE, Choice
    from weighpoint.report_files import report_files
    from weighpoint.settings import load_settings
    from weighpoint.tables import replacing
    from weighpoint.wiring import models_in

    choice = Choice(group, coach, first.date() if first else None, last.date() if last else None)
    if choice != EVERYONE and kind not in ("program", "cdc"):
        raise WeighpointError(
            "--group, --coach, --from and --to are for the program and cdc reports."
        )
    if share and kind not in ("program", "trajectories"):
        raise WeighpointError(
            f"The {kind} report has no copy to share, so nothing was written. Only the program and "
            "trajectories reports can hide small cells. For a funder, run `report program --share`."
        )
    settings = load_settings(models=models)
    stated = {"contacts_per_week": contacts_per_week, "caseload": caseload}
    options = settings.train.model_copy(update={k: v for k, v in stated.items() if v})
    how = ReadOptions(unit, date_order, timezone, encoding, participant)
    scorer = models_in(settings)
    if files:
        source = _from_files(files, how, settings, program)
    else:
        source, adopted = _from_store(settings, program)
        scorer = scorer if settings.models else adopted
    if len(source.parts) > 1:
        choice = replace(choice, program=program)
        if kind == "backtest" and not program:
            names = ", ".join(part.rules.name for part in source.parts)
            raise WeighpointError(f"A backtest is of one program. Give --program: {names}.")
    if kind != "outreach":
        source = source.only(program)

    with progress() as bar:
        task = bar.add_task("Working", total=None)
        if share:
            from trainers.reports.sharing import shared_program_report, shared_trajectory_report

            if kind == "program":
                document = shared_program_report(source, options, choice)
            else:
                document = shared_trajectory_report(source)
        elif kind == "cdc":
            from trainers.reports.cdc import cdc_report

            document = cdc_report(source, settings.cdc, choice)
        elif kind == "outreach":
            from trainers.reports.outreach import outreach_report

            document = outreach_report(source, program)
        elif kind == "trajectories":
            from trainers.reports.trajectories import trajectory_report

            document = trajectory_report(source)
        elif kind == "program":
            from trainers.reports.program import program_report

            if not source.lived:
                _replay_alerts(source, scorer)
            document = program_report(source, options, choice)
        else:
            from trainers.reports.backtest import backtest_report

            document = backtest_report(
                source, scorer, options, lambda done: bar.update(task, total=1, completed=done)
            )

    written = report_files(document)
    for name, text in written.items():
        if text is None:  # an earlier run's numbers must not pass for this one's
            (out / name).unlink(missing_ok=True)
        else:
            with replacing(out / name, "w", encoding="utf-8", newline="") as file:
                file.write(text)
    for line in document.findings:
        say(line)
    tables = counted(sum(map(bool, written.values())) - 1, "CSV file")
    say(f"Wrote {kind}.html and {tables} to {out}{' (simulated data)' * source.simulated}")
    if not share:
        say("It may identify people, so only you can read the files.")
    elif others := sorted({path.name for path in out.iterdir()} - written.keys()):
        warn(f"{out} also holds files that are not part of this copy, such as {others[0]}.")


def _from_store(settings: "Settings", program: str | None) -> tuple["Source", "Models"]:
    from streams.database import settings as stored
    from trainers.reports.source import Source
    from weighpoint import wiring

    if not wiring.exists(settings):
        location, _ = wiring.database_location(settings)
        raise WeighpointError(f"There is no store at {location}. Name the files to report on.")
    with wiring.opened(settings) as engine:
        config, people = engine.people.config, list(engine.people.everyone())
        values = stored.read(engine.db) or engine.people.stated.values
    source = Source(people, config.rules, lived=True, programs=config.programs)
    return _with_default(source, values, program), config.models


def _from_files(
    paths: list[Path], how: "ReadOptions", settings: "Settings", program: str | None
) -> "Source":
    """An export brings its programs and its classes' calendars. What is stated here comes first."""
    import json

    from streams.database import calendars, snapshot
    from streams.database import settings as stored
    from streams.database.export import Person
    from streams.monitor.history.log import Row, rebuild
    from streams.monitor.participant import participants
    from trainers.reports.source import Source, gather
    from weighpoint.cli.reading import read_all
    from weighpoint.wiring import stated_by

    logs, values, dates = dict[str, list[Row]](), dict[str, Any](), list[tuple[str, str]]()
    saved = {
        path: path if path.name == snapshot.LINES else snapshot.file_in(path) for path in paths
    }
    for file in filter(None, saved.values()):
        for part in snapshot.parts(file):
            if isinstance(part, Person):
                logs.setdefault(part.id, []).extend(part.rows)
            elif part.table == "settings":
                values[part.values["name"]] = json.loads(part.values["value"])
            elif part.table == "calendars":
                dates.append((part.values["group"], part.values["days"]))
    values |= stated_by(settings).values
    programs = stored.programs_of(values, calendars.classes(dates))
    rebuilt = rebuild(dict(sorted(logs.items())), programs.timezone)
    people, rules = participants(rebuilt.states, rebuilt.histories()), programs.default
    source = Source(people, rules, lived=True, programs=programs)
    if not (others := [path for path in paths if not saved[path]]):
        return _with_default(source, values, program)

    reading = read_all(others, how, programs.of(program))
    people, troubled = gather([*source.events(), *reading.events], rules)
    reading.note(troubled)
    reading.report()
    source = Source(people, rules, rejections=reading.rejections, programs=programs)
    source = _with_default(source, values, program)
    reading.advise(source.programs)
    if notice := programs.notice(programs.unknown_in(reading.events)):
        warn(notice)
    return source


def _with_default(source: "Source", values: Mapping[str, Any], program: str | None) -> "Source":
    """Where everyone is in one program, naming another has them judged by its rules."""
    from streams.database.settings import programs_of

    if not program or len(source.parts) > 1:
        return source
    programs = programs_of({**values, "rules.program": program}, source.rules.classes)
    return replace(source, rules=programs.default, programs=programs)


def _replay_alerts(source: "Source", models: "Models") -> None:
    """Gives everyone the alerts that the monitor would have raised."""
    from collections import deque

    from streams.engine.replay import Replay

    replay = Replay(source.events(), source.programs, models, source.last_day)
    deque(replay.play(), maxlen=0)
    played = replay.participants
    for each in source.participants:
        each.alerts = played.get(each.id, each).alerts
