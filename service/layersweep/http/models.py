"""Routes that use a finished sweep: predictions, model files and the report."""

import json
from collections.abc import Iterator
from contextlib import ExitStack
from tempfile import SpooledTemporaryFile
from typing import IO, Annotated, Any

from fastapi import Query, Response, UploadFile
from fastapi.responses import HTMLResponse, StreamingResponse
from pydantic import BaseModel, Field

from layersweep import tables
from layersweep.export.catalogue import EXPORT_FORMATS, NATIVE
from layersweep.http.routing import (
    ClientInput,
    Local,
    SweepId,
    answers_with,
    download,
    guarded_router,
)
from layersweep.http.uploads import as_table
from layersweep.limits import MAX_UPLOAD_BYTES
from layersweep.model import Model
from layersweep_engine.spec.reading import FileOptions
from layersweep_engine.spec.values import one_of

_CHUNK_BYTES = 2**20
_LONGEST_HEADER = 3000
_PICK = "`best`, `simplest`, or the id of a trial, which is then trained again."

Pick = Annotated[str, Query(description=_PICK)]
FormatName: Any = one_of(EXPORT_FORMATS)

router = guarded_router("models")


class RowsRequest(ClientInput):
    rows: list[dict[str, bool | int | float | str | None]] = Field(min_length=1)


class Predictions(BaseModel):
    predictions: list[dict[str, Any]]
    """For each row, in order: `prediction`, `p_<label>`, `row`, identifiers and `warning`."""
    notes: list[str]
    """How many rows were predicted, and where the model is guessing."""


class FileQuery(FileOptions, ClientInput):
    pick: str = Field(default="best", description=_PICK)


@router.post("/sweeps/{sweep}/predictions")
def predict_rows(
    backend: Local, sweep: SweepId, body: RowsRequest, pick: Pick = "best"
) -> Predictions:
    """Predict rows given as JSON objects, keyed by column name."""
    batches = Model(backend.load_model(sweep, pick)).predict_batches(body.rows)
    rows = [row for batch in batches for row in batch.to_dicts()]
    return Predictions(predictions=rows, notes=batches.notes)


@router.post(
    "/sweeps/{sweep}/predictions.csv", max_body_size=MAX_UPLOAD_BYTES, **answers_with("text/csv")
)
def predict_file(
    backend: Local, sweep: SweepId, file: UploadFile, query: Annotated[FileQuery, Query()]
) -> StreamingResponse:
    """Predict the rows of a file, and answer with a CSV. The file is not kept.

    The header `Layersweep-Notes` holds the notes, as a JSON list.
    """
    model = Model(backend.load_model(sweep, query.pick))
    batches = model.predict_batches(as_table(file), **query.model_dump(exclude={"pick"}))
    with ExitStack() as on_error:
        # Written whole first, so that a bad row near the end is an error and not a short file.
        output = on_error.enter_context(SpooledTemporaryFile(_CHUNK_BYTES))
        tables.write_csv(batches, output)
        on_error.pop_all()
    headers = download("predictions.csv") | {"Layersweep-Notes": _as_header(batches.notes)}
    return StreamingResponse(_drain(output), headers=headers, media_type="text/csv")


@router.get("/sweeps/{sweep}/model", **answers_with("application/octet-stream"))
def download_model(
    backend: Local,
    sweep: SweepId,
    pick: Pick = "best",
    format: FormatName = NATIVE,
) -> Response:
    """The model as a file. The native one is for `layersweep.load`."""
    sweep_id = backend.get_summary(sweep).id
    model = Model(backend.load_model(sweep_id, pick))
    name = pick if pick in ("best", "simplest") else f"trial-{int(pick)}"
    headers = download(f"sweep-{sweep_id}-{name}{EXPORT_FORMATS[format].suffix}")
    return Response(model.to_bytes(format), headers=headers, media_type="application/octet-stream")


@router.get("/sweeps/{sweep}/report", **answers_with("text/html"))
def download_report(backend: Local, sweep: SweepId) -> HTMLResponse:
    """The findings as one HTML file that opens offline."""
    from layersweep.presenting.html.report import render_report

    sweep_id = backend.get_summary(sweep).id
    headers = download(f"sweep-{sweep_id}-report.html")
    return HTMLResponse(render_report(backend, sweep_id), headers=headers)


def _as_header(notes: list[str]) -> str:
    """In ASCII, and short enough for any proxy."""
    while len(text := json.dumps(notes)) > _LONGEST_HEADER:
        longest = max(notes, key=len)
        notes = [each[: len(each) // 2] + "…" if each is longest else each for each in notes]
    return text


def _drain(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while chunk := file.read(_CHUNK_BYTES):
            yield chunk
