"""Results go to standard output; progress and warnings to standard error."""

import re

from rich.console import Console
from rich.progress import Progress

# Without markup, a participant named [bold] stays text.
_out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
_err = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def _plain(text: str) -> str:
    """Users' text, without characters that could steer a terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "\ufffd", text)


def say(text: str = "", style: str | None = None) -> None:
    _out.print(_plain(text), style=style)


def warn(text: str) -> None:
    _err.print(_plain(text), style="yellow")


def progress() -> Progress:
    return Progress(console=_err, transient=True, disable=not _err.is_terminal)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
