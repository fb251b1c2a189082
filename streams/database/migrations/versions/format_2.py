"""Format 2: the log, and the tables around it. A revision's id is its format."""

from collections import deque

from alembic import context, op

from streams.database import export, installation, search, tables
from streams.database.migrations import format_1
from streams.database.sqlite import Sqlite

revision, down_revision = "2", None


def upgrade() -> None:
    db = context.config.attributes["database"]
    old = format_1.TABLES if isinstance(db, Sqlite) and db.pragma("user_version") == 1 else ()
    for name in old:
        op.rename_table(name, f"old_{name}")
    if old:
        op.drop_index("outbox_by_due")
    tables.metadata.create_all(op.get_bind())
    search.create_index(db)
    installation.create(db, context.config.attributes["namespace"])
    if old:
        deque(export.restore(db, format_1.from_sqlite(db), "upgrade"), 0)
        format_1.follow_offsets(db, format_1.marks_in_sqlite(db))
    for name in old:
        op.drop_table(f"old_{name}")
