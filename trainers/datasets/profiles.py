"""Which features a set of profiles offers."""

import re
from collections import Counter
from collections.abc import Sequence

import pandas as pd

from streams.events.profile import FIELDS, OWN, Values, field_of, slug
from streams.monitor.baseline import profile_features
from trainers.options import Options

_PERSON = ("participant", "patient", "member", "client", "user", "subject", "person", "customer")
IDS = (
    *(f"{who}{gap}id" for who in (*_PERSON, "record") for gap in ("_", "")),
    *("mrn", "id", *_PERSON[:2], "subject"),
)
DAY_WEIGHT = re.compile(r"(?:weight_?(?:day|d)?_?(\d+)|day_?(\d+)_weight)(?:_(kg|lb)s?)?")
# Not known at enrolment, though an export made afterwards has it.
_LATER = re.compile(
    rf"(drop_?out|dropped|exit|withdrawal|completion|discharge)_.*|{DAY_WEIGHT.pattern}"
)
# Who someone is, and what became of them. `group` and `coach` are not in a live profile.
NEVER_INPUTS = (
    *(*IDS, "event_id", "index", "unnamed_0", ""),
    *("name", "first_name", "last_name", "email", "phone", "address", "source", "timezone"),
    *("enrolled_on", "starts_on", "ends_on", "coach", "group", "orgcode"),
    *("dropout", "dropped_out", "days_followed", "status", "completed", "outcome", "exit_reason"),
)
# A rarer answer teaches nothing, and would put something near a name on the card.
_MIN_LEVEL = 10
_UNDERSTOOD = 0.9


def profile_frame(people: Sequence[Values], options: Options) -> pd.DataFrame:
    """A column for each number, and one for each common answer to a text field."""
    given = Counter(name for values in people for name in values)
    dropped = {slug(name) for name in (*NEVER_INPUTS, *options.drop_columns)}
    dropped |= {field for name in dropped if (field := field_of(name))}

    def wanted(name: str) -> bool:
        column = name.removeprefix(OWN)
        field = field_of(column)
        if column in dropped or field in dropped or _LATER.fullmatch(field or column):
            return False
        return name in FIELDS or not field or given[field] < _UNDERSTOOD * given[name]

    kept = set(filter(wanted, given))
    found = Counter(
        f"{name}={cell}" if isinstance(cell, str) else name
        for values in people
        for name, cell in values.items()
        if name in kept
    )
    names = sorted(name for name, count in found.items() if count >= _MIN_LEVEL or "=" not in name)
    return pd.DataFrame(profile_features(people, names), index=range(len(people)))


def demographics(people: Sequence[Values]) -> pd.DataFrame:
    return pd.DataFrame(profile_features(people, ["sex", "age"]) | {"profile": list(people)})
