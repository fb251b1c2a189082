"""The HTTP API."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel

from streams.database import lists, roster
from weighpoint.web import views
from weighpoint.web.commands import Command
from weighpoint.web.desk import Desk
from weighpoint.web.guard import Client, Feed
from weighpoint.web.intake import Ingested
from weighpoint.web.shapes import Detail, Row
from weighpoint.web.site import TheSite

router = APIRouter(
    prefix="/api",
    responses={
        401: {"description": "No valid token."},
        403: {"description": "The token's role does not allow it."},
        503: {"description": "The store or Kafka is unavailable. Send the same request again."},
    },
)
_EVENTS_BODY = {
    "required": True,
    "description": "One event, an array of events, JSON lines, CloudEvents or FHIR R4.",
    "content": {
        "application/json": {
            "schema": {"type": ["object", "array"]},
            "example": {
                "type": "weigh_in",
                "participant_id": "p1",
                "time": "2026-01-06T07:10:00-05:00",
                "weight": 201.4,
                "unit": "lb",
            },
        },
        "application/x-ndjson": {"schema": {"type": "string"}},
        "application/fhir+json": {"schema": {"type": "object"}},
    },
}

Coach = Annotated[str | None, Query(description="For managers; empty is unassigned.")]
Page = Annotated[int, Query(ge=1, le=100_000)]
Limit = Annotated[int, Query(ge=1, le=500)]


class Listing(BaseModel):
    participants: list[Row]
    next_page: int | None


@router.post(
    "/events",
    response_model=Ingested,
    openapi_extra={"requestBody": _EVENTS_BODY},
    responses={
        413: {"description": "The body is over the size limit."},
        422: {"description": "Every event was rejected.", "model": Ingested},
    },
)
async def post_events(request: Request, site: TheSite, who: Feed) -> Response:
    """Answers once the accepted events are durable. Sending them again is harmless."""
    place = f"POST /api/events by {who.name}"
    parsed = await site.intake.read(await request.body(), place)
    if who.role == "manager":  # a feed's changes are its events, each stored with its source
        about = {event.participant_id for event in parsed.events}
        await run_in_threadpool(site.audit.note_daily, who, "posted events", about)
    ingested = await site.intake.take(parsed, place, who.name)
    status = 422 if ingested.rejected and not ingested.accepted else 200
    # FastAPI would check a model once more, in yet another thread.
    return Response(ingested.model_dump_json(), status, media_type="application/json")


@router.get("/worklist")
def get_worklist(
    site: TheSite,
    who: Client,
    coach: Coach = None,
    kind: lists.Filter | None = None,
    program: str | None = None,
    q: Annotated[str, Query(max_length=200, description="Searches off the list too.")] = "",
    page: Page = 1,
    limit: Limit = 100,
) -> Listing:
    """Whom to contact, most urgent first; with `kind`, newest first."""
    desk, name = Desk(site, who), site.program_named(program) if program else None
    filters = roster.Filters(coach, search=q.strip(), program=name)
    found, more = desk.page(kind or "worklist", filters, page, limit)
    return Listing(participants=views.rows(found, desk), next_page=page + 1 if more else None)


@router.get("/participants")
def get_participants(
    site: TheSite,
    who: Client,
    coach: Coach = None,
    status: roster.Standing | None = None,
    group: str | None = None,
    program: str | None = None,
    q: Annotated[str, Query(max_length=200, description="Part of an id, name or group.")] = "",
    page: Page = 1,
    limit: Limit = 100,
) -> Listing:
    """Everyone whom the caller may see, in order of id, with leavers last."""
    desk, name = Desk(site, who), site.program_named(program) if program else None
    found, more = desk.roster(roster.Filters(coach, status, group, q.strip(), name), page, limit)
    return Listing(participants=views.rows(found, desk), next_page=page + 1 if more else None)


@router.get("/participants/{id:path}", responses={404: {"description": "Not among yours."}})
def get_participant(
    site: TheSite,
    who: Client,
    id: str,
    page: Page = 1,
    limit: Annotated[int, Query(ge=1, le=5000)] = views.READINGS_A_PAGE,
) -> Detail:
    """`page` and `limit` are of their readings, from the latest back."""
    desk = Desk(site, who)
    return views.detail(desk.view(id), desk, page, limit)


@router.post(
    "/participants/{id:path}/actions",
    responses={400: {"description": "Refused."}, 404: {"description": "Not among yours."}},
)
def post_action(site: TheSite, who: Client, id: str, command: Command) -> Row | None:
    """Answers with the participant as they now are, or null once they are another coach's."""
    desk = Desk(site, who)
    desk.do(id, command)
    after = desk.listing(site.people.some([id]))
    return next(iter(views.rows(after, desk)), None)
