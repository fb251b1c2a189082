from typing import Annotated, Literal

from typer import Argument

from streams.errors import WeighpointError
from weighpoint.cli import flags
from weighpoint.cli.terminal import progress, say


def train(
    model: Annotated[Literal["engagement"], Argument(metavar="MODEL", help="engagement")],
    files: flags.Files,
    out: flags.OutFolder,
    program: flags.Program = None,
    unit: flags.Unit = None,
    date_order: flags.DateOrder = None,
    timezone: flags.Timezone = None,
    encoding: flags.Encoding = None,
    participant: flags.Participant = None,
) -> None:
    """Train a model on a history, which labels itself."""
    from streams.events.options import ReadOptions
    from trainers.datasets import engagement_rows
    from weighpoint.cli.reading import read_all
    from weighpoint.settings import load_settings

    try:
        from trainers import engagement
    except ModuleNotFoundError as error:
        raise WeighpointError(
            f"Training needs {error.name}. Install Weighpoint with its `train` extra."
        ) from None

    rules = load_settings(program=program).monitor_rules()
    reading = read_all(files, ReadOptions(unit, date_order, timezone, encoding, participant), rules)
    reading.report()
    with progress() as bar:
        task = bar.add_task("Replaying", total=1)
        dataset = engagement_rows(reading.events, rules, lambda x: bar.update(task, completed=x))
        bar.add_task("Training", total=None)
        card = engagement.train(dataset, out)
    auc, low, high = (card.metrics[name] for name in ("auc", "auc_low", "auc_high"))
    say(f"{model}: AUC {auc:.3f} ({low:.3f} to {high:.3f}) held out, on {card.data.kind} data.")
    say(f"Wrote {model}.onnx and {model}.json to {out}")
