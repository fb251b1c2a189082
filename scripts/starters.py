"""`make models`: rebuilds the starter models from a seed."""

from datetime import date

import numpy as np
import pandas as pd

from streams.events.times import to_day
from streams.models.folder import STARTERS
from streams.monitor.rules import Program, rules_for
from trainers import engagement
from trainers.datasets import Dataset, engagement_rows
from trainers.simulator import simulate

# A starter must rank people under every preset.
COHORTS: dict[Program, int] = {"online": 4000, "group": 1000, "clinic": 600}

if __name__ == "__main__":
    parts = {
        program: engagement_rows(
            simulate(size, seed, to_day(date(2026, 1, 1)), program), rules_for(program)
        )
        for seed, (program, size) in enumerate(COHORTS.items(), start=1001)
    }
    everyone = Dataset(
        pd.concat([part.features for part in parts.values()]),
        np.concatenate([part.label for part in parts.values()]),
        np.concatenate([program + part.person for program, part in parts.items()]),
        simulated=True,
    )
    print(engagement.train(everyone, STARTERS).metrics)
