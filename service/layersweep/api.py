"""A whole sweep in one call."""

import weakref
from contextlib import nullcontext
from typing import Any

from layersweep import tables
from layersweep.backend.base import SILENT
from layersweep.backend.local import LocalBackend
from layersweep.presenting.text.progress import ProgressDisplay
from layersweep.result import SweepResult
from layersweep_engine.spec import parse_spec
from layersweep_workers.store import open_store


def sweep(
    table: tables.Source,
    target: Any,
    *,
    test: tables.Source | None = None,
    threads: int | None = None,
    database: str | None = None,
    progress: bool = True,
    **options: Any,
) -> SweepResult:
    """Find the architecture that suits a table, on this machine.

    `table` is a pandas or polars frame, a NumPy array or the path of a file. `target` is a
    column's name or 1-based position, a list of them, or an array of the values themselves.
    `options` are the flags of `layersweep run`, as in `layers="1-3", sizes=[8, 16]`.
    The sweep is recorded in the database at the URL `database`: by default, the commands' own.
    """
    source: tables.Source | tables.Table = table
    if hasattr(target, "shape") and target.shape:
        source = tables.read_arrays(table, target, parse_spec(options))
        target = source.dataset.schema.targets
    backend = LocalBackend(open_store(database), threads=threads)
    weakref.finalize(backend, backend.store.close)  # The result goes on reading from it.
    with ProgressDisplay() if progress else nullcontext(SILENT) as watcher:
        report = backend.run(source, test=test, watcher=watcher, target=target, **options)
    return SweepResult(backend, report, table)
