"""The pages that show sweeps and their trials."""

from typing import Annotated

from fastapi import Depends, Query, Request, Response

from layersweep.http.routing import Local, TrialId
from layersweep.presenting.html.leaderboard import Leaderboard, parse_query
from layersweep.presenting.html.overview import Overview
from layersweep.web.comparison import Comparison
from layersweep.web.routes.guard import page, page_router
from layersweep.web.trial import TrialView
from layersweep_workers.reports import MAX_ID, SweepSummary, TrialQuery

_SWEEPS_A_PAGE = 20
_SWEEPS_TO_COMPARE = 50

router = page_router()


async def _trial_query(request: Request) -> TrialQuery:
    return parse_query(request.query_params)


Listing = Annotated[TrialQuery, Depends(_trial_query)]


@router.get("/")
def home(backend: Local, offset: Annotated[int, Query(ge=0, le=MAX_ID)] = 0) -> Response:
    listing = backend.list_sweeps(offset=offset, limit=_SWEEPS_A_PAGE)
    workers = backend.list_workers()
    return page("home.html", listing=listing, offset=offset, step=_SWEEPS_A_PAGE, workers=workers)


@router.get("/sweeps/{sweep}")
def sweep_page(backend: Local, sweep: str, query: Listing) -> Response:
    overview = Overview(backend, sweep)
    report = overview.sweep
    recent = backend.list_sweeps(limit=_SWEEPS_TO_COMPARE).sweeps
    return page(
        "sweep.html",
        overview=overview,
        sweep=report,
        board=Leaderboard(backend, report, query),
        others=[other for other in recent if other.id != report.id],
        unattended=_is_unattended(backend, report),
    )


@router.get("/sweeps/{sweep}/progress")
def progress(backend: Local, sweep: str) -> Response:
    """The one part of a sweep's page that is cheap enough to ask for every second."""
    summary = backend.get_summary(sweep)
    return page("parts/progress.html", sweep=summary, unattended=_is_unattended(backend, summary))


@router.get("/sweeps/{sweep}/leaderboard")
def leaderboard(backend: Local, sweep: str, query: Listing) -> Response:
    summary = backend.get_summary(sweep)
    return page("parts/leaderboard.html", sweep=summary, board=Leaderboard(backend, summary, query))


@router.get("/sweeps/{sweep}/trials/{trial}")
def trial_page(backend: Local, sweep: str, trial: TrialId) -> Response:
    view = TrialView(backend, sweep, trial)
    return page("trial.html", view=view, sweep=view.sweep, trial=view.trial)


@router.get("/compare")
def compare(backend: Local, a: str, b: str) -> Response:
    return page("compare.html", comparison=Comparison(Overview(backend, a), Overview(backend, b)))


def _is_unattended(backend: Local, sweep: SweepSummary) -> bool:
    return sweep.state == "queued" and not backend.list_workers()
