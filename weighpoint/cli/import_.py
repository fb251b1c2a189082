from typing import TYPE_CHECKING, Annotated

from typer import Option

from weighpoint.cli import flags
from weighpoint.cli.terminal import counted, progress, say, warn

if TYPE_CHECKING:
    from weighpoint.cli.reading import Input
    from weighpoint.settings import Settings

_LISTED = 200  # corrections and rejections in a dry run


def import_(
    files: flags.Files,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Say what the files hold and would change. Stores nothing.")
    ] = False,
    unit: flags.Unit = None,
    date_order: flags.DateOrder = None,
    timezone: flags.Timezone = None,
    encoding: flags.Encoding = None,
    participant: flags.Participant = None,
) -> None:
    """Load files, or the folder of an export, into the store. Raises only what holds now."""
    from contextlib import closing

    from streams import importing, snapshot
    from streams.events.options import ReadOptions
    from streams.events.schema import Event
    from streams.models.scorer import Models
    from streams.monitor.alerts.decide import KINDS
    from streams.monitor.presets import GapSurvey
    from streams.store import lists
    from weighpoint.cli.reading import read_all, tally
    from weighpoint.settings import load_settings
    from weighpoint.wiring import engine_for

    settings = load_settings()
    rules, models = settings.monitor_rules(), Models(settings.models)
    snapshots = {
        path / snapshot.FILE: snapshot.check(path / snapshot.FILE)
        for path in files
        if (path / snapshot.FILE).is_file()
    }
    options = ReadOptions(unit, date_order, timezone, encoding, participant)
    given = read_all(
        [path for path in files if path / snapshot.FILE not in snapshots], options, rules
    )
    if dry_run:
        for path, people in snapshots.items():
            say(f"{path}: a snapshot of {counted(people, 'participant')}")
        _preview(given, settings)
        return

    engine = engine_for(settings, models)
    survey = GapSurvey()
    with closing(engine.store) as store:
        with progress() as bar:
            task = bar.add_task("Importing", total=sum(snapshots.values()) + given.reading.count)
            for path in snapshots:
                for restored in snapshot.restore(engine, path):
                    bar.advance(task, restored)

            def advance(batch: list[Event]) -> None:
                survey.add(batch)
                bar.advance(task, len(batch))

            outcomes = importing.apply(given.reading, engine, advance)
            while engine.sweep().results:  # those who are not in these files may be overdue
                pass
        standing = {kind: store.count(lists.open_alerts(kind)) for kind in KINDS}
        _, behind = engine.watermark()
        notices = list(engine.watch.notices())

    if snapshots:
        say(f"Restored {counted(sum(snapshots.values()), 'participant')}.")
    if outcomes or not snapshots:
        say(f"Imported {tally(outcomes)}.")
    if behind:
        say("The workers have not caught up with Kafka; they will decide alerts when they have.")
    say(
        f"Open alerts: {', '.join(f'{n:,} {kind}' for kind, n in standing.items() if n) or 'none'}."
    )
    if notice := models.notice(rules.alert_on_starters):
        say(notice)
    for each in notices:
        warn(each)
    given.report()
    given.advise(rules, survey)


def _preview(given: "Input", settings: "Settings") -> None:
    from contextlib import closing, nullcontext
    from pathlib import Path

    from streams.importing import preview
    from streams.store import is_redis
    from weighpoint.cli.reading import describe, tally
    from weighpoint.wiring import store_for

    reading = given.reading
    # Opening a store that does not exist would create it.
    exists = is_redis(settings.store) or Path(settings.store).expanduser().exists()
    with closing(store_for(settings)) if exists else nullcontext() as store:
        result = preview(reading, store, settings.monitor_rules())
    for found in reading.found:
        say(describe(found))
    people = f"{counted(reading.people, 'participant')} ({result.new_people:,} new)"
    say(f"Would import {tally(result.outcomes)} for {people}.")
    for each in result.corrections[:_LISTED]:
        say(f"  {each.participant_id}, {each.time}: {each.before} becomes {each.after}")
    if len(result.corrections) > _LISTED:
        say(f"  and more; these are the first {_LISTED}")
    if result.superseded:
        say(f"{counted(result.superseded, 'value')} corrected or retracted before would stay so.")
    given.report(_LISTED, "would be rejected")
    say("Nothing was stored.")
