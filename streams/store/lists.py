"""The sorted lists that are kept of participants, and who belongs in which."""

from streams.monitor.participant import AlertKind, Participant
from streams.monitor.worklist import priority

DUE = "due"  # ranked by deadline, in seconds since 1970
WORKLIST = "worklist"  # most urgent first


def open_alerts(kind: AlertKind) -> str:
    """Ranked by the day of opening."""
    return f"open:{kind}"


def listings(participant: Participant, deadline: float | None) -> dict[str, float]:
    ranks = {open_alerts(a.kind): float(a.opened_on.toordinal()) for a in participant.open_alerts}
    if deadline is not None:
        ranks[DUE] = deadline
    if (urgency := priority(participant)) is not None:
        ranks[WORKLIST] = -urgency
    return ranks
