"""The application: routes, limits, and errors as one plain message each."""

from collections.abc import Callable
from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from prometheus_client import CollectorRegistry, ProcessCollector

from layersweep.backend.local import LocalBackend
from layersweep.errors import MissingExtraError
from layersweep.http import models, status, sweeps, uploads
from layersweep.http.access import Access
from layersweep.limits import MAX_UPLOAD_BYTES
from layersweep.server.observing import RequestObserver, StoreCollector
from layersweep.web.routes import entrance, guard, results, session, starting
from layersweep_engine.errors import InputError, NewerVersionError
from layersweep_workers.errors import (
    ConflictError,
    NotFoundError,
    StoreError,
    StoreUnreachableError,
)

_STATUSES = {
    InputError: 422,
    MissingExtraError: 422,
    NotFoundError: 404,
    ConflictError: 409,
    NewerVersionError: 409,
    StoreUnreachableError: 503,
    StoreError: 507,  # Such as a full disk, which trying again will not mend.
}


def create_app(backend: LocalBackend, token: str) -> FastAPI:
    app = FastAPI(
        title="layersweep",
        summary="Find how many hidden layers a multilayer perceptron needs, and how wide.",
        version=version("layersweep"),
        # FastAPI's own pages would load their scripts from another host.
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        max_body_size=MAX_UPLOAD_BYTES,
    )
    registry = CollectorRegistry()
    registry.register(StoreCollector(backend.store))
    ProcessCollector(registry=registry)
    access = Access(token)
    app.state.backend, app.state.access, app.state.registry = backend, access, registry

    app.add_middleware(RequestObserver, registry=registry)
    app.add_exception_handler(RequestValidationError, _refuse_invalid)
    for error, code in _STATUSES.items():
        app.add_exception_handler(error, _refuse_with(code))
    for router in uploads.router, sweeps.router, models.router, status.router, status.open_router:
        app.include_router(router)
    access.add_check(session.admits)  # The pages call the API with their cookie.
    app.add_exception_handler(404, guard.explain_unknown_path)
    for router in entrance.router, starting.router, results.router:
        app.include_router(router)
    return app


def _refusal(code: int, message: str) -> Response:
    # JSON may spell half of a character, which a message that quotes it could not encode.
    return JSONResponse({"detail": message.encode(errors="replace").decode()}, code)


def _refuse_with(code: int) -> Callable[[Request, Exception], Response]:
    return lambda _, error: _refusal(code, str(error))


def _refuse_invalid(_: Request, invalid: Exception) -> Response:
    assert isinstance(invalid, RequestValidationError)
    error = invalid.errors()[0]
    place = ".".join(map(str, error["loc"]))
    return _refusal(422, f"{place}: {error['msg'].removeprefix('Value error, ')}.")
