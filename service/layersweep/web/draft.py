"""A sweep before it is started: how its table is read, what it would try, and what is wrong."""

from collections import defaultdict
from contextlib import suppress

from layersweep.backend import Preview
from layersweep.backend.local import LocalBackend
from layersweep.errors import MissingExtraError
from layersweep.tables.inspection import ColumnReport, Inspection
from layersweep.web.form import COLUMN_USES, SECTIONS, FormValues
from layersweep_engine.errors import InputError
from layersweep_engine.networks.architecture import parse_architecture
from layersweep_engine.spec import FileOptions, ReadingOptions

_LISTED_COLUMNS = 100
_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", " ": "spaces"}


class Draft:
    sections = SECTIONS
    column_uses = COLUMN_USES

    def __init__(self, backend: LocalBackend, form: FormValues) -> None:
        self._backend, self._form = backend, form
        self.upload = backend.get_upload(form.get("upload"))
        self.test = backend.get_upload(form.get("test")) if form.get("test") else None
        self.threads = sum(worker.threads for worker in backend.list_workers())
        self.problem: str | None = None
        self.preview: Preview | None = None
        self.inspection: Inspection | None = None
        try:
            self._read()
        except (InputError, MissingExtraError) as error:
            self.problem = str(error)
            # The columns stay in view, since that is where most mistakes are put right.
            for inspect in (backend.inspect, backend.inspect_leniently):
                with suppress(InputError, MissingExtraError):
                    options = form.options(FileOptions.model_fields)
                    self.inspection = self.inspection or inspect(self.upload, **options)

    @property
    def form_in_words(self) -> str:
        """Like `text, utf-8, separated by semicolons, decimal comma`."""
        assert self.inspection is not None
        form = self.inspection.form
        separator = form.separator and _SEPARATORS.get(form.separator, form.separator)
        parts = [
            form.format,
            form.encoding,
            separator and f"separated by {separator}",
            "decimal comma" if form.decimal == "," else None,
            form.sheet and f"sheet “{form.sheet}”",
            "samples in columns" if form.samples == "columns" else None,
        ]
        return ", ".join(filter(None, parts))

    @property
    def targets(self) -> list[str]:
        """The choice outlasts an option under which the file cannot be read."""
        if self.inspection is None:
            return list(filter(None, [self._form.get("target")]))
        return [column.name for column in self.inspection.columns]

    @property
    def seconds(self) -> float:
        """Under a time budget the cost is that budget, however many threads share it."""
        assert self.preview is not None
        threads = 1 if self._form.get("time") else self.threads or 1
        return self.preview.cost / threads

    @property
    def notes(self) -> list[str]:
        source = self.preview or self.inspection
        return source.notes if source else []

    @property
    def architectures_by_depth(self) -> dict[int, list[str]]:
        by_depth = defaultdict(list)
        for name in self.preview.architectures if self.preview else ():
            by_depth[len(parse_architecture(name))].append(name)
        return dict(sorted(by_depth.items()))

    @property
    def columns(self) -> list[ColumnReport]:
        """Of a wide table: the first that match the search, and all that were given a use."""
        columns = self.inspection.columns if self.inspection else []
        sought = self._form.get("find").casefold()
        matching = [column.name for column in columns if sought in column.name.casefold()]
        shown = {*matching[:_LISTED_COLUMNS], *self._form.uses, self._form.get("target")}
        return [column for column in columns if column.name in shown]

    def _read(self) -> None:
        if self._form.get("target"):
            self.preview = self._backend.preview(self.upload, **self._form.options())
            self.inspection = self.preview.inspection
        else:
            options = self._form.options(ReadingOptions.model_fields)
            self.inspection = self._backend.inspect(self.upload, **options)
