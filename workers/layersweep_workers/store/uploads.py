"""Raw files that clients send ahead of a sweep."""

from typing import BinaryIO

from sqlalchemy import ColumnElement, Connection, delete, exists, insert, select, update

from layersweep_workers.errors import NotFoundError
from layersweep_workers.reports import Upload
from layersweep_workers.store import files
from layersweep_workers.store.columns import Now
from layersweep_workers.store.database import Store, reads
from layersweep_workers.store.schema import attachments, blobs, sweeps, uploads

_UNUSED_SECONDS = 24 * 3600


def put_upload(store: Store, name: str, content: BinaryIO) -> Upload:
    file = files.File.of(content)

    def put(connection: Connection) -> Upload:
        now = connection.execute(select(Now())).scalar_one()
        files.put(connection, file)
        row = {"hash": file.hash, "name": name, "uploaded_at": now}
        if not connection.execute(update(uploads).where(uploads.c.hash == file.hash), row).rowcount:
            connection.execute(insert(uploads), row)
        if _forget(connection, uploads.c.uploaded_at < now - _UNUSED_SECONDS):
            files.drop_unused(connection)
        return _describe(connection, file.hash)

    return store.write(put)


@reads
def get_upload(connection: Connection, upload_id: str) -> Upload:
    return _describe(connection, upload_id)


@reads
def copy_upload(connection: Connection, upload_id: str, into: BinaryIO) -> Upload:
    upload = _describe(connection, upload_id)
    files.copy(connection, upload.id, into)
    return upload


def attach(connection: Connection, sweep_id: int, upload_id: str) -> None:
    row = {"sweep_id": sweep_id, "role": "upload", "hash": _describe(connection, upload_id).id}
    connection.execute(insert(attachments), row)


def detach(connection: Connection, sweep_id: int) -> None:
    """Forget the uploads that only this sweep uses, unless they were sent again for another."""
    detached = delete(attachments).where(attachments.c.sweep_id == sweep_id)
    hashes = connection.scalars(detached.returning(attachments.c.hash)).all()
    created_at = select(sweeps.c.created_at).where(sweeps.c.id == sweep_id).scalar_subquery()
    _forget(connection, uploads.c.hash.in_(hashes) & (uploads.c.uploaded_at <= created_at))


def _forget(connection: Connection, which: ColumnElement[bool]) -> int:
    unused = ~exists().where(attachments.c.hash == uploads.c.hash)
    return connection.execute(delete(uploads).where(which, unused)).rowcount


def _describe(connection: Connection, upload_id: str) -> Upload:
    found = select(uploads.c.name, blobs.c.size).join(blobs).where(uploads.c.hash == upload_id)
    row = connection.execute(found).one_or_none()
    if row is None:
        raise NotFoundError(f"There is no upload {upload_id!r:.70}. Upload the file again.")
    return Upload(id=upload_id, name=row.name, size=row.size)
