"""Routes for whoever operates the service: health, readiness, workers and metrics."""

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel

from layersweep.http.routing import Local, answers_with, guarded_router
from layersweep_workers.errors import StoreError
from layersweep_workers.reports import WorkerReport

open_router = APIRouter(tags=["status"])
router = guarded_router("status", prefix="")


class Health(BaseModel):
    alive: bool = True


class Readiness(BaseModel):
    database: bool
    queue: bool
    """Whether Redis answers or, with no broker, the service's own worker is alive."""


@open_router.get("/health")
async def health() -> Health:
    """Answers as long as the process does."""
    return Health()


@open_router.get("/ready", responses={503: {"model": Readiness}})
def ready(backend: Local, response: Response) -> Readiness:
    """503 while the database is away. Without Redis, sweeps are still taken and still run."""
    queue = backend.dispatcher is not None and backend.dispatcher.ping()
    try:
        backend.store.ping()
    except StoreError:
        response.status_code = 503
        return Readiness(database=False, queue=queue)
    return Readiness(database=True, queue=queue)


@router.get("/api/workers")
def list_workers(backend: Local) -> list[WorkerReport]:
    """The live workers, and what each is running."""
    return backend.list_workers()


@router.get("/metrics", **answers_with("text/plain"))
def metrics(request: Request) -> Response:
    """Counts of sweeps, packs, workers and requests, for Prometheus."""
    return Response(generate_latest(request.app.state.registry), media_type=CONTENT_TYPE_LATEST)
