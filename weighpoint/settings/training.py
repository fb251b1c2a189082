"""Settings of the trainers."""

from pydantic import BaseModel


class Training(BaseModel):
    pass
