"""Who may come in. Every secret is random and stored as a hash; passwords go through Argon2."""

import secrets
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from hashlib import sha256
from typing import Literal

import msgspec
from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from msgspec import Struct
from sqlalchemy import delete, select

from streams.database import installation, tables
from streams.database.connection import Database
from streams.errors import WeighpointError
from weighpoint.web.struct_table import StructTable

Role = Literal["ingest", "coach", "manager"]
PASSWORD_LENGTHS = range(12, 1025)
INVITATION_DAYS = 7
_ID_LENGTH = 12


class Who(Struct, frozen=True):
    name: str
    role: Role
    coach: str | None = None  # whose people they see; None is everyone's


class User(Struct):
    who: Who
    password_hash: str


class Token(Struct):
    who: Who
    label: str
    created_at: float
    made_by: str | None = None  # the manager who saw its secret; None from a terminal


class Invitation(Struct):
    who: Who  # with a name, it gives that user a new password
    expires_at: float
    first: bool = False
    made_by: str | None = None


class Session(Struct):
    user: str
    password: str  # a digest of its hash, so that a new password ends the old sessions
    expires_at: float


class Accounts:
    def __init__(self, db: Database, clock: Callable[[], float] = time.time) -> None:
        self.users = StructTable(db, tables.users, User)
        self.tokens = StructTable(db, tables.tokens, Token)
        self.invitations = StructTable(db, tables.invitations, Invitation)
        self._sessions, self._db = StructTable(db, tables.sessions, Session), db
        self._clock, self._hasher = clock, PasswordHasher()
        self._joining = threading.Lock()
        self._hashing = threading.Semaphore(2)  # each hash takes 64 MB

    @cached_property
    def signing_key(self) -> str:
        self._db.put(tables.secrets, [("cookies", secrets.token_urlsafe(32))], replacing=())
        return str(
            self._db.value(select(tables.secrets.c.value).where(tables.secrets.c.key == "cookies"))
        )

    def create_token(self, role: Role, coach: str | None, label: str, by: str | None = None) -> str:
        secret = f"wp_{secrets.token_urlsafe(32)}"
        key = _digest(secret)
        who = _who(_token_name(key), role, coach)
        self.tokens.put(key, Token(who, label, self._clock(), by))
        return secret

    def bearer(self, secret: str) -> Who | None:
        token = self.tokens.get(_digest(secret))
        return token.who if token else None

    def bearers(self, secrets: list[str]) -> list[Who | None]:
        found = {secret: self.bearer(secret) for secret in set(secrets)}
        return [found[secret] for secret in secrets]

    def revoke_token(self, id: str) -> bool:
        """`id` is as listed, or the token itself."""
        names = {id, f"token:{id}", _token_name(_digest(id))}
        keys = [key for key, token in self.tokens.all().items() if token.who.name in names]
        for key in keys:
            self.tokens.end(key)
            self._note_revocation()
        return bool(keys)

    def invite(self, role: Role, coach: str | None, by: str | None = None) -> str:
        return self._invite(_staff("", role, coach), by)

    def invite_again(self, name: str, by: str | None = None) -> str:
        user = self.user(name)
        self._withdraw(lambda each: each.who.name == user.who.name)
        return self._invite(user.who, by)

    def first_invitation(self) -> str | None:
        """While there is no manager. It replaces the last one, which may sit in an old log."""
        self._withdraw(lambda each: each.first)
        return None if self.has_manager() else self._invite(Who("", "manager"), None, first=True)

    def has_manager(self) -> bool:
        return any(user.who.role == "manager" for user in self.users.all().values())

    def invitation(self, secret: str) -> Invitation | None:
        found = self.invitations.get(_digest(secret))
        return found if found and self._clock() < found.expires_at else None

    def join(self, secret: str, name: str, password: str) -> User:
        if len(password) not in PASSWORD_LENGTHS:
            raise WeighpointError(
                f"Choose a password of at least {PASSWORD_LENGTHS[0]} characters."
            )
        with self._joining:
            if invitation := self.invitation(secret):
                name = invitation.who.name or self._free_name(name)
            if invitation is None or not self.invitations.delete(_digest(secret)):
                raise WeighpointError("This link has been used or has expired.")
            # A new password leaves their role as it is now, which may have changed since.
            known = self.users.get(_key(name))
            who = known.who if known else msgspec.structs.replace(invitation.who, name=name)
            self.users.put(_key(name), user := User(who, self._hasher.hash(password)))
            if invitation.who.name:
                self._note_revocation()
        return user

    def user(self, name: str) -> User:
        if (user := self.users.get(_key(name))) is None:
            raise WeighpointError(f"There is no user {name!r}.")
        return user

    def remove(self, name: str, *, keep_feeds: bool = False) -> None:
        with self._db.writing():
            self._end_secrets(self.user(name).who, keep_feeds)
            self.users.end(_key(name))

    def change_role(
        self, name: str, role: Role, coach: str | None, *, keep_feeds: bool = False
    ) -> None:
        with self._db.writing():
            user = self.user(name)
            who = _staff(user.who.name, role, coach)
            if role != "manager" and who != user.who:  # a manager loses nothing
                self._end_secrets(user.who, keep_feeds)
            self.users.put(_key(name), User(who, user.password_hash))

    def coaches(self) -> set[str]:
        """Those who sign in, or have been invited to."""
        holders = [each.who for each in self.users.all().values()]
        holders += [each.who for each in self.invitations.all().values()]
        return {who.coach for who in holders if who.coach}

    def token_labels(self) -> dict[str, str]:
        """What to call each token in a log, by the name under which it acts or acted."""
        labelled = select(*tables.tokens.c["key", "label"]).where(tables.tokens.c.label != "")
        return {_token_name(key): f"{label} (token)" for key, label in self._db.rows(labelled)}

    def check_password(self, name: str, password: str) -> User | None:
        user = self.users.get(_key(name))
        with self._hashing, suppress(VerificationError):
            # An unknown name takes as long as a wrong password.
            self._hasher.verify(user.password_hash if user else self._decoy, password)
            return user
        return None

    def open_session(self, user: User, hours: float) -> str:
        secret, expires_at = secrets.token_urlsafe(32), self._clock() + 3600 * hours
        session = Session(_key(user.who.name), _digest(user.password_hash), expires_at)
        self._sessions.put(_digest(secret), session)
        return secret

    def signed_in(self, secret: str) -> Who | None:
        session = self._sessions.get(_digest(secret))
        if session is None or self._clock() >= session.expires_at:
            return None
        user = self.users.get(session.user)
        return user.who if user and _digest(user.password_hash) == session.password else None

    def close_session(self, secret: str) -> None:
        self._sessions.delete(_digest(secret))

    def forget_expired(self) -> None:
        now = self._clock()
        self._withdraw(lambda each: each.expires_at <= now)
        self._db.run(delete(tables.sessions).where(tables.sessions.c.expires_at <= now))

    def _end_secrets(self, who: Who, keep_feeds: bool) -> None:
        """Every token and unused link that they may have kept a copy of."""
        self._withdraw(lambda link: may_hold(who, link))
        for key, token in self.tokens.all().items():
            if may_hold(who, token) and not (keep_feeds and token.who.role == "ingest"):
                self.tokens.end(key)
        self._note_revocation()

    def _note_revocation(self) -> None:
        """It makes a backup due: restoring an earlier one would let them back in."""
        installation.change(self._db, last_revocation=self._clock())

    @cached_property
    def _decoy(self) -> str:
        return self._hasher.hash(secrets.token_urlsafe())

    def _invite(self, who: Who, by: str | None, *, first: bool = False) -> str:
        secret, expires_at = secrets.token_urlsafe(32), self._clock() + INVITATION_DAYS * 86_400
        self.invitations.put(_digest(secret), Invitation(who, expires_at, first, by))
        return secret

    def _withdraw(self, which: Callable[[Invitation], bool]) -> None:
        for key, invitation in self.invitations.all().items():
            if which(invitation):
                self.invitations.delete(key)

    def _free_name(self, name: str) -> str:
        name = name.strip()
        if not 0 < len(name) <= 100 or not name.isprintable() or ":" in name:
            raise WeighpointError("Choose a user name of up to 100 characters, without a colon.")
        if self.users.get(_key(name)):
            raise WeighpointError("That user name is taken.")
        return name


def may_hold(who: Who, secret: Token | Invitation) -> bool:
    """Whether they made it, or it was made for them or for their caseload."""
    if isinstance(secret, Invitation) and secret.who.name:
        return who.name in (secret.made_by, secret.who.name)
    return secret.made_by == who.name or (bool(who.coach) and secret.who.coach == who.coach)


def _staff(name: str, role: Role, coach: str | None) -> Who:
    if role == "ingest":
        raise WeighpointError("Only coaches and managers sign in to the page.")
    return _who(name, role, coach)


def _who(name: str, role: Role, coach: str | None) -> Who:
    coach = (coach or "").strip() or None
    if role == "coach" and coach is None:
        raise WeighpointError("The coach role needs a coach's id, as enrolments give it.")
    if role != "coach" and coach is not None:
        raise WeighpointError(f"Only the coach role is limited to one coach; {role} is not.")
    return Who(name, role, coach)


def _token_name(key: str) -> str:
    return f"token:{key[:_ID_LENGTH]}"


def _key(name: str) -> str:
    return name.strip().casefold()


def _digest(secret: str) -> str:
    return sha256(secret.encode(errors="replace")).hexdigest()
