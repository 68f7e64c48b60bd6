"""A sweep's inputs and results so far, read back as the engine's own records."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, select

from layersweep_engine.networks.architecture import parse_architecture
from layersweep_engine.spec import Spec
from layersweep_engine.trials.records import Fit, FitResult, Trial
from layersweep_workers.errors import check_method, no_such_sweep
from layersweep_workers.store import files
from layersweep_workers.store.database import reads
from layersweep_workers.store.schema import (
    SETTINGS,
    attachments,
    fits,
    sweep_details,
    sweeps,
    trials,
)

# In the order of the fields of Fit and FitResult.
_IDENTITY = tuple(fits.c[Fit._fields])
_SCORES = fits.c["state", "score", "loss", "training_loss"]
_NUMBERS = (*_SCORES, *fits.c["epochs", "seconds", "seed", "vector_width", "reason"])
RESULT_COLUMNS = (*_NUMBERS, fits.c.curve, fits.c.predictions, fits.c.weights)

_TRIALS_PER_QUERY = 1000  # Databases limit the parameters of one statement.


class SweepInputs(NamedTuple):
    spec: Spec
    dataset: str
    test_dataset: str | None
    method: int


@reads
def get_inputs(connection: Connection, sweep_id: int) -> SweepInputs:
    return read_inputs(connection, sweep_id)


@reads
def get_file(connection: Connection, hash: str) -> bytes:
    return files.get(connection, hash)


@reads
def get_model(connection: Connection, sweep_id: int, pick: str) -> bytes | None:
    model = (attachments.c.sweep_id == sweep_id) & (attachments.c.role == pick)
    hash = connection.scalar(select(attachments.c.hash).where(model))
    return None if hash is None else files.get(connection, hash)


@reads
def get_worked_seconds(connection: Connection, sweep_id: int) -> float:
    return connection.scalar(select(sweeps.c.worked_seconds).where(sweeps.c.id == sweep_id)) or 0.0


@reads
def get_trials(connection: Connection, sweep_id: int, first: int, last: int) -> list[Trial]:
    rows = connection.execute(
        select(trials.c.number, trials.c.architecture, SETTINGS, trials.c.parameters, trials.c.seed)
        .where(trials.c.sweep_id == sweep_id, trials.c.number.between(first, last))
        .order_by(trials.c.number)
    ).all()  # Or settings that are refused would leave the cursor open, and SQLite's writes locked.
    return [
        Trial(number, parse_architecture(architecture), settings, parameters, seed)
        for number, architecture, settings, parameters, seed in rows
    ]


@reads
def get_rounds(connection: Connection, sweep_id: int, first: int, last: int) -> list[FitResult]:
    """The results of those rounds, without their byte strings."""
    which = fits.c.round == first if first == last else fits.c.round.between(first, last)
    return read_results(connection, sweep_id, which)


@reads
def get_whole_results(
    connection: Connection, sweep_id: int, numbers: Sequence[int]
) -> list[FitResult]:
    results = []
    for start in range(0, len(numbers), _TRIALS_PER_QUERY):
        which = fits.c.trial.in_(numbers[start : start + _TRIALS_PER_QUERY])
        results += read_results(connection, sweep_id, which, whole=True)
    return results


def read_inputs(connection: Connection, sweep_id: int) -> SweepInputs:
    inputs = select(sweep_details.c.spec, *sweeps.c["dataset", "test_dataset", "method"]).join(
        sweeps
    )
    row = connection.execute(inputs.where(sweeps.c.id == sweep_id)).one_or_none()
    if row is None:
        raise no_such_sweep(sweep_id)
    check_method(sweep_id, row.method)
    return SweepInputs(*row)


def read_results(
    connection: Connection, sweep_id: int, which: ColumnElement[bool], whole: bool = False
) -> list[FitResult]:
    """In the order of their identities, whatever the order in which they were recorded."""
    columns = select(*_IDENTITY, *(RESULT_COLUMNS if whole else _NUMBERS))
    rows = connection.execute(columns.where(fits.c.sweep_id == sweep_id, which)).all()
    split = len(_IDENTITY)
    results = [FitResult(Fit(*row[:split]), *row[split:]) for row in rows]
    return sorted(results, key=lambda result: result.fit)
