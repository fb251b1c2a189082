"""Assigns newcomers to an arm of the hold-out."""

from streams.events.times import to_date
from streams.monitor.holdout import Assigned, Newcomer, draw
from streams.monitor.programs import Programs
from streams.monitor.ragged import Ints
from streams.monitor.rules import Rules
from streams.monitor.states import States

Lots = list[tuple[int, Assigned | Newcomer]]  # each with its person's place among the states


def draw_lots(
    states: States, today: Ints, programs: Programs, split: list[tuple[Rules, Ints]], secret: int
) -> Lots:
    """Someone is new while their log is empty."""
    lots, headers = Lots(), states.headers
    for rules, who in split if programs.in_trial else ():
        is_new = headers["seq"][who] == 0
        may_join = headers["awaits_arm"][who] & (rules.holdout_percent > 0)
        for person in who[is_new | may_join].tolist():
            if not states.entries[person]:
                continue
            newcomer = states.details_of(person).newcomer or Newcomer(programs.in_trial)
            if rules.name in newcomer.programs:
                percent = rules.holdout_percent
                arm = draw(secret, states.ids[person], percent)
                lots.append((person, Assigned(arm, to_date(today[person]), percent, rules.name)))
            elif not headers["seq"][person]:
                lots.append((person, newcomer))
    for person, lot in lots:
        states.record(person, [lot])
    return lots
