from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option, Typer

from streams.errors import WeighpointError
from weighpoint.cli.terminal import say

if TYPE_CHECKING:
    from weighpoint.web.accounts import Accounts

app = Typer(help="Make, list and revoke API tokens, and links to the page.", no_args_is_help=True)
Coach = Annotated[str | None, Option(metavar="ID", help="For the coach role: whose people.")]


@app.command()
def create(
    role: Annotated[Literal["ingest", "coach", "manager"], Option()],
    coach: Coach = None,
    label: Annotated[str, Option(help="What it is for.")] = "",
) -> None:
    """Print a new API token. Only its hash is stored, so it is shown once."""
    with _accounts() as accounts:
        say(accounts.create_token(role, coach, label))


@app.command("list")
def list_() -> None:
    """List the tokens, without their secrets."""
    with _accounts() as accounts:
        for token in accounts.tokens.all().values():
            who, made = token.who, datetime.fromtimestamp(token.created_at, UTC).date()
            id = who.name.removeprefix("token:")
            say(f"{id}  {made}  {who.role:7}  {who.coach or '-'}  {token.label}".rstrip())


@app.command()
def revoke(id: Annotated[str, Argument(help="As listed, or the token itself.")]) -> None:
    """End a token at once."""
    with _accounts() as accounts:
        if not accounts.revoke_token(id):
            raise WeighpointError("There is no such token. `weighpoint token list` shows them.")
    say("Revoked.")


@app.command()
def invite(
    role: Annotated[Literal["coach", "manager"] | None, Option()] = None,
    coach: Coach = None,
    user: Annotated[str | None, Option(help="Instead: let this user set a new password.")] = None,
) -> None:
    """Print a one-time link that sets up a sign-in to the page."""
    from weighpoint.settings import DEFAULT_PORT, load_settings

    if bool(role) == bool(user):
        raise WeighpointError("Give either --role or --user.")
    settings = load_settings()
    url = settings.public_url or f"http://127.0.0.1:{settings.port or DEFAULT_PORT}"
    with _accounts() as accounts:
        secret = accounts.invite(role, coach) if role else accounts.invite_again(user or "")
    say(f"{url.rstrip('/')}/join/{secret}")


@contextmanager
def _accounts() -> Iterator["Accounts"]:
    from streams.database.opening import open_database
    from weighpoint.settings import load_settings
    from weighpoint.web.accounts import Accounts
    from weighpoint.wiring import database_location, store_for

    settings = load_settings()
    with closing(open_database(*database_location(settings))) as db:
        store_for(settings, db).close()  # which refuses a Redis that is yet to be upgraded
        yield Accounts(db)
