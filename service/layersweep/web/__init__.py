"""The web page, the report and the notebook display. Only the page needs FastAPI."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fastapi import FastAPI

    from layersweep.http.access import Access


def install(app: FastAPI, access: Access) -> None:
    """Add the pages to the service, and let their session use its API."""
    from layersweep.web.routes import entrance, guard, results, session, starting

    access.add_check(session.admits)
    app.add_exception_handler(404, guard.explain_unknown_path)
    for router in entrance.router, starting.router, results.router:
        app.include_router(router)
