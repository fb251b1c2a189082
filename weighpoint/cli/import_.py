from shlex import quote
from typing import TYPE_CHECKING, Annotated

from typer import Option

from streams.errors import Unreadable
from weighpoint.cli import flags
from weighpoint.cli.models import check_after_import
from weighpoint.cli.terminal import counted, progress, say, warn

if TYPE_CHECKING:
    from streams.engine.preview import Comparison, Correction, Preview
    from weighpoint.cli.reading import Input

_LISTED = 200  # corrections and rejections in a dry run
_NAMED = 20
_TELL_APART = "rename one in the file, or give --column HEADING=namesake for a column that differs"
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
    program: Annotated[
        str | None,
        Option(metavar="NAME", help="The program of those for whom the files name none."),
    ] = None,
    column: Annotated[
        list[str] | None,
        Option(metavar="HEADING=USE", help="What a column holds, or `ignore`. May be repeated."),
    ] = None,
    person: Annotated[
        list[str] | None,
        Option(metavar="ID=RECORD", help="Whose an id's rows are, if asked. May be repeated."),
    ] = None,
    unit: flags.Unit = None,
    date_order: flags.DateOrder = None,
    timezone: flags.Timezone = None,
    encoding: flags.Encoding = None,
    participant: flags.Participant = None,
) -> None:
    """Load files, or the folder of an export, into the store. Raises only what holds now."""
    from contextlib import ExitStack

    from streams.database import installation, lists, snapshot, surveys
    from streams.database import settings as stored
    from streams.engine import importing, sweep
    from streams.engine.preview import advice, compare, preview
    from streams.engine.timing import watermark
    from streams.files.options import ReadOptions
    from streams.monitor.alerts import KINDS
    from weighpoint import wiring
    from weighpoint.cli.reading import read_all, tally
    from weighpoint.settings import load_settings

    settings = load_settings()
    stated = wiring.stated_by(settings, wiring.folder_for(settings))
    snapshots = {file: snapshot.check(file) for file in filter(None, map(snapshot.file_in, files))}
    others = [path for path in files if not snapshot.file_in(path)]
    with ExitStack() as stack:
        # Nothing is made or stored until every file has been read.
        opening = wiring.opened(settings, stated)
        engine = stack.enter_context(opening) if wiring.exists(settings) else None
        values = stored.merged(engine.db, stated) if engine else stated.values
        rules = (programs := stored.programs_of(values)).default
        if program is not None and not programs.knows(program):
            raise Unreadable(f"--program: {program[:60]} is neither a program nor a preset.")
        columns, people = _pairs("--column", column), _pairs("--person", person)
        options = ReadOptions(
            unit, date_order, timezone, encoding, participant, columns, source, people, program
        )
        db = engine.db if engine else None
        given = read_all(others, options, rules, db)
        for line in advice(given.reading, engine.people if engine else None, programs):
            warn(line)
        if dry_run:
            for path, size in snapshots.items():
                say(f"{path}: a snapshot of {counted(size, 'participant')}")
            _describe(given, preview(given.reading, engine.people if engine else None, rules))
            return

        compared = compare(given.reading, db)
        if questions := _questions(given, compared, replace):
            raise Unreadable("\n".join(["Nothing was imported.", *questions]))

        engine = engine or stack.enter_context(opening)
        for change in wiring.store_settings(engine):
            say(change)
        with progress() as bar:
            task = bar.add_task("Importing", total=sum(snapshots.values()) + given.reading.count)
            for path in snapshots:
                for restored in importing.restore_file(engine, path):
                    bar.advance(task, restored)
            outcomes = importing.apply(
                given.reading, engine, "terminal", lambda batch: bar.advance(task, len(batch))
            )
            sweep.catch_up(engine)  # those who are not in these files may be overdue
        check_after_import(engine, settings)
        standing, seen = lists.open_by_kind(engine.db), installation.read(engine.db)
        config, (_, behind) = engine.people.config, watermark(seen, engine.clock())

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
    if notice := config.models.notice(config.rules):
        say(notice)
    for stop in surveys.stored(seen).overdue:
        warn(stop.notice)
    given.report()


def _pairs(flag: str, given: list[str] | None) -> dict[str, str]:
    pairs = {
        left.strip(): right.strip() for left, _, right in (e.rpartition("=") for e in given or ())
    }
    if not all(each.isprintable() and 0 < len(each) <= 200 for each in (*pairs, *pairs.values())):
        raise Unreadable(f"{flag} takes two names with = between them.")
    return pairs


def _questions(given: "Input", compared: "Comparison", replace: bool) -> list[str]:
    """Each has to be answered before the files are imported."""
    questions = [
        f"Does the column {heading} change what a row means? Give --column "
        f"{quote(f'{heading}=ignore')} if not; else deleted, cancelled, missed or left_on."
        for heading in given.reading.doubtful
    ]
    for id, question, same, other in compared.doubts[:_NAMED]:
        no = f"give --person {quote(f'{id}={other}')}" if other else _TELL_APART
        questions.append(f"{question} If so, give --person {quote(f'{id}={same}')}. If not, {no}.")
    if (more := len(compared.doubts) - _NAMED) > 0:
        questions.append(f"There are {more:,} more such questions.")
    if compared.contradiction and not replace:
        questions.append(f"{compared.contradiction} {_WAYS_ON}")
    return questions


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
    if reading.blanks:
        say(f"{counted(reading.blanks, 'blank')} would count as missed.")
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
    for warning in (*_questions(given, result, replace=False), *result.warnings):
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
