from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from weighpoint.cli.terminal import counted, say

if TYPE_CHECKING:
    from weighpoint.settings import Settings

_STYLES = {"ok": "green", "note": "yellow", "FAIL": "red"}


def doctor(
    repair: Annotated[
        bool, Option("--repair", help="First bring back what was set aside.")
    ] = False,
) -> None:
    """Check the settings, servers, topics and models, and say how to mend each fault."""
    import logging

    from weighpoint.checks import findings
    from weighpoint.settings import load_settings

    logging.getLogger("kafka").setLevel(logging.CRITICAL)
    if repair:
        _repair(load_settings())
    failed = False
    for level, subject, text, remedy in findings():
        say(f"{level:<5} {subject}: {text}", _STYLES[level])
        if remedy:
            say(f"      {remedy}")
        failed |= level == "FAIL"
    raise Exit(1 if failed else 0)


def _repair(settings: "Settings") -> None:
    from contextlib import closing

    from streams.models.scorer import Models
    from streams.repair import repair
    from weighpoint.wiring import archive_for, cluster_for, engine_for

    engine = engine_for(settings, Models(settings.models))
    with closing(engine.store):
        cluster = cluster_for(settings) if settings.kafka else None
        sources, events = repair(engine, archive_for(settings), cluster)
    for id, found in sources.items():
        how = f"rebuilt from {' and '.join(found)}" if found else "no earlier data was found"
        say(f"{id}: {how}. Import any of their data that this lacks.")
    say(f"Repaired {counted(len(sources), 'participant')} and {counted(events, 'event')}.")
