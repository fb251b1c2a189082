"""Finds people by any part of an id, name or group.

So that a search need not read everyone, each database keeps an index of their *trigrams*: "maria"
has "mar", "ari" and "ria". The index only narrows a search down, and the words decide.
"""

import re
import unicodedata

from sqlalchemy import ColumnElement, and_, text

from streams.database.connection import Database
from streams.database.many import among
from streams.database.tables import participants, storable

# Letters that Unicode does not split into a base and an accent, and apostrophes.
_PLAIN = str.maketrans("øłđðħ\u0131", "olddhi", "'\u2019\u02bc`")
_PLAIN_PAIRS = str.maketrans({"æ": "ae", "œ": "oe", "þ": "th"})

_POSTGRESQL = (
    """CREATE FUNCTION trigrams(words text) RETURNS text[] IMMUTABLE LANGUAGE sql
       AS 'SELECT ARRAY (SELECT substr(words, i, 3) FROM generate_series(1, length(words)) i)'""",
    "CREATE INDEX participants_by_trigram ON participants USING gin (trigrams(words))",
)

# SQLite's index knows a row by its number. That of a participant's own row may change, so the
# table `searched` gives each a lasting one.
_ADD = """INSERT INTO searched (id, words) VALUES (new.id, new.words);
    INSERT INTO trigrams (rowid, words) VALUES (last_insert_rowid(), new.words);"""
_DROP = """DELETE FROM trigrams WHERE rowid = (SELECT number FROM searched WHERE id = old.id);
    DELETE FROM searched WHERE id = old.id;"""
_SQLITE = (
    "CREATE TABLE searched (number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, words TEXT)",
    """CREATE VIRTUAL TABLE trigrams USING fts5 (words, content = searched, content_rowid = number,
       columnsize = 0, detail = none, tokenize = 'trigram case_sensitive 1')""",
    f"CREATE TRIGGER on_listed AFTER INSERT ON participants BEGIN {_ADD} END",
    f"CREATE TRIGGER on_removed AFTER DELETE ON participants BEGIN {_DROP} END",
    f"""CREATE TRIGGER on_renamed AFTER UPDATE ON participants WHEN old.words != new.words
        BEGIN {_DROP} {_ADD} END""",
)

_CANDIDATES = {
    "postgresql": """SELECT id FROM participants
        WHERE trigrams(words) @> string_to_array(replace(:trigrams, '"', ''), ' ') LIMIT :most""",
    "sqlite": """SELECT id FROM trigrams(:trigrams)
        CROSS JOIN searched ON number = trigrams.rowid LIMIT :most""",
}
_MOST_CANDIDATES = 4000  # where more have a word, it is about as quick to read everyone


def create_index(db: Database) -> None:
    for statement in _SQLITE if db.engine.dialect.name == "sqlite" else _POSTGRESQL:
        db.run(text(statement))


def matching(db: Database, typed: str, coach: str | None) -> ColumnElement[bool]:
    """The participants whom a search finds. One coach's people are quicker read than looked up."""
    by_id, wanted = participants.c.id == typed, words(typed)
    tests = [participants.c.words.contains(word, autoescape=True) for word in wanted]
    found = by_id | and_(*tests) if tests else by_id
    if coach is None and (ids := candidates(db, wanted)) is not None:
        # Outside the OR, or PostgreSQL would go through the whole list for each row.
        return among(participants.c.id, [*ids, storable(typed)]) & found
    return found


def candidates(db: Database, wanted: list[str]) -> list[str] | None:
    """Those who have every trigram of these words. None if that does not narrow it down."""
    trigrams = [f'"{word[at : at + 3]}"' for word in wanted for at in range(len(word) - 2)]
    if not trigrams:
        return None
    query = text(_CANDIDATES[db.engine.dialect.name])
    ids = db.column(query, trigrams=" ".join(trigrams), most=_MOST_CANDIDATES)
    return ids if len(ids) < _MOST_CANDIDATES else None


def words(text: str) -> list[str]:
    """As a search compares them: without case or accents."""
    if not text.isascii():
        letters = unicodedata.normalize("NFKD", text)
        text = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return re.findall(r"\w+", text.casefold().translate(_PLAIN).translate(_PLAIN_PAIRS))
