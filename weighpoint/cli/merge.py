from typing import Annotated

from typer import Argument, Option

from streams.errors import WeighpointError
from weighpoint.cli.terminal import say


def merge(
    other: Annotated[str, Argument(metavar="OTHER", help="The record that goes.")],
    kept: Annotated[str, Argument(metavar="KEPT", help="The record that gains its history.")],
    yes: Annotated[bool, Option("--yes", help="Confirms it. There is no way back.")] = False,
) -> None:
    """Make one record of two that are the same person's."""
    from streams.engine.merge import merge
    from weighpoint import wiring
    from weighpoint.settings import load_settings

    other, kept = other.strip(), kept.strip()
    if not yes:
        raise WeighpointError(f"This makes {other} a part of {kept} for good. Add --yes.")
    with wiring.opened(load_settings()) as engine:
        merge(engine, other, kept, "terminal")
    say(f"Merged. Whatever comes for {other} now goes to {kept}.")
