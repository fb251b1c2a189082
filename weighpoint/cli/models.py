from typing import TYPE_CHECKING, Annotated

from typer import Option

from streams.errors import WeighpointError
from weighpoint.cli.terminal import progress, say, warn

if TYPE_CHECKING:
    from streams.engine.engine import Engine
    from weighpoint.settings import Settings

# A larger log takes minutes to check, and an import should not wait for that.
_QUICK_BYTES = 50_000_000


def models(
    as_json: Annotated[bool, Option("--json", help="For a program to read.")] = False,
) -> None:
    """Check each dropout model against this installation's own outcomes. Says which may alert."""
    import msgspec

    from streams.database import jobs
    from streams.models.folder import Folder
    from streams.models.wording import VERDICTS, finding_words, verdict_words
    from streams.runtime.standings import standings
    from weighpoint import wiring
    from weighpoint.settings import load_settings

    settings = load_settings()
    if not wiring.exists(settings):
        raise WeighpointError(f"There is no store at {wiring.database_location(settings)[0]}.")
    own = Folder(settings.models).models.values() if settings.models else ()
    with wiring.opened(settings) as engine:
        jobs.claim(engine.db, jobs.read(engine.db, "check"), engine.clock())
        _check(engine, settings)
        found, in_use = standings(engine.people), engine.people.config.models.cards
    for card in (each.card for each in own):
        if card.version != in_use[card.name].version:
            warn(
                f"The {card.name} model in {settings.models} is not in use, so it was not checked. "
                "`serve`, a worker or an import puts it in use."
            )
    if as_json:
        plain = [
            msgspec.to_builtins(each.found)
            | {"version": each.card.version, "starter": each.card.starter, "role": each.role}
            | {"threshold": each.card.threshold, "program": each.program, "alerts": each.alerts}
            for each in found
        ]
        print(msgspec.json.format(msgspec.json.encode(plain)).decode())
        return
    for each in found:
        card, role = each.card, {"new": " (not adopted)", "shadow": " (in the shadow)"}
        which = f"{card.name} {card.version}{role.get(each.role, ' (starter)' * card.starter)}"
        say(f"{which} {VERDICTS[each.found.verdict]} in {each.program}.", "bold")
        for line in (verdict_words(each.found), *finding_words(each.found), each.alert_words):
            say(f"  {line}")
        if ranking := each.found.ranking:
            say(f"  AUC {ranking.auc:.3f} ({ranking.low:.3f} to {ranking.high:.3f}).")
            months = [f"{m.month} {m.auc:.2f}" for m in each.found.months if m.auc is not None]
            say(f"  By month: {', '.join(months) or 'too few people in each'}.")


def check_after_import(engine: "Engine", settings: "Settings") -> None:
    """An installation may have no other process than its imports."""
    from streams.database import jobs
    from streams.database import models as stored
    from streams.runtime.standings import notices
    from weighpoint.model_jobs import claim_if_due, is_due

    db = engine.db
    if is_due(engine, jobs.read(db, "check")) and not jobs.has_a_taker(db, engine.clock()):
        if stored.log_exceeds(db, _QUICK_BYTES):
            say("To check the models on this history, run `weighpoint models` or `serve`.")
        elif claim_if_due(engine, "check"):
            try:
                _check(engine, settings)
            except Exception:
                if not jobs.read(db, "check").failed:  # else a notice says so: the import is done
                    raise
    for notice in notices(engine.people):
        warn(notice)


def _check(engine: "Engine", settings: "Settings") -> None:
    from streams.engine.sweep import catch_up
    from weighpoint.model_jobs import run

    before = engine.people.situation().installation.revision
    with progress() as bar:
        task = bar.add_task("Checking the models", total=1)
        run(engine, settings, "check", lambda _, share: bar.update(task, completed=share))
    if engine.people.situation().installation.revision != before:
        catch_up(engine)  # so that alerts follow a new verdict at once
