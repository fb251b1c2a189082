import os
import sys
from typing import Annotated

from typer import Option

from weighpoint.cli.serve import Port
from weighpoint.cli.terminal import say


def demo(
    participants: Annotated[int, Option(min=1, help="How many enrol, past and future.")] = 300,
    days: Annotated[int, Option(min=0, max=3650, help="How long it runs on from today.")] = 180,
    pace: Annotated[float, Option(min=0.01, help="Seconds for each simulated day.")] = 8.0,
    seed: Annotated[int, Option(min=0)] = 0,
    port: Port = None,
    browser: Annotated[bool, Option(help="Open the page in a browser.")] = True,
) -> None:
    """Open the coach's page on a simulated program. Needs no set-up; keeps and sends nothing."""
    import threading
    import webbrowser
    from contextlib import closing
    from pathlib import Path
    from tempfile import TemporaryDirectory

    from streams.database.opening import open_database
    from weighpoint.settings import Settings
    from weighpoint.web.demo import Simulation
    from weighpoint.web.intake import Intake
    from weighpoint.web.server import Server, address, listen
    from weighpoint.web.site import Site

    # Defaults alone: a real installation's store and destinations must stay out of it.
    settings = Settings.model_construct()
    with (
        listen(settings.host, port) as listener,
        TemporaryDirectory(prefix="weighpoint-demo-") as folder,
        closing(open_database(str(Path(folder, "demo.db")))) as db,
    ):
        simulation, url = Simulation(db, participants, days, pace, seed), address(listener)
        site = Site(settings, simulation.engine, Intake(simulation.engine), url, demo=True)
        server = Server(site, listener, {"simulation": simulation.advance})
        server.stop_on_signals()
        say(f"Weighpoint is at {url}", "bold")
        say(f"This is simulated data, and a day passes every {pace:g} seconds. Ctrl+C ends it.")
        if browser and _has_screen():
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        server.run()


def _has_screen() -> bool:
    """Without a desktop, `webbrowser` would take the terminal over with a text browser."""
    desktop = sys.platform != "linux" or bool({"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys())
    return desktop and sys.stdout.isatty()
