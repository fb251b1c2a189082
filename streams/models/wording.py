"""A check in plain words, for the Models page and the `models` command."""

from datetime import date

from streams.events.times import in_words
from streams.models.card import Card
from streams.models.findings import MIN_EACH, PLAIN_DAYS, Check, Comparison, Month, Ranking

VERDICTS = {"passes": "passes", "fails": "does not pass", "too_few": "cannot be judged yet"}


def verdict_words(found: Check) -> str:
    if not (found.left or found.stayed):
        return "It has scored nobody who was new to it and whose outcome is known."
    if not found.ranking:
        return (
            f"It takes {MIN_EACH} people who left and {MIN_EACH} who stayed, whom it did not learn "
            f"from. So far there are {found.left:,} and {found.stayed:,}."
        )
    if found.verdict == "passes":
        rival = ", and no worse than counting days away" * (found.days_absent_auc is not None)
        return f"It is clearly better than chance{rival}."
    if found.ranking.low > 0.5:
        return "Simply counting the days since someone was last active does better."
    return "It has not shown that it is better than chance."


def finding_words(found: Check) -> list[str]:
    """Nothing until it can be judged."""
    if not found.ranking:
        return []
    among = " and still active that week" * bool(found.overall)
    twice = " Someone who stayed a while and then left counts as both." * bool(found.overall)
    lines = [
        f"Checked on {found.data} people who were new to it{among}: {found.left:,} left, and "
        f"{found.stayed:,} stayed.{twice}",
        f"Given one who left and one who stayed, it picks the right one {_times(found.ranking)}. "
        "Chance gets 50.",
    ]
    if found.overall and found.days_absent_auc is not None:
        lines.append(
            f"Counting days away gets {100 * found.days_absent_auc:.0f}. With those who were "
            f"already away, who are easy to spot, the model is right {_times(found.overall)}."
        )
    expected = "In a typical week it expected" if found.overall else "It expected"
    lines.append(f"{expected} {found.mean_risk:.1%} to leave, and {found.real_rate:.1%} did.")
    if (lead := found.lead) and lead.dropouts:
        days = lead.median_days
        sooner = f", typically by {days:g} day{'s' * (days != 1)}" if days else ""
        lines.append(
            f"It warned of {lead.warned_sooner:,} of {lead.dropouts:,} dropouts before they had "
            f"been silent for {PLAIN_DAYS} days{sooner}. On an average day it rates "
            f"{found.flagged:.0%} of active people as high risk."
        )
    if found.contacted:
        lines.append(
            f"Coaches contacted {found.contacted:,} people about a risk alert. The weeks around "
            "those contacts are left out, since a contact can change what happens."
        )
    return lines


def comparison_words(found: Comparison) -> tuple[str, str]:
    """A headline, and the figures behind it."""
    if found.old is None or found.new is None or found.gain_low is None or found.gain_high is None:
        return "Too few people to compare them", "Too few are new to both models."
    headline = "No clear difference from the model before it"
    if found.gain_low > 0 or found.gain_high < 0:
        headline = f"{'Better' if found.gain_low > 0 else 'Worse'} than the model before it"
    return headline, (
        f"On {found.people:,} active people whom neither had seen, it tells who will leave from "
        f"who will stay {100 * found.new:.0f} times in 100, against {100 * found.old:.0f}."
    )


def origin_words(card: Card) -> str:
    if card.starter:
        return "A starter, trained on simulated people"
    until = f", up to {in_words(card.data.until)}" if card.data.until else ""
    return f"Trained on {card.data.participants:,} real people{until}"


def month_words(found: Month) -> str:
    return f"{date.fromisoformat(f'{found.month}-01'):%b %Y}"


def _times(found: Ranking) -> str:
    return (
        f"{100 * found.auc:.0f} times in 100 (between {100 * found.low:.0f} and "
        f"{100 * found.high:.0f})"
    )
