"""The definitions that a program may set for training."""

from pydantic import BaseModel, ConfigDict, Field


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    contacts_per_week: int = Field(default=10, ge=1)
    caseload: int = Field(default=100, ge=1)
    # Spare capacity is no reason to flag someone whose odds are under this many times the usual.
    min_odds_ratio: float = Field(default=0, ge=0, le=1000)
    # Unset: a year, or as long as a younger history allows.
    intake_within_days: int | None = Field(default=None, ge=7, le=36_500)
    day14_within_days: int | None = Field(default=None, ge=21, le=36_500)
    completing_exits: tuple[str, ...] = ("completed", "graduated", "finished", "goal_reached")
    excused_exits: tuple[str, ...] = (
        *("moved", "relocated", "transferred", "died", "deceased", "pregnant", "pregnancy"),
        *("surgery", "medical", "ineligible"),
    )
    drop_columns: tuple[str, ...] = ()
    max_missing_percent: float = Field(default=12, ge=0, le=100)
    candidates: int = Field(default=15, ge=1, le=30)
    selected: int = Field(default=10, ge=1, le=30)
    population: str | None = None
    seed: int = Field(default=0, ge=0, lt=2**31)

    @property
    def contact_share(self) -> float:
        return min(self.contacts_per_week / self.caseload, 1)
