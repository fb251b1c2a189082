from weighpoint.cli import flags
from weighpoint.cli.terminal import counted, progress, say, warn


def export(out: flags.OutFolder) -> None:
    """Write the store's tables, its events, and a snapshot that `import DIR` restores."""
    from contextlib import closing

    import msgspec

    from streams import snapshot
    from streams.store import rejections
    from streams.store.lists import DAMAGED
    from streams.store.people import everyone
    from weighpoint.settings import load_settings
    from weighpoint.tables import replacing, write_tables
    from weighpoint.wiring import store_for

    with closing(store_for(load_settings())) as store, progress() as bar:
        total = sum(1 for _ in store.participant_ids())
        write_tables(
            out, bar.track(everyone(store), total, description="Tables"), rejections.latest(store)
        )
        with replacing(out / "events.jsonl", "wb") as file:
            readable = 0
            for each in bar.track(everyone(store), total, description="Events"):
                readable += 1
                file.write(msgspec.json.Encoder().encode_lines(snapshot.portable_events(each)))
        snapshot.write(store, out / snapshot.FILE)
        damaged = store.count(DAMAGED) + total - readable
    say(f"Exported {counted(total, 'participant')} to {out}")
    if damaged:
        warn(f"The data of {counted(damaged, 'participant')} is damaged. See `weighpoint doctor`.")
