"""What a check against real outcomes finds. `trainers/check.py` works it out."""

from datetime import date
from typing import Literal

from msgspec import Struct

from streams.models.card import Name

MIN_EACH = 20  # people in each class; the Tokyo study had 20 dropouts
PLAIN_DAYS = 14  # of silence, after which a program without a model would call

Verdict = Literal["passes", "fails", "too_few"]


class Ranking(Struct):
    """An AUC, with an interval that holds however often it is looked at as the data grows."""

    auc: float
    low: float
    high: float


class Lead(Struct):
    """How much sooner it spoke than a rule that waits for `PLAIN_DAYS` of silence."""

    dropouts: int
    warned_sooner: int
    median_days: float | None  # among those


class Month(Struct):
    """The predictions that were made in it."""

    month: str  # such as 2027-01
    stayed: int
    left: int
    auc: float | None
    mean_risk: float
    real_rate: float
    lead: Lead | None = None  # of the dropouts who were last seen in it


class Check(Struct):
    """For `engagement`, all but `overall` and `lead` is among those who were active that week."""

    model: Name
    verdict: Verdict
    stayed: int = 0
    left: int = 0
    ranking: Ranking | None = None
    overall: Ranking | None = None
    days_absent_auc: float | None = None
    mean_risk: float | None = None
    real_rate: float | None = None
    flagged: float | None = None  # the share that was over its threshold
    lead: Lead | None = None
    months: list[Month] = []
    contacted: int = 0  # people of whom some days were left out, since a coach acted on the risk
    data: Literal["real", "simulated"] = "real"
    new_after: date | None = None  # it learned from no later day

    @property
    def binding(self) -> Verdict:
        """The verdict that alerts go by. Simulated people prove nothing about real ones."""
        return self.verdict if self.data == "real" else "too_few"

    def figures(self) -> dict[str, float]:
        """Those that are known, by their names in Prometheus."""
        ranking, lead = self.ranking, self.lead
        figures = {
            "left": self.left,
            "stayed": self.stayed,
            "auc": ranking.auc if ranking else None,
            "auc_low": ranking.low if ranking else None,
            "auc_overall": self.overall.auc if self.overall else None,
            "auc_days_absent": self.days_absent_auc,
            "mean_risk": self.mean_risk,
            "real_rate": self.real_rate,
            "warned_sooner": lead.warned_sooner / lead.dropouts if lead and lead.dropouts else None,
            "days_sooner": lead.median_days if lead else None,
        }
        return {name: value for name, value in figures.items() if value is not None}


class Comparison(Struct):
    """A new model beside the one that was in use, on the same people, whom neither had seen."""

    old_version: str
    people: int
    # AUCs; for `engagement`, among those who were active that week.
    old: float | None = None
    new: float | None = None
    gain_low: float | None = None  # the 95% interval of the difference
    gain_high: float | None = None
