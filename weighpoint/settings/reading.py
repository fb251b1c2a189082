"""Settings of the file readers."""

from pydantic import BaseModel


class Reading(BaseModel):
    columns: dict[str, str] = {}  # a table's header, and what that column holds
