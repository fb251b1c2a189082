from dataclasses import replace
from functools import cache

import numpy as np

from streams.events.times import to_day
from streams.monitor.rules import rules_for
from tests.support import on, record
from trainers.datasets.history import Observed
from trainers.datasets.table import Table
from trainers.options import Options
from trainers.simulator import simulate


@cache
def simulated_events():
    return simulate(450, 5, to_day(on(300)), intake_days=420)


@cache
def simulated():
    return Observed(simulated_events(), rules_for(), Options())


def shuffled(dataset, seed=1):
    label = np.random.default_rng(seed).permutation(dataset.label)
    return replace(dataset, about=dataset.about.assign(label=label))


def intake_rows(count=400, seed=0, noise=2):
    """The young, and those on the basic plan, drop out more."""
    rng, rows = np.random.default_rng(seed), []
    for number in range(count):
        age, plan = rng.integers(20, 75), rng.choice(["Basic", "Plus", "Family plan"])
        odds = np.exp(-1.8 - 0.07 * (age - 47) + 1.8 * (plan == "Basic"))
        rows.append(
            {"ID": f"{seed}-{number}", "Age": str(age), "Plan": str(plan)}
            | {f"answer {n}": f"{rng.normal():.2f}" for n in range(noise)}
            | {"Dropout": "yes" if rng.random() < odds / (1 + odds) else "no"}
        )
    return rows


def table(rows, name="intake", **options):
    return Table(rows, Options(**options)).dataset(name)


def as_csv(rows):
    return [",".join(rows[0]), *(",".join(row.values()) for row in rows)]


def assert_chance(metrics):
    assert metrics["auc_low"] < 0.5 < metrics["auc_high"]
    assert abs(metrics["auc"] - 0.5) < 0.12


def a_program(people=90, seed=0, fading=True, first_day=0, **enrolment):
    """Records of weigh-ins over 20 weeks. Half leave; with `fading`, those who weigh in seldom."""
    rng, records = np.random.default_rng(seed), []
    for number in range(people):
        who, leaves = f"{seed}-{number}", number % 2 == 1
        last = int(rng.integers(30, 100)) if leaves else 140
        chance = 0.25 if leaves == fading else 0.9
        records.append(record("enrolled", first_day, who, **enrolment))
        records += [
            record("weigh_in", first_day + day, who, weight=round(100 - 0.05 * day, 1), unit="kg")
            for day in range(last)
            if rng.random() < chance
        ]
    return records
