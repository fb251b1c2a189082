from typing import TYPE_CHECKING, Annotated

from typer import Option

from weighpoint.cli import flags
from weighpoint.cli.terminal import counted, progress, say, warn

if TYPE_CHECKING:
    from streams.engine.preview import Correction, Preview
    from weighpoint.cli.reading import Input

_LISTED = 200  # corrections and rejections in a dry run
_NAMED = 20
_WAYS_ON = "If it is a correction, give --replace. If it is from elsewhere, give --source NAME."


def import_(
    files: flags.Files,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Say what the files hold and would change. Stores nothing.")
    ] = False,
    replace: Annotated[
        bool, Option("--replace", help="It corrects an earlier file, though it changes most of it.")
    ] = False,
    source: Annotated[
        str | None,
        Option(
            metavar="NAME", help="Where its weights and visits are from. It corrects only those."
        ),
    ] = None,
    unit: flags.Unit = None,
    date_order: flags.DateOrder = None,
    timezone: flags.Timezone = None,
    encoding: flags.Encoding = None,
    participant: flags.Participant = None,
) -> None:
    """Load files, or the folder of an export, into the store. Raises only what holds now."""
    from contextlib import ExitStack

    from streams.database import installation, lists, snapshot
    from streams.database import settings as stored
    from streams.engine import importing, survey, sweep
    from streams.engine.preview import compare, preview
    from streams.errors import Unreadable
    from streams.events.schema import Event
    from streams.files.options import ReadOptions
    from streams.monitor.alerts import KINDS
    from streams.monitor.presets import GapSurvey
    from weighpoint import wiring
    from weighpoint.cli.reading import read_all, tally
    from weighpoint.settings import load_settings

    settings, gaps = load_settings(), GapSurvey()
    stated = wiring.stated_by(settings, wiring.folder_for(settings))
    snapshots = {file: snapshot.check(file) for file in filter(None, map(snapshot.file_in, files))}
    others = [path for path in files if not snapshot.file_in(path)]
    with ExitStack() as stack:
        # Nothing is made or stored until every file has been read.
        engine = (
            stack.enter_context(wiring.opened(settings, stated))
            if wiring.exists(settings)
            else None
        )
        rules = stored.rules_of(stored.merged(engine.db, stated) if engine else stated.values)
        options = ReadOptions(unit, date_order, timezone, encoding, participant, source=source)
        db = engine.db if engine else None
        given = read_all(others, options, rules, db)
        if dry_run:
            for path, people in snapshots.items():
                say(f"{path}: a snapshot of {counted(people, 'participant')}")
            _describe(given, preview(given.reading, engine.people if engine else None, rules))
            return

        compared = compare(given.reading, db)
        if compared.contradiction and not replace:
            raise Unreadable(f"Nothing was imported. {compared.contradiction} {_WAYS_ON}")

        engine = engine or stack.enter_context(wiring.opened(settings, stated))
        for change in wiring.store_settings(engine):
            say(change)
        with progress() as bar:
            task = bar.add_task("Importing", total=sum(snapshots.values()) + given.reading.count)
            for path in snapshots:
                for restored in importing.restore_file(engine, path):
                    bar.advance(task, restored)

            def advance(batch: list[Event]) -> None:
                gaps.add(batch)
                bar.advance(task, len(batch))

            outcomes = importing.apply(given.reading, engine, "terminal", advance)
            sweep.catch_up(engine)  # those who are not in these files may be overdue
        standing, seen = lists.open_by_kind(engine.db), installation.read(engine.db)
        config, (_, behind) = engine.people.config, engine.watermark(seen, engine.clock())

    if snapshots:
        say(f"Restored {counted(sum(snapshots.values()), 'participant')}.")
    if outcomes or not snapshots:
        say(f"Imported {tally(outcomes)}.")
    if compared.going_back:
        say("These went back to an earlier file's value. If it was an old copy, undo the import.")
        _list(compared.going_back)
    if behind:
        say("The workers have not caught up with Kafka, and alerts may wait until they have.")
    say(
        f"Open alerts: {', '.join(f'{standing[k]:,} {k}' for k in KINDS if standing[k]) or 'none'}."
    )
    if notice := config.models.notice(config.rules.alert_on_starters):
        say(notice)
    for stop in survey.stored(seen).overdue:
        warn(stop.notice)
    given.report()
    given.advise(config.rules, gaps)


def _describe(given: "Input", result: "Preview") -> None:
    from weighpoint.cli.reading import describe, tally

    reading = given.reading
    for found in reading.found:
        say(describe(found))
        for heading, use in found.columns[:_LISTED]:
            say(f"  {heading}: {use}")
    if result.kinds:
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in result.kinds.items())
        say(f"From {' to '.join(result.days)}: {kinds}.")
    if result.extremes:
        say(f"Weights run from {' to '.join(result.extremes)}.")
    for sample in result.samples:
        say(f"  {', '.join(sample)}")
    if result.newcomers:
        more = result.new_people - _NAMED
        say(f"New: {', '.join(result.newcomers[:_NAMED])}" + f" and {more:,} more" * (more > 0))
    people = f"{counted(reading.people, 'participant')} ({result.new_people:,} new)"
    say(f"Would import {tally(result.outcomes)} for {people}.")
    _list(result.corrections)
    if result.going_back:
        warn(f"{counted(len(result.going_back), 'cell')} would go back. Is it an old copy?")
    if result.contradiction:
        warn(f"{result.contradiction} {_WAYS_ON}")
    for warning in result.warnings:
        warn(warning)
    if result.superseded:
        say(f"{counted(result.superseded, 'value')} retracted before would stay so.")
    given.report(_LISTED, "would be rejected")
    say("Nothing was stored.")


def _list(corrections: list["Correction"]) -> None:
    for each in corrections[:_LISTED]:
        say(f"  {each.participant_id}, {each.time}: {each.before} becomes {each.after}")
    if len(corrections) > _LISTED:
        say(f"  and more; these are the first {_LISTED}")
