"""The fixed-width part of a state, so that a batch's headers are one array.

A header follows from the log, and is never migrated: one of another layout is made again.
"""

from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from streams.events.profile import FIELDS
from streams.monitor.alerts import KINDS
from streams.monitor.ragged import NEVER

MODELS: Final = ("engagement", "intake", "day14", "early-pattern")
EARLY_POINTS: Final = 10
KIND_BITS: Final = 1 << np.arange(len(KINDS))
UNKNOWN: Final = -1  # as `listing` or `rostered`: that list may say anything about this person


def _fields(dtype: str, names: str, *shape: int) -> list[tuple[Any, ...]]:
    return [(name, dtype, shape) for name in names.split()]


_DAY, _COUNT, _NUMBER, _FLAG = "<i4", "<i4", "<f8", "?"

HEADER: Final = np.dtype(
    [
        # Kept up as events are added.
        ("zone", "S40"),
        *_fields("<u4", "zone_code last_source"),
        *_fields(_FLAG, "own_zone simulated amended names_program"),
        *_fields(_FLAG, "awaits_arm in_holdout"),
        *_fields(_NUMBER, "backdated_at enrolled_at"),  # when these were recorded
        *_fields(_COUNT, "new_signals"),  # since the state was last thinned
        *_fields(_DAY, "thinned_before"),  # 0 while it has every entry
        # The episode. It holds from `episode_from` until `episode_until`, unless a note is added,
        # or an entry dated before `episode_rests_on`.
        *_fields(_DAY, "episode_from episode_until episode_rests_on"),
        *_fields(_DAY, "first_day start end exited_on paused_until resumed_on"),
        *_fields(_DAY, "treated_from supply_ends joined_on"),
        *_fields("<u4", "group coach program"),  # as they are named, in code
        ("age", _NUMBER),
        *_fields("<f4", "profile", len(FIELDS)),
        ("profile_kg", _NUMBER),  # the starting weight that `profile` was worked out with
        # The digest. It holds from `digest_from` until `digest_until`, unless anything is added.
        *_fields(_DAY, "digest_from digest_until"),
        ("calendar", "<u4"),  # the checksum of the class calendar that it was made with
        *_fields(_DAY, "last_active last_news lapses_on drops_on"),
        ("attendance_until", _DAY),  # the first day on which a visit or session outdates these
        ("since", _DAY),  # the day from which absence counts
        ("next_visit", _DAY),  # a booking that the person is not absent before, or NONE
        ("excused_to", _DAY),  # the last booking that excuses their absence, or NONE
        ("due", _DAY),  # the first contact expected after `since`; a dropout dates from it
        *_fields("<f4", "expected_gap"),
        ("horizon", _NUMBER),
        ("at_home", _FLAG),
        ("unentered", _FLAG),  # they may have come to a session whose attendance nobody entered
        ("completer", _FLAG),  # they came often and long enough to have completed, whatever follows
        *_fields(_DAY, "habit_day"),
        *_fields("<u8", "active_bits missed_bits"),
        *_fields(_NUMBER, "active_14 active_56 attended_21 missed_21"),
        *_fields(_COUNT, "active_days attended missed missed_in_a_row attended_in_a_row"),
        *_fields("<f4", "last_gap longest_gap"),
        *_fields(_COUNT, "weigh_ins held held_since to_confirm"),
        *_fields(_DAY, "first_weighed last_weighed"),
        *_fields(_NUMBER, "first_kg last_kg trend_kg lost_percent loss_kg_a_week above_lowest_kg"),
        *_fields(_NUMBER, "adj_r2", 3),
        *_fields("i1", "degree pattern"),
        ("provisional", _FLAG),
        *_fields("<f4", "early", EARLY_POINTS + 1),  # the first fortnight's weights and their count
        # For each kind of alert: what its rule found in the digest, and the alert that is open.
        *_fields(_DAY, "found", len(KINDS)),
        *_fields("<f4", "figures", len(KINDS), 2),
        *_fields(_DAY, "opened_on hidden_until", len(KINDS)),
        ("risk_ended_on", _DAY),  # when their last `dropout_risk` resolved
        *_fields("<i4", "contacted withheld"),  # with a bit of KIND_BITS for each
        *_fields(_DAY, "first_onset contacted_on"),
        # The last judgement.
        ("as_of", _DAY),
        ("status", "i1"),
        ("held_out", _FLAG),  # they are in that arm, and their program has a hold-out now
        *_fields("<f4", "scores", len(MODELS)),
        ("intake_scored_on", "<u8"),  # no day, but a fingerprint of that model and its inputs
        ("rank", _NUMBER),  # NaN off the worklist
        # Their rows on the worklist are written again when `listing` changes, and their row on the
        # roster when `rostered` does.
        *_fields("<i4", "listing rostered"),
        # What the scores topic was last told.
        ("sent_standing", "<i8"),
        *_fields("<f4", "sent_scores", len(MODELS) - 1),
        ("details_size", "<u4"),
        # Of the details and entries as they were last stored, so that only what follows is written.
        # Any change other than adding entries must set `stored_size` to 0.
        *_fields("<u4", "stored_size stored_crc"),
        # The seal: what the state was made from, the last row of the log, and a checksum.
        ("basis", "<u8"),
        *_fields("<u4", "seq crc"),
    ]
)
SEAL_BYTES: Final = 16

Headers = NDArray[Any]
Header = Any  # one of them

BLANK: Final = np.zeros((), HEADER)
BLANK["episode_rests_on"] = BLANK["opened_on"] = BLANK["found"] = NEVER
BLANK["listing"] = BLANK["rostered"] = UNKNOWN
BLANK["rank"] = np.nan
