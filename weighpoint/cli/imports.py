from datetime import datetime
from typing import Annotated
from zoneinfo import ZoneInfo

from typer import Argument, Typer

from weighpoint.cli.terminal import counted, say

app = Typer(help="List the imports, and take one back.", no_args_is_help=True)


@app.command("list")
def list_() -> None:
    """Each import, newest first: its id, when, by whom, and its files."""
    from streams.database import imports
    from weighpoint import wiring
    from weighpoint.settings import load_settings

    if not wiring.exists(settings := load_settings()):
        return
    with wiring.opened(settings) as engine:
        zone = ZoneInfo(engine.people.config.rules.timezone)
        for each in imports.listed(engine.db):
            when = f"{datetime.fromtimestamp(each.at, zone):%Y-%m-%d %H:%M}"
            undone = f"  (undone by {each.undone[1]})" if each.undone else ""
            line = f"{each.id}  {when}  {each.by}  {', '.join(each.files)}{undone}"
            say(line.replace("\n", " "))


@app.command()
def undo(id: Annotated[str, Argument(metavar="ID", help="As listed.")]) -> None:
    """Leave what the other imports give. What coaches entered stays."""
    from streams.engine.undo import undo
    from weighpoint import wiring
    from weighpoint.settings import load_settings

    with wiring.opened(load_settings()) as engine:
        people, removed = undo(engine, id.strip(), "terminal")
    say(f"Undone for {counted(len(people), 'participant')}; {removed:,} removed.")
