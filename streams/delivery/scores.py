"""A person's status, pattern and risks, for the scores topic. They are sent when they change."""

from datetime import UTC, date, datetime
from typing import Literal

import msgspec
import numpy as np
from msgspec import Struct

from streams.database.outbox import SCORES_QUEUE, Message
from streams.events.times import to_date
from streams.models.card import DROPOUT_MODELS
from streams.models.scorer import Models
from streams.monitor.attendance.status import STATUSES, Status
from streams.monitor.header import Headers
from streams.monitor.ragged import Bools
from streams.monitor.states import States
from streams.monitor.weight.patterns import NO_PATTERN, PATTERNS, Pattern

_MOVED = 0.05 - 1e-6  # five points, which float32 may put a hair under
_encode = msgspec.json.Encoder().encode


class Score(Struct):
    probability: float
    version: str
    threshold: float
    starter: bool


class Assessment(Struct):
    participant_id: str
    as_of: date
    status: Status
    pattern: Pattern | None
    scores: dict[str, Score]  # by model
    simulated: bool


class AssessedEvent(Struct):
    specversion: Literal["1.0"]
    id: str  # the same on every delivery
    source: str
    type: Literal["weighpoint.participant.assessed"]
    subject: str
    time: datetime
    datacontenttype: Literal["application/json"]
    data: Assessment


def assessed(states: States, models: Models, namespace: str, now: float) -> list[Message]:
    """For those who have changed since their last, which it notes in their headers.

    A rebuilt state has no such note, so it is sent again.
    """
    headers, cards = states.headers, [models.cards[name] for name in DROPOUT_MODELS]
    # A system that acted on a held-out person's risk would spoil the comparison.
    risks = np.where(headers["held_out"][:, None], np.nan, headers["scores"][:, : len(cards)])
    # One number for all that is sent again at any change.
    versions = sum(int(card.version[:6], 16) for card in cards)
    standing = versions << 16 | (headers["pattern"].astype(np.int64) + 2) << 8 | headers["status"]
    changed = (standing != headers["sent_standing"]) | _have_moved(risks, headers)
    who = np.flatnonzero(changed & (headers["seq"] > 0))
    headers["sent_standing"][who], headers["sent_scores"][who] = standing[who], risks[who]

    source, time, messages = f"urn:weighpoint:{namespace}", datetime.fromtimestamp(now, UTC), []
    fields = (headers[name][who].tolist() for name in ("as_of", "status", "pattern", "simulated"))
    columns = who.tolist(), risks[who].astype(float).round(4).tolist(), *fields
    for person, theirs, day, status, pattern, simulated in zip(*columns, strict=True):
        id = states.ids[person]
        scores = {
            str(card.name): Score(risk, card.version, card.threshold, card.starter)
            for card, risk in zip(cards, theirs, strict=True)
            if risk == risk
        }
        shape = None if pattern == NO_PATTERN else PATTERNS[pattern]
        data = Assessment(id, to_date(day), STATUSES[status], shape, scores, simulated)
        kind: Literal["weighpoint.participant.assessed"] = "weighpoint.participant.assessed"
        event = AssessedEvent(
            "1.0", f"{id}@{now:.6f}", source, kind, id, time, "application/json", data
        )
        messages.append(Message(SCORES_QUEUE, id, _encode(event), now, id))
    return messages


def _have_moved(risks: np.ndarray, headers: Headers) -> Bools:
    sent = headers["sent_scores"]
    moved: Bools = ((np.abs(risks - sent) >= _MOVED) | (np.isnan(risks) != np.isnan(sent))).any(1)
    return moved
