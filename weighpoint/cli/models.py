from typing import TYPE_CHECKING, Annotated

from typer import Option

from streams.errors import WeighpointError
from weighpoint.cli.terminal import progress, say

if TYPE_CHECKING:
    from streams.models.card import Card
    from trainers.check import Check, Ranking


def models(
    as_json: Annotated[bool, Option("--json", help="For a program to read.")] = False,
) -> None:
    """Check each dropout model against this installation's own outcomes. Changes nothing."""
    import msgspec

    from streams.models.card import DROPOUT_MODELS
    from trainers.check import Check, check
    from trainers.datasets import Untrainable
    from trainers.datasets.history import Observed
    from weighpoint import wiring
    from weighpoint.settings import load_settings

    settings = load_settings()
    if not wiring.exists(settings):
        raise WeighpointError(f"There is no store at {wiring.database_location(settings)[0]}.")
    with wiring.opened(settings) as engine, progress() as bar:
        rules, running = engine.people.config.rules, engine.people.config.models.running
        task = bar.add_task("Replaying", total=1)
        events = [event for each in engine.people.everyone() for event in each.history.portable()]
        history = Observed(
            *(events, rules, settings.train),
            on_progress=lambda done: bar.update(task, completed=done),
            signals=running["engagement"].signals,
        )

    data, results = "simulated" if history.simulated else "real", []
    for name in DROPOUT_MODELS:
        card = running[name].card
        try:
            found = check(running[name], history.dataset(name))
        except Untrainable:
            found = Check(name, "too_few")
        alerts = card.may_alert(rules.alert_on_starters or history.simulated)
        about = {"version": card.version, "starter": card.starter, "alerts": alerts, "data": data}
        results.append(msgspec.to_builtins(found) | about)
        if not as_json:
            _tell(card, found, alerts, data)
    if as_json:
        print(msgspec.json.format(msgspec.json.encode(results)).decode())


def _tell(card: "Card", found: "Check", alerts: bool, data: str) -> None:
    from trainers.datasets import MIN_EACH

    verdict = {"passes": "passes", "fails": "does not pass", "too_few": "cannot be judged yet"}
    say(
        f"{card.name} {card.version}{' (starter)' * card.starter} {verdict[found.verdict]}.", "bold"
    )
    among = " while active that week" * (card.name == "engagement")
    say(f"  On {data} people new to it{among}: {found.left:,} left, {found.stayed:,} stayed.")
    if not found.ranking:
        say(f"  It takes {MIN_EACH} of each.")
    else:
        say(f"  AUC {_interval(found.ranking)}, where 0.5 is chance.")
        if found.overall:
            say(f"  Days since last activity alone: {found.days_absent_auc:.3f}.")
            say(f"  With those who were already away: {_interval(found.overall)}.")
        say(f"  It expected {found.mean_risk:.1%} to leave, and {found.real_rate:.1%} did.")
    advice = ""
    if found.verdict == "passes" and card.starter and not alerts:
        advice = " To let the starters alert, set alert_on_starters = true."
    elif found.verdict == "fails" and alerts:
        advice = " Its alerts are not borne out: train a model on your latest history."
    say(f"  It {'alerts' if alerts else 'does not alert'} now.{advice}")


def _interval(ranking: "Ranking") -> str:
    return f"{ranking.auc:.3f} ({ranking.low:.3f} to {ranking.high:.3f})"
