"""`make models`: rebuilds the starter models from a seed. Name some to rebuild only those."""

import sys
from dataclasses import replace
from datetime import date

from streams.events.times import to_day
from streams.models.card import NAMES, Name
from streams.models.folder import STARTERS
from streams.monitor.rules import rules_for
from streams.monitor.settings import Program
from trainers import intake, training
from trainers.datasets import combined
from trainers.datasets.history import Observed
from trainers.options import Options
from trainers.simulator import simulate

# A starter must rank people under every preset.
COHORTS: dict[Program, int] = {"online": 3000, "group": 1000, "clinic": 1000}
# A starter has not earned a coach's whole week, so it alerts only on those who stand out.
# With less, `engagement` alerts on a daily weigher's weekend away.
MIN_ODDS_RATIOS: dict[Name, float] = {"engagement": 4, "intake": 3, "day14": 3, "early-pattern": 3}
_PEOPLE = "simulated people with a BMI over 35, aged 18 to 80"
POPULATIONS: dict[Name, str] = {
    "engagement": f"{_PEOPLE}, in online, group and clinic programs",
    "intake": f"{_PEOPLE}. The method is that of Feel4Diabetes, which studied 3,274 people in a "
    "European school and community program to prevent type 2 diabetes",
    "day14": f"{_PEOPLE}, like the 102 inpatients of the Tokyo study",
    "early-pattern": f"{_PEOPLE}. The method is that of Zhou et al., who studied 667 members of "
    "a commercial program with 11 weeks to a year of weights",
}


def observe(program: Program, size: int, seed: int) -> Observed:
    # A clinic needs years before enough of its patients have a known outcome.
    years = 4 if program == "clinic" else 2
    events = simulate(size, seed, to_day(date(2026, 1, 1)), program, years * 365)
    return Observed(events, rules_for(program), Options())


if __name__ == "__main__":
    histories = {
        program: observe(program, size, seed)
        for seed, (program, size) in enumerate(COHORTS.items(), start=1001)
    }
    for name in (name for name in NAMES if name in (sys.argv[1:] or NAMES)):
        dataset = combined({program: each.dataset(name) for program, each in histories.items()})
        if name == "intake":
            dataset = replace(dataset, features=dataset.features[list(intake.PAPER_FEATURES)])
        options = Options(population=POPULATIONS[name], min_odds_ratio=MIN_ODDS_RATIOS[name])
        model = training.train(name, dataset, options).model
        training.save(model, STARTERS)
        print(f"{name}: {model.card.method}, AUC {model.card.metrics['auc']} (simulated)")
