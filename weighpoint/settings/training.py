"""Settings of the trainers."""

from pydantic import BaseModel

from trainers.options import Options


class Training(BaseModel):
    train: Options = Options()
