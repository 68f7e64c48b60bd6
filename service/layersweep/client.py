"""A running service, for Python: its backend's calls, and sweeps as results.

A result needs polars and NumPy, so a client that only lists sweeps does not import it.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from layersweep.backend.base import Reference
from layersweep.backend.remote import RemoteBackend
from layersweep_workers.reports import Upload

if TYPE_CHECKING:
    from layersweep.result import SweepResult
    from layersweep.tables import Source


class Client(RemoteBackend):
    """A connection to `layersweep serve`. By default, LAYERSWEEP_SERVER and LAYERSWEEP_TOKEN."""

    def sweep(
        self, table: Source | Upload, *, test: Source | Upload | None = None, **options: Any
    ) -> SweepResult:
        """Run a sweep to its end, and return its answer."""
        from layersweep.result import SweepResult

        return SweepResult(self, self.run(table, test=test, **options), table)

    def result(self, sweep: Reference = "last") -> SweepResult:
        """The answer of a sweep, once it has ended."""
        from layersweep.result import SweepResult

        return SweepResult(self, self.wait(sweep))
