"""Routes that take a table in and say how it is read. No route opens a path or a URL."""

from pathlib import PureWindowsPath
from typing import Annotated

from fastapi import Path, Query, UploadFile
from pydantic import Field

from layersweep import tables
from layersweep.backend import Preview
from layersweep.http.routing import ClientInput, Local, guarded_router
from layersweep.limits import MAX_UPLOAD_BYTES
from layersweep.tables.inspection import Inspection
from layersweep_engine.spec import ReadingOptions, Spec
from layersweep_workers.reports import Upload

_SHA256 = "^[0-9a-f]{64}$"
_LONGEST_NAME = 255

UploadId = Annotated[str, Field(pattern=_SHA256, description="The id of an upload.")]

router = guarded_router("uploads")


class InspectionRequest(ClientInput):
    upload: UploadId
    spec: ReadingOptions = ReadingOptions()


class PreviewRequest(ClientInput):
    upload: UploadId
    spec: Spec


def as_table(file: UploadFile, name: str | None = None) -> tables.NamedFile:
    """Some clients send a whole path as the name. A Windows path splits at either slash."""
    given = (file.filename or "") if name is None else name
    return tables.NamedFile(PureWindowsPath(given).name[:_LONGEST_NAME], file.file)


@router.post("/uploads", status_code=201, max_body_size=MAX_UPLOAD_BYTES)
def upload_table(
    backend: Local,
    file: UploadFile,
    name: Annotated[str | None, Query(description="To show in place of the file's own.")] = None,
) -> Upload:
    """Store a table in any format that layersweep reads. The same content gets the same id."""
    return backend.upload(as_table(file, name))


@router.get("/uploads/{upload}")
def get_upload(backend: Local, upload: Annotated[str, Path(pattern=_SHA256)]) -> Upload:
    """Its name and size."""
    return backend.get_upload(upload)


@router.post("/inspections")
def inspect_upload(backend: Local, body: InspectionRequest) -> Inspection:
    """How an upload is read, column by column."""
    options = body.spec.model_dump(exclude_unset=True)
    return backend.inspect(backend.get_upload(body.upload), **options)


@router.post("/previews")
def preview_sweep(backend: Local, body: PreviewRequest) -> Preview:
    """The architectures that a sweep would try, and its rough cost. Nothing is trained."""
    options = body.spec.model_dump(exclude_unset=True)
    return backend.preview(backend.get_upload(body.upload), **options)
