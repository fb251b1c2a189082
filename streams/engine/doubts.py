"""Ids in a table that may not mean what they say: a respelling, or a namesake."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher, get_close_matches
from itertools import count, pairwise, takewhile
from statistics import median
from typing import NamedTuple

from streams.database import log, search
from streams.database.connection import Database
from streams.database.imports import Stored
from streams.events.schema import Enrolled, Event, WeighIn
from streams.events.times import stamp
from streams.events.words import squeeze
from streams.files.layouts import BIRTH_DATES
from streams.files.options import Earlier
from streams.files.reading import Reading

_ALIKE, _VERY_ALIKE, _UNLIKE = 0.75, 0.85, 0.5  # names, by difflib's ratio
_NAMES_COMPARED = 300_000  # pairs
_SAME_BODY, _LIKELY_BODY, _OTHER_BODY, _NEAR_DAYS = 1.03, 1.08, 1.15, 45
_OTHER_UNIT = 2.0  # a ratio of weights from here on is a slip of the unit
_MARK = re.compile(r" \([^(]*\)$")  # that tells namesakes apart
_NUMBER = re.compile(r"0*(\d+)(?:\.0$)?")


class Doubt(NamedTuple):
    id: str  # as the file has it
    question: str
    same: str  # whose the rows are, if the answer is yes
    other: str | None  # and if it is no; None where the file has to tell them apart


class _Person:
    """What can tell one person from another."""

    def __init__(self, events: Sequence[Event]) -> None:
        weights = (each for each in events if isinstance(each, WeighIn))
        self.weights = sorted({(stamp(each.time).day("UTC"), each.kg) for each in weights})
        self.facts = defaultdict[str, set[str]](set)
        enrolments = [each for each in events if isinstance(each, Enrolled)]
        self.groups = {(each.time, each.group) for each in enrolments if each.group}
        for profile in (each.profile for each in enrolments):
            name = " ".join(str(profile.get(n) or "") for n in ("name", "first_name", "last_name"))
            for key, value in (profile | {"name": name.strip()}).items():
                if value:
                    self.facts["born" if squeeze(key) in BIRTH_DATES else key].add(str(value))

    def shares(self, other: "_Person", fact: str) -> bool | None:
        """None where either lacks it."""
        ours, theirs = self.facts[fact], other.facts[fact]
        return bool(ours & theirs) if ours and theirs else None

    def ratio_to(self, other: "_Person") -> float | None:
        """Of the heavier to the lighter, where their weights come close in time."""
        if not (self.weights and other.weights):
            return None
        day = max(self.weights[0], other.weights[0])[0]
        near = [
            [kg for at, kg in each.weights if abs(at - day) <= _NEAR_DAYS] for each in (self, other)
        ]
        return max(map(median, near)) / min(map(median, near)) if all(near) else None


def respellings(reading: Reading, db: Database | None) -> Iterator[Doubt]:
    """A new id is like another, and so is what is known of the two."""
    earlier = Stored(db) if db else Earlier()
    new = set(reading.ids) - earlier.known(reading.ids) if reading.tables else set()
    # m12 is no respelling of m13, so only ids with the same numbers are compared.
    spellings = defaultdict[tuple[str, ...], defaultdict[str, list[str]]](lambda: defaultdict(list))

    def note(id: str) -> None:
        spellings[_numbers(id)][_plain(id)].append(id)

    def likely(id: str, other: str) -> str | None:
        ratio = SequenceMatcher(None, _plain(id), _plain(other)).ratio()
        if ratio < 1 and _labelled_apart(id, other):
            return None
        if other not in reading:
            old = _Person(earlier.events_of(other))
            return _alike(_Person(reading.of(id)), old, ratio >= _VERY_ALIKE)
        if any(map(_MARK.search, (id, other))) or ratio < (
            _VERY_ALIKE if is_name(id, reading) else 1
        ):
            return None
        return _carries_on(_Person(reading.of(id)), _Person(reading.of(other)))

    for page in log.pages_of_ids(db, 10_000) if db and new else ():
        for id in page:
            note(id)
    budget, settled = _NAMES_COMPARED, reading.settled
    # Of two new spellings, the one with fewer rows is taken for the slip.
    for id in sorted(new, key=lambda id: (-reading.counts[id], id)):
        names, plain = spellings[_numbers(id)], _plain(id)
        budget -= len(names)
        close = get_close_matches(plain, names, cutoff=_ALIKE) if names and budget > 0 else [plain]
        for other in (each for name in close for each in names.get(name, ())):
            if id not in settled and (why := likely(id, other)):
                yield Doubt(id, f"Is {id} the same person as {other}? {why}", other, id)
                break
        else:
            note(id)


def namesake(
    id: str, news: Sequence[Event], logged: Sequence[Event], reading: Reading, db: Database | None
) -> Doubt | None:
    named = is_name(id, reading)
    if not (named or (logged and Enrolled in map(type, news))):
        return None
    new = _Person(news)
    old = _Person(logged)
    if named and (why := _two_in_one(new)) and why != _two_in_one(old):  # else it was answered
        return Doubt(id, f"Are all the rows of {id} one person's? {why}", id, None)
    if not db:
        return None
    if not (why := _unlike(new, old, named)):
        second = next(_namesakes_of(id))
        if second in reading or not (theirs := Stored(db).events_of(second)):
            return None
        if _fits(new, old) and not _fits(new, _Person(theirs)):
            return None
        return Doubt(id, f"Are these the rows of {id}, and not of {second}?", id, second)
    others = ((each, _Person(Stored(db).events_of(each))) for each in _namesakes_of(id))
    other = next(each for each, person in others if not _unlike(new, person, True))
    return Doubt(id, f"Is this {id} the same person as the one who is here? {why}", id, other)


def known_namesakes(reading: Reading, earlier: Earlier) -> dict[str, str]:
    """Each id whose rows fit a namesake who was told apart before, and nobody else of that id."""
    ids = set(reading.ids) - reading.settled if reading.tables else set()
    seconds = {next(_namesakes_of(id)): id for id in ids}
    whose = {}
    for id in sorted(map(seconds.__getitem__, earlier.known(seconds))):
        new = _Person(reading.of(id))
        records = [id, *takewhile(earlier.events_of, _namesakes_of(id))]
        fitting = [each for each in records if _fits(new, _Person(earlier.events_of(each)))]
        if len(fitting) == 1 and fitting[0] not in reading and not _two_in_one(new):
            whose[id] = fitting[0]
    return whose


def _namesakes_of(id: str) -> Iterator[str]:
    return (f"{id} ({n})" for n in count(2))


def _fits(new: _Person, old: _Person) -> bool:
    born, ratio = new.shares(old, "born"), new.ratio_to(old)
    if born is not None:
        return born
    if new.shares(old, "name") is False:
        return False
    return not set(new.weights).isdisjoint(old.weights) or bool(ratio and ratio < _LIKELY_BODY)


def is_name(id: str, reading: Reading) -> bool:
    return reading.by_name and not _numbers(id)


def _labelled_apart(id: str, other: str) -> bool:
    """In a code such as `siteA-7`, and in `Sarah K`, one letter is all that tells people apart."""
    differing = {*_plain(id).split()} ^ {*_plain(other).split()}
    return bool(_numbers(id)) or [*map(len, differing)] == [1, 1]


def _alike(new: _Person, old: _Person, very_alike_in_name: bool) -> str | None:
    if new.shares(old, "born") is False:
        return None
    theirs, days = set(old.weights), dict(old.weights)
    overlap = [(day, kg) in theirs for day, kg in new.weights if day in days]
    if overlap:
        return "They have the same weights." if sum(overlap) * 2 > len(overlap) else None
    if very_alike_in_name and (why := _carries_on(new, old)):
        return why
    facts = {"born": "date of birth", "phone": "phone", "email": "email"}
    return next((f"They have the same {facts[f]}." for f in facts if new.shares(old, f)), None)


def _carries_on(one: _Person, other: _Person) -> str | None:
    ratio, days = one.ratio_to(other), dict(other.weights)
    if ratio and ratio < _SAME_BODY and not any(day in days for day, _ in one.weights):
        return "The weights of one carry on from those of the other."
    return None


def _unlike(new: _Person, old: _Person, named: bool) -> str | None:
    """One odd weight is a slip, which screening holds. One changed cell is a correction."""
    if not set(new.weights).isdisjoint(old.weights):
        return None
    pairs = [(_plain(a), _plain(b)) for a in new.facts["name"] for b in old.facts["name"]]
    renamed = pairs and all(SequenceMatcher(None, *pair).ratio() < _UNLIKE for pair in pairs)
    if not (named or renamed):
        return None
    ratio, also = new.ratio_to(old), "The name differs too. " * bool(renamed)
    if len(new.weights) > 1 and ratio and _OTHER_BODY < ratio < _OTHER_UNIT:
        return f"The weights are {ratio - 1:.0%} apart. {also}".strip()
    if new.shares(old, "born") is False and not any(new.shares(old, f) for f in ("phone", "email")):
        return f"The date of birth differs. {also}".strip()
    return None


def _two_in_one(person: _Person) -> str | None:
    if len(dict(person.groups)) < len(person.groups):
        return "They are in two groups at once."
    kgs = [kg for _, kg in person.weights]
    if not kgs:
        differing = (fact for fact in ("phone", "email") if len(person.facts[fact]) > 1)
        return next((f"They differ in {fact}." for fact in differing), None)
    jumps = sum(_OTHER_BODY < max(pair) / min(pair) < _OTHER_UNIT for pair in pairwise(kgs))
    if jumps >= 3 and jumps * 3 >= len(kgs) * 2:
        return "The weights go to and fro between two levels."
    return None


def _plain(name: str) -> str:
    """`LEE, Ann` is `Ann Lee`, and `007` is `7`."""
    return " ".join(sorted(search.words(_NUMBER.sub(r"\1", _MARK.sub("", name)))))


def _numbers(id: str) -> tuple[str, ...]:
    return tuple(_NUMBER.findall(_MARK.sub("", id)))
