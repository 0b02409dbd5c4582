"""A file's bytes in PostgreSQL, so that no host needs another's disk."""

import io
from functools import partial
from typing import IO, Any

from django.db import connection

from review.cases.parsing import printable
from review.imports.formats.sources import Source, UnreadableFile
from review.imports.models import Chunk, StoredFile, Upload

CHUNK_BYTES = 2**20


def store_file(upload: Upload, name: str, size: int, content: IO[bytes]) -> None:
    file = StoredFile.objects.create(upload=upload, name=printable(name), size=size)
    statement = f"COPY {Chunk._meta.db_table} (file_id, number, content) FROM STDIN (FORMAT BINARY)"
    with connection.wrap_database_errors, connection.cursor() as cursor, cursor.copy(statement) as copy:
        copy.set_types(["int8", "int4", "bytea"])
        for number, piece in enumerate(iter(partial(content.read, CHUNK_BYTES), b"")):
            copy.write_row((file.pk, number, piece))


def sources_of(upload: Upload, encoding: str) -> list[Source]:
    return [Source(file.name, file.size, _Opener(file), encoding) for file in upload.files.order_by("pk")]


class _Opener:
    """Opens a stored file any number of times. Recognising one rereads its start, so the last chunk is kept."""

    def __init__(self, file: StoredFile) -> None:
        self.file, self.number, self.content = file, -1, b""

    def __call__(self) -> IO[bytes]:
        return io.BufferedReader(_Reader(self))

    def chunk(self, number: int) -> bytes:
        if number != self.number:
            content = Chunk.objects.filter(file=self.file, number=number).values_list("content", flat=True).first()
            if content is None:
                raise UnreadableFile("was discarded while it was being read")
            self.number, self.content = number, bytes(content)
        return self.content


class _Reader(io.RawIOBase):
    def __init__(self, opener: _Opener) -> None:
        self.opener, self.size, self.offset = opener, opener.file.size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        offset += {io.SEEK_SET: 0, io.SEEK_CUR: self.offset, io.SEEK_END: self.size}[whence]
        if offset < 0:
            raise OSError("seek before the start of the file")
        self.offset = offset
        return offset

    def readinto(self, buffer: Any) -> int:
        if self.offset >= self.size:
            return 0
        number, start = divmod(self.offset, CHUNK_BYTES)
        piece = self.opener.chunk(number)[start : start + len(buffer)]
        buffer[: len(piece)] = piece
        self.offset += len(piece)
        return len(piece)
