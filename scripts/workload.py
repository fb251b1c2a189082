"""Prints the table of coaches' work in docs/rules.md."""

from collections import Counter
from datetime import date

from streams.engine.replay import Replay
from streams.events.times import to_day
from streams.models.scorer import Models
from streams.monitor.alerts import KINDS, concern_of
from streams.monitor.participant import Participant
from streams.monitor.programs import Only
from streams.monitor.rules import rules_for
from streams.monitor.settings import Program
from trainers.simulator import simulate

PEOPLE, DAYS = 400, 540
PRESETS: tuple[Program, ...] = ("online", "group", "clinic", "glp1")
CONCERNS = list(dict.fromkeys(map(concern_of, KINDS)))
CONCERNS.remove("measurement_limit")  # no preset has a limit


def items(participant: Participant) -> Counter[str]:
    """An alert is a new item unless another about its concern stays open."""
    found, open_until = Counter[str](), dict[str, date]()
    for alert in participant.alerts:
        until = open_until.get(alert.concern, date.min)
        found[alert.concern] += alert.opened_on >= until
        open_until[alert.concern] = max(until, alert.resolved_on or date.max)
    return found


def played(program: Program) -> tuple[list[Participant], float]:
    """Everyone, and the weeks for which they were active."""
    last_day = to_day(date(2026, 1, 1))
    events = simulate(PEOPLE, 0, last_day, program, DAYS)
    replay = Replay(events, Only(rules_for(program)), Models(), last_day)
    days = sum(int(stepped.day.has_status("active").sum()) for *_, stepped in replay.play())
    return list(replay.participants.values()), days / 7


if __name__ == "__main__":
    print("| preset |", " | ".join(CONCERNS), "|")
    for program in PRESETS:
        people, weeks = played(program)
        total = sum(map(items, people), Counter[str]())
        rates = (f"{100 * total[concern] / weeks:.1f}" for concern in CONCERNS)
        print(f"| `{program}` |", " | ".join(rates), "|")
