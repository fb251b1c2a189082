"""The models that a monitor runs, and when each may alert."""

from pathlib import Path

import numpy as np

import models_onnx
from streams.errors import WeighpointError
from streams.models.model import Model, matrix
from streams.monitor.alerts.risk import Risk
from streams.monitor.cohort import Cohort
from streams.monitor.features import features

STARTERS = Path(models_onnx.__file__).parent


class Models:
    """A Scorer. Starters fill in for whatever the folder lacks."""

    def __init__(self, folder: Path | None = None) -> None:
        if folder and not folder.is_dir():
            raise WeighpointError(f"The models folder {folder} does not exist.")
        own = folder and (folder / "engagement.onnx").exists()
        self.engagement = Model(folder if folder and own else STARTERS, "engagement")

    def __call__(self, cohort: Cohort) -> list[Risk]:
        card, known = self.engagement.card, features(cohort)
        if unknown := set(card.features) - set(known):
            raise WeighpointError(
                f"The engagement model needs features that this version lacks "
                f"({', '.join(sorted(unknown))}). Train it again."
            )
        probability = np.full(cohort.size, np.nan)
        if cohort.followed.any():
            rows = matrix(known, card.features)[cohort.followed]
            probability[cohort.followed] = self.engagement.predict(rows)

        may_alert = np.full(cohort.size, card.beats_chance)
        if card.starter and not cohort.rules.alert_on_starters:
            may_alert &= [history.simulated for history in cohort.histories]

        def reason(i: int) -> str:
            away = max(cohort.today[i] - cohort.activity.since[i], 0)
            return (
                f"{probability[i]:.0%} risk of no weigh-in or visit in the next "
                f"{cohort.activity.horizon[i]:.0f} days{' (starter model)' * card.starter}: "
                f"away for {away} days, and active on "
                f"{known['active_days_28'][i]:.0f} of the last 28."
            )

        return [Risk("engagement", probability, card.threshold, may_alert, reason)]

    def notice(self, alert_on_starters: bool) -> str | None:
        """What a reader of these scores must know."""
        card = self.engagement.card
        if card.starter:
            alerts = (
                "alerts on everyone" if alert_on_starters else "alerts only on simulated people"
            )
            return (
                "Dropout risk comes from a starter model, trained on simulated people. It ranks "
                f"the worklist and {alerts}. `weighpoint train` fits one to your own history."
            )
        if not card.beats_chance:
            return (
                "The engagement model did not beat chance on held-out people, so it never alerts."
            )
        return None


def no_models(cohort: Cohort) -> list[Risk]:
    """The Scorer for making training data."""
    return []
