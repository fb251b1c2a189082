from collections import Counter

from weighpoint.cli import flags
from weighpoint.cli.terminal import counted, progress, say


def import_(
    files: flags.Files,
    unit: flags.Unit = None,
    date_order: flags.DateOrder = None,
    timezone: flags.Timezone = None,
    encoding: flags.Encoding = None,
    participant: flags.Participant = None,
) -> None:
    """Load files, or the folder of an export, into the store. Raises only what holds now."""
    from contextlib import closing

    from streams import snapshot
    from streams.events.options import ReadOptions
    from streams.models.scorer import Models
    from streams.monitor.alerts.decide import KINDS
    from streams.monitor.history import Outcome
    from streams.store import lists, rejections
    from weighpoint.cli.reading import read_all, tally
    from weighpoint.settings import load_settings
    from weighpoint.wiring import engine_for

    settings = load_settings()
    rules, models = settings.monitor_rules(), Models(settings.models)
    snapshots = {
        path / snapshot.FILE: snapshot.check(path / snapshot.FILE)
        for path in files
        if path.is_dir()
    }
    options = ReadOptions(unit, date_order, timezone, encoding, participant)
    reading = read_all([path for path in files if not path.is_dir()], options, rules)

    engine = engine_for(settings, models)
    outcomes: Counter[Outcome] = Counter()
    with closing(engine.store) as store:
        with progress() as bar:
            task = bar.add_task("Importing", total=sum(snapshots.values()) + len(reading.events))
            for path in snapshots:
                for restored in snapshot.restore(engine, path):
                    bar.advance(task, restored)
            for batch in reading.batches():
                applied = engine.apply(batch)
                outcomes.update(applied.outcomes)
                reading.note(zip(batch, applied.outcomes, strict=True))
                bar.advance(task, len(batch))
            while engine.sweep().results:  # those who are not in these files may be overdue
                pass
        store.put(*rejections.as_records(reading.rejections, engine.clock()))
        store.trim(rejections.TABLE, rejections.KEEP)
        standing = {kind: store.count(lists.open_alerts(kind)) for kind in KINDS}
        _, behind = engine.watermark()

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
    reading.report()
    reading.advise(rules)
