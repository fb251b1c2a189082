from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from streams.errors import Unreadable, WeighpointError
from weighpoint.cli import flags
from weighpoint.cli.terminal import counted, progress, say

if TYPE_CHECKING:
    from streams.models.card import Name
    from trainers.datasets import Dataset
    from trainers.options import Options

Which = Literal["engagement", "intake", "day14", "early-pattern", "all"]
_MODELS = "engagement, intake, day14, early-pattern or all."
_FILES = "A history, the folder of an export, or a table with a dropout column."


def train(
    model: Annotated[Which, Argument(metavar="MODEL", help=_MODELS)],
    files: Annotated[list[Path], Argument(metavar="FILE...", help=_FILES)],
    out: flags.OutFolder,
    force: Annotated[bool, Option("--force", help="Replace a model even by a worse one.")] = False,
    program: flags.Program = None,
    unit: flags.Unit = None,
    date_order: flags.DateOrder = None,
    timezone: flags.Timezone = None,
    encoding: flags.Encoding = None,
    participant: flags.Participant = None,
) -> None:
    """Train models on a history, which labels itself. Writes each with its card and report."""
    from streams.files.options import ReadOptions
    from streams.models.card import NAMES
    from trainers.datasets.history import ByProgram
    from trainers.datasets.table import Table
    from weighpoint.cli.reading import read_all
    from weighpoint.settings import load_settings

    settings = load_settings(program=program)
    programs, options = settings.monitor_programs(), settings.train
    rows, histories, faults = _sort(files, encoding)
    table, history = Table(rows, options, unit) if rows else None, None
    if histories:
        how = ReadOptions(unit, date_order, timezone, encoding, participant)
        try:
            reading = read_all(histories, how, programs.default)
        except Unreadable as error:
            hint = " ".join(faults) or "intake and day14 also take a table with a dropout column."
            raise Unreadable(f"{error}\n{hint}") from None
        reading.report()
        reading.advise(programs)
        with progress() as bar:
            task = bar.add_task("Replaying", total=1)
            history = ByProgram.of(
                reading.events, programs, options, lambda done: bar.update(task, completed=done)
            )

    names, skipped = NAMES if model == "all" else (model,), 0
    for name in names:
        source = (table or history) if name in ("intake", "day14") else (history or table)
        assert source is not None
        try:
            _train(name, source.dataset(name), options, out, force)
        except WeighpointError as error:
            if model != "all":
                raise WeighpointError(f"Cannot train {name}. {error}") from None
            say(f"{name}: skipped. {error}")
            skipped += 1
    if skipped == len(names):
        raise WeighpointError("No model could be trained on this data.")


def _sort(
    files: list[Path], encoding: str | None
) -> tuple[list[dict[str, str]], list[Path], list[str]]:
    """The rows of plain tables, the files of a history, and why any is no plain table."""
    from streams.events.profile import slug
    from streams.files.scan import read_plain
    from trainers.datasets.table import LABEL

    rows, histories, faults = [], [], []
    for path in (path / "events.jsonl" if path.is_dir() else path for path in files):
        found: list[dict[str, str]] = []
        if path.suffix.lower() in (".csv", ".tsv", ".txt", ".xlsx"):
            try:
                found = read_plain(path, encoding)
            except Unreadable as error:
                faults.append(f"As a plain table: {error}")
        columns = {slug(name) for row in found for name in row}
        # Beside its weigh-ins, a table of participants is part of a history, whatever it adds.
        if LABEL in columns and (len(files) == 1 or not columns & {"enrolled_on", "date"}):
            rows += found
        else:
            histories.append(path)
    return rows, histories, faults


def _train(name: "Name", dataset: "Dataset", options: "Options", out: Path, force: bool) -> None:
    from weighpoint.tables import replacing

    try:
        from trainers import training
        from trainers.model_report import interval, report, saved_alone

        with progress() as bar:
            bar.add_task(f"Training {name}", total=None)
            trained = training.train(name, dataset, options)
    except ModuleNotFoundError as error:
        extra = "dnn" if name == "day14" else "train"
        raise WeighpointError(
            f"It needs {error.name}. Install Weighpoint with its `{extra}` extra."
        ) from None

    card, duel = trained.model.card, training.duel(trained, out)
    people = counted(card.metrics["participants"], "held-out participant")
    say(f"{name}: AUC {interval(card.metrics)} on {people}, {card.data.kind} data.", "bold")
    say(f"  {card.question} Method: {card.method}.")
    if early := card.metrics.get("active_that_week"):
        say(f"  Among those active that week: {interval(early)}.")
    for rival, result in card.metrics["rivals"].items():
        say(f"  Beside it, {rival}: {interval(result)}.")
    if "saved_model" in card.metrics:
        say(f"  {saved_alone(card.metrics)}")
    for note in card.notes:
        say(f"  {note}")

    keep_old = duel is not None and duel.lost and not force
    page = out / f"{name}{'.rejected' * (keep_old or not card.beats_chance)}.html"
    with replacing(page, "w", encoding="utf-8") as file:
        file.write(report(trained))
    if not card.beats_chance:
        raise WeighpointError(
            f"It did not clearly beat chance, so it is not saved. Its report is {page}"
        )
    if duel:
        both = counted(duel.people, "participant")
        say(f"  On {both} whom neither saw: AUC {duel.new:.3f}, and the old one {duel.old:.3f}.")
    if keep_old:
        say(f"  Kept the old model; --force replaces it. The new one's report is {page}")
    else:
        training.save(trained.model, out)
        say(f"  Wrote {name}.onnx, {name}.json and {page.name} to {out}")
