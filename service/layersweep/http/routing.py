"""What the data routes share: the guard, the backend, and the parts of their paths."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Path, Request, Response, Security
from fastapi.security import HTTPBearer
from pydantic import BaseModel, ConfigDict

from layersweep.backend.local import LocalBackend
from layersweep.http.access import GuardedRoute
from layersweep.limits import MAX_JSON_BYTES
from layersweep_engine.spec.values import Options
from layersweep_workers.reports import MAX_ID


class ClientInput(Options):
    """What a client sends. It is built at once, as FastAPI warns of models that defer that."""

    model_config = ConfigDict(defer_build=False)


class Refusal(BaseModel):
    detail: str
    """The cause and the remedy."""


_REFUSALS: dict[int | str, dict[str, Any]] = {
    400: {"model": Refusal, "description": "The body cannot be parsed."},
    401: {"model": Refusal, "description": "The token is missing or wrong."},
    404: {"model": Refusal, "description": "No sweep, trial or upload has that id."},
    409: {"model": Refusal, "description": "The sweep's state does not allow it."},
    413: {"description": "The body is over the limit."},
    422: {"model": Refusal, "description": "An option or the table is at fault."},
    503: {"model": Refusal, "description": "The database is away. Try again."},
    507: {"model": Refusal, "description": "The database cannot be written."},
}


def guarded_router(tag: str, prefix: str = "/api") -> APIRouter:
    return APIRouter(
        prefix=prefix,
        tags=[tag],
        route_class=GuardedRoute,
        dependencies=[Security(HTTPBearer(auto_error=False))],  # Tells OpenAPI of the guard.
        responses=_REFUSALS,
        max_body_size=MAX_JSON_BYTES,
    )


def answers_with(media_type: str) -> dict[str, Any]:
    """The settings of a route that makes its own response. Its refusals are still JSON."""
    return {"response_class": Response, "responses": {200: {"content": {media_type: {}}}}}


def download(name: str) -> dict[str, str]:
    """The header that saves a response as a file. The name must be ours, not a user's."""
    return {"Content-Disposition": f'attachment; filename="{name}"'}


async def _backend_of(request: Request) -> LocalBackend:
    backend: LocalBackend = request.app.state.backend
    return backend


Local = Annotated[LocalBackend, Depends(_backend_of)]
SweepId = Annotated[str, Path(description="A sweep's id, or `last`.", examples=["last"])]
TrialId = Annotated[int, Path(ge=1, le=MAX_ID, examples=[1])]
