from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from weighpoint.cli.terminal import counted, say

if TYPE_CHECKING:
    from weighpoint.settings import Settings

_STYLES = {"ok": "green", "note": "yellow", "FAIL": "red"}


def doctor(
    repair: Annotated[bool, Option("--repair", help="First try again what was set aside.")] = False,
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
    from streams.database import lists
    from streams.engine.batch import Batch
    from streams.engine.importing import retry_set_aside
    from weighpoint.wiring import opened

    with opened(settings) as engine:
        events, flagged = retry_set_aside(engine), lists.failing(engine.db)
        for id in flagged:
            engine.apply(Batch(ids=[id], by="repair"))
        mended = len(flagged.keys() - lists.failing(engine.db).keys())
    say(f"Repaired {counted(mended, 'participant')} and {counted(events, 'event')}.")
