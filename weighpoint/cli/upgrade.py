from weighpoint.cli.terminal import counted, progress, say


def upgrade() -> None:
    """Move an earlier version's data from Redis into the database. It is safe to run again."""
    from streams.database import lists
    from streams.database.migrations.format_1 import OldRedis, follow_offsets
    from streams.engine import importing
    from streams.state.redis import Redis
    from weighpoint import wiring
    from weighpoint.settings import load_settings

    settings = load_settings()
    stated = wiring.stated_by(settings, wiring.folder_for(settings))
    with wiring.opened(settings, stated, upgrading=True) as engine:  # opening a file upgrades it
        for change in wiring.store_settings(engine):
            say(change)
        if isinstance(store := engine.people.store, Redis):
            with store.client() as client, progress() as bar:
                if (old := OldRedis(client, settings.namespace)).is_there():
                    task = bar.add_task("Upgrading", total=None)
                    for moved in importing.restore(engine, old.parts(), "upgrade"):
                        bar.advance(task, moved)
                    follow_offsets(engine.db, old.marks())
                    old.retire()
                    store.compact()
        say(f"Up to date, with {counted(lists.size(engine.db), 'participant')}.")
