"""The randomised hold-out, by which a program learns whether its outreach keeps people."""

from datetime import date
from hashlib import blake2b
from typing import Literal

from msgspec import Struct

Arm = Literal["outreach", "holdout"]
EXPLANATION = (
    "That share of new people is held out at random: no coach is told when they miss visits or go "
    "quiet. Every other alert is still raised. This is a trial, and may need ethical approval."
)


class Assigned(Struct, frozen=True, tag_field="type", tag="assigned"):
    """The first in a log stands for good."""

    arm: Arm
    on: date
    percent: float  # their chance of being held out
    program: str


class Newcomer(Struct, frozen=True, tag_field="type", tag="newcomer"):
    """They came while only other programs had a hold-out. A weight often comes before the
    enrolment that names the program, so they are assigned once they are in one of these."""

    programs: tuple[str, ...]


def draw(secret: int, participant_id: str, percent: float) -> Arm:
    """Nobody can foresee it without the secret, and a batch that is tried again draws the same."""
    lot = blake2b(participant_id.encode(), digest_size=8, key=secret.to_bytes(8)).digest()
    return "holdout" if int.from_bytes(lot) < 2**64 * percent / 100 else "outreach"
