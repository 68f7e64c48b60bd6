"""Files of any size, kept once under their hash, in chunks so that none is copied whole."""

import hashlib
import io
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO, Self

from sqlalchemy import Connection, delete, exists, insert, select

from layersweep_workers.errors import NotFoundError
from layersweep_workers.store.schema import attachments, blobs, chunks, datasets, sweeps, uploads

CHUNK_BYTES = 2**22


@dataclass(frozen=True)
class File:
    """Hashed ahead of the transaction that stores it."""

    stream: BinaryIO
    hash: str
    size: int

    @classmethod
    def of(cls, content: bytes | BinaryIO) -> Self:
        stream = io.BytesIO(content) if isinstance(content, bytes) else content
        digest = hashlib.sha256()
        for chunk in _chunks_of(stream):
            digest.update(chunk)
        return cls(stream, digest.hexdigest(), stream.tell())


def put(connection: Connection, file: File) -> None:
    if connection.scalar(select(blobs.c.size).where(blobs.c.hash == file.hash)) is not None:
        return
    connection.execute(insert(blobs), {"hash": file.hash, "size": file.size})
    start = 0
    for chunk in _chunks_of(file.stream):
        connection.execute(insert(chunks), {"hash": file.hash, "start": start, "content": chunk})
        start += len(chunk)


def copy(connection: Connection, hash: str, into: BinaryIO) -> None:
    size = connection.scalar(select(blobs.c.size).where(blobs.c.hash == hash))
    content = select(chunks.c.content).where(chunks.c.hash == hash)
    into.seek(0)
    while into.tell() != size:
        chunk = connection.scalar(content.where(chunks.c.start == into.tell()))
        if chunk is None:
            raise NotFoundError("The file was deleted while it was being read.")
        into.write(chunk)


def get(connection: Connection, hash: str) -> bytes:
    buffer = io.BytesIO()
    copy(connection, hash, buffer)
    return buffer.getvalue()


def drop_unused(connection: Connection) -> None:
    connection.execute(
        delete(datasets).where(
            ~exists().where(sweeps.c.dataset == datasets.c.hash),
            ~exists().where(sweeps.c.test_dataset == datasets.c.hash),
        )
    )
    users = (datasets, uploads, attachments)
    connection.execute(
        delete(blobs).where(*(~exists().where(user.c.hash == blobs.c.hash) for user in users))
    )


def _chunks_of(stream: BinaryIO) -> Iterator[bytes]:
    stream.seek(0)
    while chunk := stream.read(CHUNK_BYTES):
        yield chunk
