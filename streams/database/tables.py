"""The schema. Times are seconds since 1970, and days are days since 1970."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    TypeDecorator,
)

FORMAT = 2

metadata = MetaData()


class Text(TypeDecorator[str]):
    """Text that sorts by its bytes in either database."""

    impl = String().with_variant(String(collation="C"), "postgresql")
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Any) -> str | None:
        return value and storable(value)


def storable(text: str) -> str:
    """PostgreSQL refuses a NUL. The log loses none, since JSON spells it out."""
    return text.replace("\0", "\ufffd")


def _table(name: str, key: dict[str, Any], /, *indexes: Index, **columns: Any) -> Table:
    """`name=Text` is a column that must have a value, and `name=[Text]` one that need not."""
    return Table(
        name,
        metadata,
        *(Column(each, kind, primary_key=True, autoincrement=False) for each, kind in key.items()),
        *(
            Column(each, kind[0]) if isinstance(kind, list) else Column(each, kind, nullable=False)
            for each, kind in columns.items()
        ),
        *indexes,
    )


# What happened.

log = _table(
    "log",
    {"participant_id": Text, "seq": Integer},  # two writers from one state collide on this
    recorded_at=Double,
    recorded_by=[Text],
    import_id=[Text],
    backdated=Boolean,
    items=Text,  # a JSON array of events, coaches' actions, and alerts opening and resolving
)
imports = _table("imports", {"id": Text}, at=Double, by=Text, files=Text)
# What a manager chose for each column of a table, by a hash of its header.
mappings = _table("mappings", {"header": Text}, uses=Text)
calendars = _table("calendars", {"group": Text}, days=Text)  # when each class meets, as JSON
# Other ids of a participant. Whatever comes under one of them goes to their record.
aliases = _table("aliases", {"id": Text}, participant_id=Text, import_id=[Text])
erased = _table("erased", {"hash": Text}, at=Double)
rejections = _table(
    "rejections",
    {"key": Text},
    Index("rejections_by_time", "at"),
    at=Double,
    file=Text,
    row=BigInteger,
    reason=Text,
    participant_id=[Text],
    import_id=[Text],
)
set_aside = _table(
    "set_aside",
    {"key": Text},
    at=Double,
    participant_id=[Text],
    cause=Text,
    event=[LargeBinary],
    state=[LargeBinary],  # of format 1, which could not be read when it was upgraded
)

# The lists. A participant's rows follow from their log, and are written in the same commit.

participants = _table(
    "participants",
    {"id": Text},
    Index("participants_by_zone", "zone", "ongoing", "id"),
    Index("participants_in_program", "has_left", "id"),
    Index("participants_by_coach", "coach", "has_left", "id"),
    Index("participants_by_group", "has_left", "group", "coach"),
    Index("participants_by_program", "program", "has_left", "id"),
    status=[Text],  # none until someone who was restored has been listed
    has_left=Boolean,
    ongoing=Boolean,  # they are judged again every midnight
    zone=Text,
    coach=Text,  # empty for the unassigned
    group=[Text],
    words=Text,  # their id, name and group, as a search compares them
    program=Text,
)
worklist = _table(
    "worklist",
    {"participant_id": Text},
    Index("worklist_by_coach", "coach"),
    Index("worklist_to_confirm", "to_confirm"),
    coach=Text,
    rank=Double,
    to_confirm=Boolean,
    program=Text,
)
Index("worklist_by_rank", worklist.c.rank.desc(), worklist.c.participant_id)
open_alerts = _table(
    "open_alerts",
    {"participant_id": Text, "kind": Text},
    Index("open_alerts_by_coach", "coach", "kind", "handling"),
    Index("open_alerts_by_kind", "kind", "handling", "opened_on"),
    coach=Text,
    opened_on=Integer,
    handling=Text,
    program=Text,
)
_alert = open_alerts.c
# In the order of a filter's page, so that it need not sort every alert of its kind.
Index(
    "open_alerts_by_day",
    _alert.kind,
    _alert.opened_on.desc(),
    _alert.participant_id,
    _alert.handling,
)
# How many people are on the worklist and in each filter, since counting many is slow.
tallies = _table("tallies", {"coach": Text, "program": Text, "list": Text}, people=Integer)
former_members = _table("former_members", {"group": Text, "participant_id": Text})
failures = _table("failures", {"participant_id": Text}, at=Double, cause=Text)

# Work that is still to be done.

waits = _table("waits", {"participant_id": Text}, Index("waits_by_time", "until"), until=Double)
# `day` is the last that was begun in the zone, and `cursor` the last id judged, until all are.
midnights = _table("midnights", {"zone": Text}, day=Integer, cursor=[Text])
leases = _table("leases", {"name": Text}, until=Double)
jobs = _table(
    "jobs",
    {"name": Text},
    asked_at=Double,
    asked_by=Text,
    began_at=Double,
    revision=Integer,
    held_until=Double,
    stage=Text,
    progress=Double,
    failed=Boolean,
    said=Text,
)
# `checksum` is of the last message that was read, which is the one before `checked_to`; or 0.
offsets = _table(
    "offsets", {"partition": Integer}, next=BigInteger, checked_to=BigInteger, checksum=Integer
)
outbox = _table(
    "outbox",
    {"queue": Text, "key": Text},
    Index("outbox_by_due", "queue", "due", "key"),
    body=LargeBinary,
    queued_at=Double,
    participant_id=[Text],
    attempts=Integer,
    reached=Text,  # the recipients who have it already, where there are several
    due=Double,
)
# The open alerts that a webhook may know of.
told = _table("told", {"destination": Text, "alert_id": Text}, participant_id=Text)
deliveries = _table(
    "deliveries",
    {"destination": Text},
    delivered_at=[Double],
    failures=Integer,
    error=[Text],
    not_before=Double,
)
digests = _table("digests", {"destination": Text}, day=Text)

# The installation.

installation = _table(
    "installation",
    {"namespace": Text},  # there is one row
    identity=BigInteger,  # tells its backups from those of another database
    generation=BigInteger,  # another after the database has gone back to an older copy
    revision=Integer,  # rises with each change of settings, and each erasure
    commits=BigInteger,
    arrivals=BigInteger,  # the commits that brought events
    last_event=[Double],
    last_revocation=[Double],
    topic_id=[Text],  # that `offsets` are of
    topic_epoch=Integer,  # rises when the offsets start again
    topic_began=Double,  # when they last did
    read_to=[Double],  # the watermark; none if no worker feeds this installation
    worker_seen=[Double],
    survey=[Text],
    unlisted=Boolean,  # some participants were restored, and are not in the lists yet
)
# `origin` is the file that stated it, or empty for the environment.
settings = _table("settings", {"name": Text}, value=Text, origin=Text)
models = _table("models", {"id": Text}, onnx=LargeBinary, card=Text)
# Those of them that a manager trained on the page.
trained = _table(
    "trained", {"id": Text}, at=Double, by=Text, role=Text, since=Double, comparison=Text
)
checks = _table(
    "checks",
    {"version": Text, "program": Text},
    at=Double,
    verdict=Text,
    found=Text,
    stopped_at=[Double],
)

# Who may come in. Keys are hashes of secrets, except a user's, which is their name.

_WHO = {"name": Text, "role": Text, "coach": [Text]}
# Whoever has lost access keeps a row, or importing an older export would let them back in.
users = _table("users", {"key": Text}, **_WHO, password_hash=Text, ended=Boolean)
tokens = _table(
    "tokens", {"key": Text}, **_WHO, label=Text, created_at=Double, ended=Boolean, made_by=[Text]
)
invitations = _table(
    "invitations", {"key": Text}, **_WHO, expires_at=Double, first=Boolean, made_by=[Text]
)
sessions = _table("sessions", {"key": Text}, user=Text, password=Text, expires_at=Double)
secrets = _table("secrets", {"key": Text}, value=Text)
audit = _table(
    "audit",
    {"key": Text},
    Index("audit_by_time", "at", "key"),
    at=Double,
    who=Text,
    did=Text,
    participant_id=Text,
)

# Where there is no Redis. The start of a state's body seldom changes, so it is kept apart.

# `replaces` is the seal of the state that it was made from.
states = _table("states", {"key": Text}, header=LargeBinary, tail=LargeBinary, replaces=LargeBinary)
state_bodies = _table("state_bodies", {"key": Text}, body=LargeBinary)
