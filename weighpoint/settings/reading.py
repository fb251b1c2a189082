"""Settings of the file readers."""

from pydantic import BaseModel


class Reading(BaseModel):
    pass
