"""For load balancers and Prometheus. They need no token and name no participant."""

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from weighpoint.web.site import TheSite

router = APIRouter(responses={503: {"description": "With the reasons."}})


@router.get("/healthz")
async def healthz(site: TheSite) -> Response:
    """Fails when a loop has stopped making progress, which a restart may mend."""
    return _verdict(site.health.stalled())


@router.get("/readyz")
async def readyz(site: TheSite) -> Response:
    """Fails while requests cannot be served, as when the store is away."""
    return _verdict(site.health.unready())


@router.get("/metrics", response_class=Response)
def metrics() -> Response:
    return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)


def _verdict(problems: list[str]) -> Response:
    return JSONResponse({"ok": not problems, "problems": problems}, 503 if problems else 200)
