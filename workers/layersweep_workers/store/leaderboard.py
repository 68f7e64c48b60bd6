"""Reading trials and their fits."""

import math
from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, func, select

from layersweep_engine.formats import require_known
from layersweep_engine.networks.architecture import format_architecture, parse_architecture
from layersweep_engine.trials.metrics import METRICS
from layersweep_workers.errors import NotFoundError, no_such_sweep
from layersweep_workers.reports import MAX_ID, Curve, FitReport, TrialPage, TrialQuery, TrialReport
from layersweep_workers.store.database import reads
from layersweep_workers.store.schema import RANKING, SETTINGS, Tier, fits, sweeps, trials

_TrialRow = Row[*tuple[Any, ...]]

_NAMES = trials.c.keys()
_TRIALS = select(*(SETTINGS if each is trials.c.settings else each for each in trials.c))
_MOST_LISTED = 1000  # Databases limit the parameters of one statement.
_WORST_FIRST = (trials.c.tier.desc(), trials.c.merit, trials.c.loss.desc(), trials.c.number.desc())


@reads
def list_trials(
    connection: Connection, sweep_id: int, query: TrialQuery | None = None
) -> TrialPage:
    query = query or TrialQuery()
    sweep = connection.execute(
        select(sweeps.c.trials, sweeps.c.metric).where(sweeps.c.id == sweep_id)
    ).first()
    if sweep is None:
        raise no_such_sweep(sweep_id)
    total, metric = sweep
    require_known("sweep", "metric", metric, METRICS)
    filters = _filters(query)
    matching = select(trials.c.number).where(trials.c.sweep_id == sweep_id, *filters)
    if filters:
        total = connection.scalar(matching.with_only_columns(func.count()))
    # Sorting and skipping numbers alone is several times quicker than whole rows.
    numbers = matching.order_by(*_order(query)).offset(query.offset).limit(query.limit)
    listed = numbers.subquery()
    # Given IN instead, SQLite walks the whole ranking to save itself the last small sort.
    page = _TRIALS.join(listed, trials.c.number == listed.c.number)
    page = page.where(trials.c.sweep_id == sweep_id)
    rows = connection.execute(page.order_by(*_order(query))).all()
    if query.sort == "rank" and not query.descending and not filters:
        ranks = {row.number: rank for rank, row in enumerate(rows, query.offset + 1)}
    else:
        ranks = _ranks(connection, sweep_id, rows)
    return TrialPage(total=total, trials=[_report(row, ranks) for row in rows])


@reads
def get_trial(connection: Connection, sweep_id: int, trial: int) -> TrialReport:
    return _require_trial(connection, sweep_id, trial)


@reads
def list_fits(connection: Connection, sweep_id: int, trial: int) -> list[FitReport]:
    """In the order in which they were planned."""
    _require_trial(connection, sweep_id, trial)
    rows = connection.execute(
        select(*fits.c[tuple(FitReport.model_fields)])
        .where(fits.c.sweep_id == sweep_id, fits.c.trial == trial)
        .order_by(fits.c.round, fits.c.repeat, fits.c.fold)
    )
    return [FitReport.model_validate(row._asdict() | {"curve": _curve(row.curve)}) for row in rows]


def read_trials(
    connection: Connection, sweep_id: int, numbers: Sequence[int]
) -> dict[int, TrialReport]:
    wanted = _TRIALS.where(trials.c.sweep_id == sweep_id, trials.c.number.in_(numbers))
    rows = connection.execute(wanted).all()
    ranks = _ranks(connection, sweep_id, rows)
    return {row.number: _report(row, ranks) for row in rows}


def _require_trial(connection: Connection, sweep_id: int, number: int) -> TrialReport:
    found = read_trials(connection, sweep_id, [number]) if 0 < number <= MAX_ID else {}
    if not found:
        raise NotFoundError(
            f"Sweep {sweep_id} has no trial {number}. `layersweep trials {sweep_id}` lists them."
        )
    return found[number]


def _filters(query: TrialQuery) -> list[ColumnElement[bool]]:
    filters = []
    if query.state is not None:
        filters.append(trials.c.state == query.state)
    if query.architecture is not None:
        written = format_architecture(parse_architecture(query.architecture))
        filters.append(trials.c.architecture == written)
    if query.layers is not None:
        filters.append(trials.c.layers == query.layers)
    if query.max_parameters is not None:
        filters.append(trials.c.parameters <= query.max_parameters)
    return filters


def _order(query: TrialQuery) -> Sequence[ColumnElement[Any]]:
    if query.sort == "rank":
        return _WORST_FIRST if query.descending else RANKING
    column = trials.c.number if query.sort == "id" else trials.c[query.sort]
    return ((column.desc() if query.descending else column.asc()).nulls_last(), *RANKING)


def _ranks(connection: Connection, sweep_id: int, rows: Sequence[_TrialRow]) -> dict[int, int]:
    """Ranks change with every trial that ends, so they are counted along the index, not stored."""
    merits = [row.merit for row in rows if row.tier == Tier.RANKED]
    if not merits:
        return {}
    as_good = (trials.c.tier == Tier.RANKED) & (trials.c.merit >= min(merits))
    rank = func.row_number().over(order_by=RANKING[1:]).label("rank")
    leaders = select(trials.c.number, rank).where(trials.c.sweep_id == sweep_id, as_good).subquery()
    wanted = select(leaders.c.number, leaders.c.rank)
    if len(rows) <= _MOST_LISTED:
        wanted = wanted.where(leaders.c.number.in_([row.number for row in rows]))
    return dict(connection.execute(wanted).all())


def _report(row: _TrialRow, ranks: dict[int, int]) -> TrialReport:
    fields = dict(zip(_NAMES, row, strict=True))  # Several times quicker than `_asdict`.
    rank = ranks.get(fields["number"]) if fields["tier"] == Tier.RANKED else None
    return TrialReport.model_validate(fields | {"id": fields["number"], "rank": rank})


def _curve(content: bytes | None) -> Curve | None:
    if content is None:
        return None
    from layersweep_engine.trials.curves import read_curve

    epochs, *losses = read_curve(content).T.tolist()
    training, validation = ([x if math.isfinite(x) else None for x in each] for each in losses)
    return Curve(epoch=epochs, training_loss=training, validation_loss=validation)
