"""What the CDC asks of a diabetes-prevention program, as the settings under [cdc].

The figures follow second-hand accounts of its 2024 standards, so each can be changed.
"""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

Count = Annotated[int, Field(ge=1, le=1000)]
Months = Annotated[int, Field(ge=1, le=24)]
Percent = Annotated[float, Field(gt=0, le=100)]


class Standards(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    year_days: Count = 365
    core_months: Months = 6
    completer_sessions: Count = 8  # in the core months
    completer_months: Months = 9

    loss_percent: Percent = 5
    lesser_loss_percent: Percent = 4  # enough together with activity, or with many sessions
    active_sessions: Count = 8
    active_minutes: Count = 150
    many_sessions: Count = 17
    hba1c_points: Percent = 0.2

    site_people: Count = 5
    site_completers_percent: Percent = 30
    site_reduced_risk_percent: Percent = 60
    site_blood_test_percent: Percent = 35
    month_4_percent: Percent = 50
    month_7_percent: Percent = 40
    month_10_percent: Percent = 30
