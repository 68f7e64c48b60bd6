"""From a user's table and spec to a sweep that is ready to be stored."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from threading import BoundedSemaphore

from layersweep import tables
from layersweep.backend.base import Preview
from layersweep.tables.inspection import Inspection
from layersweep_engine.control import available_cores
from layersweep_engine.spec import ReadingOptions, Spec
from layersweep_engine.sweep import planning
from layersweep_engine.sweep.problem import Problem
from layersweep_workers.reports import Upload
from layersweep_workers.store import Store, uploads
from layersweep_workers.sweeps import Submission

# Reading a table takes several times its size in memory, so a crowd of clients takes turns.
_readers = BoundedSemaphore(max(4, available_cores()))


def inspect(
    store: Store, table: tables.Source | Upload, options: ReadingOptions, lenient: bool = False
) -> Inspection:
    with _opened(store, table) as source:
        return tables.inspect_table(source, options, lenient)


def preview(store: Store, table: tables.Source | Upload, spec: Spec) -> Preview:
    problem, inspection = _read_problem(store, table, spec)
    space = planning.preview(problem)
    return Preview(
        inspection=inspection,
        notes=[*inspection.notes, *problem.notes],
        architectures=space.architectures,
        cost=space.cost,
    )


def prepare(
    store: Store,
    table: tables.Source | tables.Table | Upload,
    spec: Spec,
    test: tables.Source | Upload | None,
    key: str | None = None,
) -> Submission:
    problem, inspection = _read_problem(store, table, spec)
    held_out = None
    if test is not None:
        with _opened(store, test) as source:
            held_out = tables.read_test(source, problem.dataset.schema, spec)
    return Submission(
        problem=problem,
        test=held_out,
        source=_name_of(table),
        notes=[*inspection.notes, *problem.notes],
        inspection=inspection.model_dump(mode="json"),
        uploads=[each.id for each in (table, test) if isinstance(each, Upload)],
        key=key,
    )


def _read_problem(
    store: Store, table: tables.Source | tables.Table | Upload, spec: Spec
) -> tuple[Problem, Inspection]:
    if not isinstance(table, tables.Table):
        with _opened(store, table) as source:
            table = tables.read_table(source, spec)
    return Problem(table.dataset, spec), table.inspection


@contextmanager
def _opened(store: Store, table: tables.Source | Upload) -> Iterator[tables.Source]:
    with _readers:
        if not isinstance(table, Upload):
            yield table
            return
        with TemporaryFile() as file:
            uploads.copy_upload(store, table.id, file)
            file.seek(0)
            yield tables.NamedFile(table.name, file)


def _name_of(table: object) -> str | None:
    """A file's name without its folders, which are nobody else's business."""
    if isinstance(table, Upload | tables.NamedFile):
        return table.name or None
    return Path(table).name if isinstance(table, str | Path) else None
