"""The `weighpoint` command. Each imports its libraries when it runs, so --help is quick."""

import gc
import os
import sys
from typing import Annotated

import typer

from streams.errors import Unavailable, WeighpointError
from weighpoint.cli import (
    alerts,
    demo,
    doctor,
    erase,
    export,
    import_,
    imports,
    merge,
    models,
    replay,
    report,
    schema,
    send,
    serve,
    show,
    simulate,
    token,
    train,
    upgrade,
    worker,
)
from weighpoint.cli.terminal import say, warn

app = typer.Typer(
    help="Tells each coach of a weight-loss program whom to contact today, and why.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they print local variables, which hold health data
)
app.command()(demo.demo)
app.command()(replay.replay)
app.command("import")(import_.import_)
app.add_typer(imports.app, name="imports")
app.command()(export.export)
app.command()(show.show)
app.command()(simulate.simulate)
app.command()(train.train)
app.command()(models.models)
app.command()(report.report)
app.command()(serve.serve)
app.add_typer(token.app, name="token")
app.command()(worker.worker)
app.command()(send.send)
app.command()(alerts.alerts)
app.command()(merge.merge)
app.command()(erase.erase)
app.command()(doctor.doctor)
app.command()(upgrade.upgrade)
app.command()(schema.schema)


def _say_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        say(f"weighpoint {version('weighpoint')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_say_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def tune_for_batches() -> None:
    gc.set_threshold(50_000)  # a batch makes this many objects, and frees them all by itself
    sys.setswitchinterval(0.001)  # a thread with a server's answer waits this long for its turn
    # Once glibc has seen a block this large come and go, it keeps a batch's memory for the next.
    # Otherwise about a twentieth of the time goes to asking the system for it again.
    bytes(2**24)


def main() -> None:
    tune_for_batches()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # more would only spin, on matrices so small
    try:
        app()
    except WeighpointError as error:
        warn(str(error))
        sys.exit(1 if isinstance(error, Unavailable) else 2)
    except OSError as error:
        warn(f"{error.filename}: {error.strerror}." if error.filename else str(error))
        sys.exit(1)
    finally:
        gc.freeze()  # or Python would search every library for garbage before it exits
