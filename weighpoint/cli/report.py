from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from streams.errors import WeighpointError
from weighpoint.cli import flags
from weighpoint.cli.terminal import counted, progress, say

if TYPE_CHECKING:
    from streams.events.options import ReadOptions
    from streams.models.scorer import Models
    from trainers.reports.source import Source
    from weighpoint.settings import Settings

Kind = Literal["program", "trajectories", "backtest"]
_FILES = "A history, or the folder of an export. Without any, the store."
_BACKTEST = "For the backtest"


def report(
    kind: Annotated[Kind, Argument(metavar="REPORT", help="program, trajectories or backtest.")],
    out: flags.OutFolder,
    files: Annotated[list[Path] | None, Argument(metavar="[FILE]...", help=_FILES)] = None,
    models: Annotated[Path | None, Option(metavar="DIR", help="A folder of models.")] = None,
    contacts_per_week: Annotated[
        int | None, Option(min=1, help="How many there is time for.", rich_help_panel=_BACKTEST)
    ] = None,
    caseload: Annotated[
        int | None, Option(min=1, help="Among how many participants.", rich_help_panel=_BACKTEST)
    ] = None,
    program: flags.Program = None,
    unit: flags.Unit = None,
    date_order: flags.DateOrder = None,
    timezone: flags.Timezone = None,
    encoding: flags.Encoding = None,
    participant: flags.Participant = None,
) -> None:
    """Write a report as one HTML page, with its numbers as CSV. Stores and sends nothing."""
    from streams.events.options import ReadOptions
    from streams.models.scorer import Models
    from weighpoint.report_files import report_files
    from weighpoint.settings import load_settings
    from weighpoint.tables import replacing

    settings = load_settings(program=program, models=models)
    stated = {"contacts_per_week": contacts_per_week, "caseload": caseload}
    options = settings.train.model_copy(update={k: v for k, v in stated.items() if v})
    how = ReadOptions(unit, date_order, timezone, encoding, participant)
    source = _from_files(files, how, settings) if files else _from_store(settings)

    with progress() as bar:
        task = bar.add_task("Working", total=None)
        if kind == "trajectories":
            from trainers.reports.trajectories import trajectory_report

            document = trajectory_report(source)
        elif kind == "program":
            from trainers.reports.program import program_report

            if not source.lived:
                _replay_alerts(source, Models(settings.models))
            document = program_report(source, options)
        else:
            from trainers.reports.backtest import backtest_report

            scorer = Models(settings.models)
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


def _from_store(settings: "Settings") -> "Source":
    from contextlib import closing

    from streams.store import is_redis
    from streams.store.people import everyone
    from trainers.reports.source import Source
    from weighpoint.wiring import store_for

    if not is_redis(settings.store) and not Path(settings.store).expanduser().exists():
        raise WeighpointError(
            f"There is no store at {settings.store}. Name the files to report on."
        )
    with closing(store_for(settings)) as store:
        return Source(list(everyone(store)), settings.monitor_rules(), lived=True)


def _from_files(paths: list[Path], how: "ReadOptions", settings: "Settings") -> "Source":
    from streams import snapshot
    from streams.monitor.history import History
    from streams.monitor.participant import Participant
    from trainers.reports.source import Source, gather
    from weighpoint.cli.reading import read_all

    rules, exported = settings.monitor_rules(), dict[str, Participant]()
    saved = {path: path / snapshot.FILE if path.is_dir() else path for path in paths}
    saved = {path: file for path, file in saved.items() if file.name == snapshot.FILE}
    for file in saved.values():
        for person in snapshot.people(file):
            blank = Participant(History(person.id, rules.timezone))
            snapshot.absorb(exported.setdefault(person.id, blank), person.state)
    source = Source([exported[id] for id in sorted(exported)], rules, lived=True)
    if not (others := [path for path in paths if path not in saved]):
        return source
    reading = read_all(others, how, rules)
    people, troubled = gather([*source.events(), *reading.events], rules)
    reading.note(troubled)
    reading.report()
    reading.advise(rules)
    return Source(people, rules, rejections=reading.rejections)


def _replay_alerts(source: "Source", models: "Models") -> None:
    """Gives everyone the alerts that the monitor would have raised."""
    from collections import deque

    from streams.replay import Replay

    played = Replay(source.events(), source.rules, models, source.last_day)
    deque(played.play(), maxlen=0)
    for each in source.participants:
        each.alerts = played.participants.get(each.id, each).alerts
