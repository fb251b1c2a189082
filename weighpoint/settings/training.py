"""Settings of the trainers and the reports."""

from pydantic import BaseModel

from trainers.options import Options
from trainers.reports.standards import Standards


class Training(BaseModel):
    train: Options = Options()
    cdc: Standards = Standards()
