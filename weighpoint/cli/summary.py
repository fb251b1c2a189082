"""The few lines with which a replay ends."""

from collections import Counter
from collections.abc import Iterable, Sequence

from streams.events.times import to_date
from streams.monitor.participant import Participant
from weighpoint.cli.terminal import counted, say


def summarise(everyone: Sequence[Participant], what: str, days: range) -> None:
    if not everyone:
        say(f"{what}. Nobody had an event by then.")
        return
    simulated = sum(each.simulated for each in everyone)
    data = {0: "real data", len(everyone): "simulated data"}.get(simulated, "partly simulated")
    period = f"{to_date(days[0])} to {to_date(days[-1])}"
    say(f"{what} of {counted(len(everyone), 'participant')}, {period} ({data}).", "bold")

    summaries = [each.summary for each in everyone]
    accepted, held = sum(s.weigh_ins for s in summaries), sum(s.held for s in summaries)
    say(f"  Status     {_counts(s.status for s in summaries)}")
    say(f"  Readings   {accepted:,} accepted, {held:,} held")
    say(f"  Patterns   {_counts(s.pattern for s in summaries if s.pattern)}")
    say(f"  Alerts     {_counts(alert.kind for each in everyone for alert in each.alerts)}")
    say(f"  Still open {_counts(alert.kind for each in everyone for alert in each.open_alerts)}")


def _counts(names: Iterable[str]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in Counter(names).most_common()) or "none"
