from weighpoint.cli import flags
from weighpoint.cli.terminal import counted, progress, say, warn


def send(
    files: flags.Files,
    unit: flags.Unit = None,
    date_order: flags.DateOrder = None,
    timezone: flags.Timezone = None,
    encoding: flags.Encoding = None,
    participant: flags.Participant = None,
) -> None:
    """Produce the events in files to Kafka."""
    from contextlib import ExitStack, closing

    from streams.database.opening import NotSetUp, open_database
    from streams.files.options import ReadOptions
    from streams.kafka.producer import EventProducer
    from weighpoint.cli.reading import read_all
    from weighpoint.settings import load_settings
    from weighpoint.wiring import cluster_for, database_location

    settings = load_settings()
    cluster = cluster_for(settings)
    options = ReadOptions(unit, date_order, timezone, encoding, participant)
    with ExitStack() as stack:
        db = None
        if settings.database:  # it knows which ids are one person's
            try:
                db = open_database(*database_location(settings), set_up=False)
                stack.callback(db.close)
            except NotSetUp as why:
                warn(f"{why} So these events are sent without a look for merged records.")
        given = read_all(files, options, settings.monitor_rules(), db)
    reading = given.reading
    with closing(EventProducer(cluster)) as producer, progress() as bar:
        task = bar.add_task("Sending", total=reading.count)
        for batch in reading.batches():
            producer.send(batch, whole=True)
            bar.advance(task, len(batch))
    say(f"Sent {counted(reading.count, 'event')} to {cluster.events}")
    given.report()
