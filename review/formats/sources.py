"""A file to read, wherever its bytes are kept."""

import gzip
import io
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Self

from review.formats.limits import UnreadableFile, check_size

# Inspect compresses its logs with Zstandard, which zipfile reads from Python 3.14 on.
if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile


@dataclass
class Source:
    name: str
    size: int
    open_stored: Callable[[], IO[bytes]]
    encoding: str = ""  # empty: UTF-8, with or without a byte-order mark
    position: int = 0  # stored bytes read so far, for progress

    @classmethod
    def from_path(cls, path: Path, *, encoding: str = "") -> Self:
        return cls(path.name, path.stat().st_size, lambda: path.open("rb"), encoding)

    @classmethod
    def from_bytes(cls, name: str, content: bytes, *, encoding: str = "") -> Self:
        return cls(name, len(content), lambda: io.BytesIO(content), encoding)

    @property
    def suffix(self) -> str:
        return Path(self.name.lower().removesuffix(".gz")).suffix

    def at(self, where: str) -> str:
        return f"{self.name} {where}".rstrip()

    @contextmanager
    def binary(self) -> Iterator[IO[bytes]]:
        """The content from its start, unpacked if it is gzipped."""
        check_size(stored=self.size, unpacked=self.size)
        with self.open_stored() as stored:
            packed = stored.read(2) == b"\x1f\x8b"
            stored.seek(0)
            try:
                yield io.BufferedReader(_Metered(self, stored, gzip.GzipFile(fileobj=stored) if packed else stored))
            except (gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, ZstdError, EOFError) as error:
                raise UnreadableFile(f"is damaged or cut short ({error})") from error

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        with self.binary() as content:
            try:
                yield io.TextIOWrapper(content, encoding=self.encoding or "utf-8-sig", newline="")
            except UnicodeError as error:
                raise UnreadableFile(
                    f"is not {self.encoding or 'UTF-8'} text. Save it as UTF-8 (in Excel: CSV UTF-8) or name its "
                    "encoding (--encoding): Excel on Windows writes cp1252 for CSV and utf-16 for Unicode Text"
                ) from error

    @contextmanager
    def archive(self) -> Iterator["zipfile.ZipFile"]:
        with self.binary() as content:
            try:
                archive = zipfile.ZipFile(content)
            except (ValueError, OSError, NotImplementedError) as error:
                raise zipfile.BadZipFile(error) from error
            check_size(stored=self.size, unpacked=sum(member.file_size for member in archive.infolist()))
            yield archive


class _Metered(io.RawIOBase):
    """Reports progress to the source, and stops a small archive that unpacks without end."""

    def __init__(self, source: Source, stored: IO[bytes], content: IO[bytes] | gzip.GzipFile) -> None:
        self.source, self.stored, self.content = source, stored, content

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence == io.SEEK_END and self.content is not self.stored:
            while self.read(2**20):  # gzip finds its end by unpacking everything, which must be metered too
                pass
        return self.content.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        chunk = self.content.read(len(buffer))
        buffer[: len(chunk)] = chunk
        self.source.position = self.stored.tell()
        check_size(stored=self.source.position, unpacked=self.content.tell())
        return len(chunk)
