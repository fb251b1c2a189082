"""The index never changes what a search finds, on SQLite or on PostgreSQL."""

import random
import subprocess

from streams.database import lists, roster, search
from streams.database.erasure import erase
from streams.database.search import words
from tests.support import Program, event

NAMES = [
    *("María O'Brien", "Jørgen Weiß", "李明", "王小明 李", "Ann-Marie AND Or", "Al", "a_b 100%"),
    *('Jo "Near" Smith', "Σοφία Παππά", "NULL {x,y}", "𠮷田 太郎さん", ""),
]


def enrol(program, names, day):
    given = ({"who": id, "coach": "c", "profile": {"name": name}} for id, name in names.items())
    program.day(day, *(event("enrolled", day, **each) for each in given))


def assert_found_as_if_everyone_were_read(db, names, rng):
    known = {id: " ".join(words(f"{id} {name}")) for id, name in names.items()}
    whole = [*NAMES, *names]
    parts = [text[(at := rng.randrange(len(text) + 1)) : at + 4] for text in whole * 3]
    for typed in filter(str.strip, [*whole, *parts, "smith jo", "mar ann", "rie ari", "smith\0"]):
        wanted = words(typed)
        expected = {id for id in known if wanted and all(word in known[id] for word in wanted)}
        expected |= {typed} & names.keys()
        for coach in (None, "c"):
            assert set(lists.search(db, "roster", coach, typed, 99)) == expected, typed
            assert roster.count(db, roster.Filters(coach, search=typed)) == len(expected), typed


def test_any_part_of_a_name_is_found_through_renaming_erasing_and_compacting(place):
    program, rng = Program(place), random.Random(1)
    names = dict(zip(["#", "李", *(f"p{n}7" for n in range(10))], NAMES, strict=True))
    enrol(program, names, 0)
    assert_found_as_if_everyone_were_read(place.db, names, rng)

    names = dict(zip(names, rng.sample(NAMES[:-1] * 2, len(names)), strict=True))
    enrol(program, names, 1)
    for id in ("李", "p37"):
        erase(place.db, id, 0)
        del names[id]
    enrol(program, newcomer := {"late": "Smithson"}, 2)
    assert_found_as_if_everyone_were_read(place.db, names | newcomer, rng)

    place.db.compact()
    assert_found_as_if_everyone_were_read(place.db, names | newcomer, rng)


def test_no_part_of_an_erased_name_stays_in_the_file(on_sqlite):
    def traces():  # in another process: closing the file here would drop this one's locks on it
        files = list(on_sqlite.db.path.parent.glob(f"{on_sqlite.db.path.name}*"))
        return subprocess.run(["grep", "-lF", "小明", *files], capture_output=True).stdout

    enrol(Program(on_sqlite), {"gone": "王小明", "stays": "Al"}, 0)
    assert traces()
    erase(on_sqlite.db, "gone", 0)
    on_sqlite.people.purge()
    assert on_sqlite.db.compact()
    assert not traces()


def test_the_index_narrows_a_search_down_unless_too_many_match(place, monkeypatch):
    enrol(Program(place), {"a": "Maria", "b": "Mario", "c": "Aria Omar"}, 0)
    assert sorted(search.candidates(place.db, ["maria"])) == ["a", "c"]
    assert lists.search(place.db, "roster", None, "maria", 9) == ["a"]

    monkeypatch.setattr(search, "_MOST_CANDIDATES", 2)
    assert search.candidates(place.db, ["mar"]) is None
    assert lists.search(place.db, "roster", None, "mar", 9) == ["a", "b", "c"]
