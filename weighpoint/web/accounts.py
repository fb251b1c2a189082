"""Who may come in. Every secret is random and stored as a hash; passwords go through Argon2."""

import secrets
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from hashlib import sha256
from typing import Generic, Literal, TypeVar

import msgspec
from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from msgspec import Struct

from streams.errors import WeighpointError
from streams.store.contract import Receipt, Record, Store
from streams.store.progress import LAST_REVOCATION

Role = Literal["ingest", "coach", "manager"]
PASSWORD_LENGTHS = range(12, 1025)
INVITATION_DAYS = 7
_MOST = 10_000
_ID_LENGTH = 12
_ENDED = b"null"

T = TypeVar("T")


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


class Invitation(Struct):
    who: Who  # with a name, it gives that user a new password
    expires_at: float
    first: bool = False


class Session(Struct):
    user: str
    password: str  # a digest of its hash, so that a new password ends the old sessions
    expires_at: float


class Table(Generic[T]):
    def __init__(self, store: Store, name: str, kind: type[T]) -> None:
        self._store, self._name, self._decode = store, name, msgspec.json.Decoder(kind).decode

    def get(self, key: str) -> T | None:
        found = self._store.get(self._name, key)
        return self._decode(found) if found and found != _ENDED else None

    def all(self) -> dict[str, T]:
        records = self._store.records(self._name, limit=_MOST)
        return {r.key: self._decode(r.value) for r in records if r.value != _ENDED}

    def put(self, key: str, value: T) -> None:
        self._store.put(Record(self._name, key, msgspec.json.encode(value), time.time()))

    def end(self, key: str) -> None:
        """Leaves a marker, since importing an older snapshot would refill an empty place."""
        self._revoke(Record(self._name, key, _ENDED, 0))

    def replace(self, key: str, value: T) -> None:
        """For a value whose predecessor must not come back with a snapshot."""
        self._revoke(Record(self._name, key, msgspec.json.encode(value), time.time()))

    def _revoke(self, record: Record) -> None:
        self._store.write([], Receipt({LAST_REVOCATION: time.time()}, records=[record]))

    def delete(self, key: str) -> bool:
        return self._store.delete(self._name, key)


class Accounts:
    def __init__(self, store: Store, clock: Callable[[], float] = time.time) -> None:
        self.users = Table(store, "users", User)
        self.tokens = Table(store, "tokens", Token)
        self.invitations = Table(store, "invitations", Invitation)
        self._sessions = Table(store, "sessions", Session)
        self._secrets = Table(store, "secrets", str)
        self._clock, self._hasher = clock, PasswordHasher()
        self._joining = threading.Lock()
        self._hashing = threading.Semaphore(2)  # each hash takes 64 MB

    @cached_property
    def signing_key(self) -> str:
        if (key := self._secrets.get("cookies")) is None:
            self._secrets.put("cookies", key := secrets.token_urlsafe(32))
        return key

    def create_token(self, role: Role, coach: str | None, label: str) -> str:
        secret = f"wp_{secrets.token_urlsafe(32)}"
        key = _digest(secret)
        who = _who(f"token:{key[:_ID_LENGTH]}", role, coach)
        self.tokens.put(key, Token(who, label, self._clock()))
        return secret

    def bearer(self, secret: str) -> Who | None:
        token = self.tokens.get(_digest(secret))
        return token.who if token else None

    def revoke_token(self, id: str) -> bool:
        """`id` is as listed, or the token itself."""
        names = {id, f"token:{id}", f"token:{_digest(id)[:_ID_LENGTH]}"}
        keys = [key for key, token in self.tokens.all().items() if token.who.name in names]
        for key in keys:
            self.tokens.end(key)
        return bool(keys)

    def invite(self, role: Role, coach: str | None, *, first: bool = False) -> str:
        if role == "ingest":
            raise WeighpointError("Only coaches and managers sign in to the page.")
        return self._invite(_who("", role, coach), first)

    def invite_again(self, name: str) -> str:
        if (user := self.users.get(_key(name))) is None:
            raise WeighpointError(f"There is no user {name!r}.")
        self._withdraw(lambda each: each.who.name == user.who.name)
        return self._invite(user.who, False)

    def first_invitation(self) -> str | None:
        """While there is no manager. It replaces the last one, which may sit in an old log."""
        self._withdraw(lambda each: each.first)
        return None if self.has_manager() else self.invite("manager", None, first=True)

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
            who = msgspec.structs.replace(invitation.who, name=name)
            save = self.users.replace if invitation.who.name else self.users.put
            save(_key(name), user := User(who, self._hasher.hash(password)))
        return user

    def remove(self, name: str) -> None:
        if user := self.users.get(_key(name)):
            self._withdraw(lambda each: each.who.name == user.who.name)
            self.users.end(_key(name))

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
        for key, session in self._sessions.all().items():
            if session.expires_at <= now:
                self._sessions.delete(key)

    @cached_property
    def _decoy(self) -> str:
        return self._hasher.hash(secrets.token_urlsafe())

    def _invite(self, who: Who, first: bool) -> str:
        secret, expires_at = secrets.token_urlsafe(32), self._clock() + INVITATION_DAYS * 86_400
        self.invitations.put(_digest(secret), Invitation(who, expires_at, first))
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


def _who(name: str, role: Role, coach: str | None) -> Who:
    coach = (coach or "").strip() or None
    if role == "coach" and coach is None:
        raise WeighpointError("The coach role needs a coach's id, as enrolments give it.")
    if role != "coach" and coach is not None:
        raise WeighpointError(f"Only the coach role is limited to one coach; {role} is not.")
    return Who(name, role, coach)


def _key(name: str) -> str:
    return name.strip().casefold()


def _digest(secret: str) -> str:
    return sha256(secret.encode(errors="replace")).hexdigest()
