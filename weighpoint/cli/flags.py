"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

_FILES = "For what a file does not say"

Files = Annotated[
    list[Path], Argument(metavar="FILE...", help="Tables, exports, FHIR or JSON lines.")
]
OutFolder = Annotated[Path, Option("--out", metavar="DIR", help="The folder to write to.")]
Program = Annotated[
    str | None,
    Option(metavar="NAME", help="A program, or a preset: online, group, clinic or glp1."),
]
Unit = Annotated[
    Literal["kg", "lb", "st", "g"] | None,
    Option(help="The unit of its weights.", case_sensitive=False, rich_help_panel=_FILES),
]
DateOrder = Annotated[
    Literal["dmy", "mdy"] | None,
    Option(help="Whether 03/04/2026 has the day or the month first.", rich_help_panel=_FILES),
]
Timezone = Annotated[
    str | None,
    Option(help="The zone of participants who have none of their own.", rich_help_panel=_FILES),
]
Encoding = Annotated[str | None, Option(help="Its text encoding.", rich_help_panel=_FILES)]
Participant = Annotated[
    str | None, Option(metavar="ID", help="Whose rows they all are.", rich_help_panel=_FILES)
]
