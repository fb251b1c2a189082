from typing import Annotated, Literal

from typer import Argument

from weighpoint.cli.terminal import say


def schema(
    of: Annotated[Literal["event", "alert"], Argument(metavar="KIND", help="event or alert")],
) -> None:
    """Print the JSON Schema of events or of alerts."""
    import json

    from streams.delivery.schemas import alert_schema, event_schema

    say(json.dumps(event_schema() if of == "event" else alert_schema(), indent=2))
