"""A drug's supply has run out, and nobody has said that the treatment stopped."""

from collections.abc import Sequence
from dataclasses import dataclass

from streams.events.schema import Medication, Unit
from streams.monitor import settings
from streams.monitor.alerts import Facts
from streams.monitor.day import Day
from streams.monitor.history.timeline import timeline
from streams.monitor.ragged import Ints
from streams.monitor.rules.rule import Risk, Rule, iso, on, only
from streams.monitor.settings import Days


@dataclass(frozen=True, kw_only=True)
class Settings(settings.Settings):
    refill_grace_days: Days = 7


class RefillOverdue(Rule[Settings]):
    kind, label = "refill_overdue", "Refill overdue"

    def onsets(self, day: Day, risks: Sequence[Risk], rules: Settings) -> Ints:
        onset = day["supply_ends"] + rules.refill_grace_days + rules.entry_lag_days
        return only(onset <= day.today, onset)

    def absent_from(self, day: Day, onset: Ints, rules: Settings) -> Ints:
        return day["supply_ends"]

    def facts(self, day: Day, person: int, risks: Sequence[Risk], rules: Settings) -> Facts:
        *_, (dispensed_on, supply) = (
            (when, note)
            for when, note in timeline(day.states, person)
            if isinstance(note, Medication)
            and note.status == "dispensed"
            and when <= day.today[person]
        )
        return {
            "drug": supply.drug,
            "dose_mg": supply.dose_mg,
            "dispensed_on": iso(dispensed_on),
            "ran_out_on": iso(day["supply_ends"][person]),
        }

    def words(self, facts: Facts, unit: Unit) -> str:
        drug = f" of {facts['drug']}" if facts["drug"] else ""
        dose = f" ({facts['dose_mg']:g} mg)" if facts["dose_mg"] else ""
        return (
            f"The supply{drug}{dose} dispensed on {on(facts['dispensed_on'])} ran out on "
            f"{on(facts['ran_out_on'])}, and no refill or stop is recorded."
        )
