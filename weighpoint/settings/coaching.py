"""Settings of the page and of notifications."""

from pydantic import BaseModel


class Coaching(BaseModel):
    pass
