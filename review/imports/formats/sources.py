"""What a reader is given: a file, wherever its bytes are kept, and the limits on it."""

import codecs
import gzip
import io
import sys
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from review.cases.content import MAX_NESTING
from review.cases.parsing import Problem, RawRow
from review.cases.records import OptionalName

MB = 2**20
MAX_FILE_BYTES = 20 * 1024 * MB  # after unpacking
MAX_ITEM_CHARACTERS = 64 * MB  # a line, row or array item as written: other tools add transcripts that we drop
MAX_COLUMNS = 1000
MAX_WORKBOOK_PART_BYTES = 256 * MB  # every part of a workbook but its sheets is held in memory
MAX_COMPRESSION_RATIO = 500
ALWAYS_UNPACKED_BYTES = 16 * MB  # the ratio of a small file says nothing
TOO_DEEP = f"is nested deeper than the limit of {MAX_NESTING} levels"
Rows = Iterator[RawRow | Problem]


# Limits on files. Those on a single record are with the record format.


class UnreadableFile(Exception):
    """Reading can't go on. `where` is a place in the file, such as "line 12"."""

    def __init__(self, message: str, where: str = "") -> None:
        super().__init__(message)
        self.message, self.where = message, where


def item_too_large(where: str) -> UnreadableFile:
    return UnreadableFile(f"is longer than the limit of {MAX_ITEM_CHARACTERS // MB} MB for one item", where)


def check_size(*, stored: int, unpacked: int) -> None:
    if unpacked > MAX_FILE_BYTES:
        raise UnreadableFile(f"is larger than the limit of {MAX_FILE_BYTES // MB // 1024} GB; split it")
    if unpacked > max(ALWAYS_UNPACKED_BYTES, stored * MAX_COMPRESSION_RATIO):
        raise UnreadableFile(f"unpacks to more than the limit of {MAX_COMPRESSION_RATIO} times its size")


# A file to read, wherever its bytes are kept.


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


# What a reader is given, and how it describes itself.


def _text_encoding(name: str) -> str:
    try:
        b"  ".decode(name or "utf-8", errors="ignore")
    except (LookupError, ValueError):
        raise ValueError(f"{name} is not a text encoding") from None
    return "" if not name or codecs.lookup(name).name == "utf-8" else name


class Options(BaseModel):
    """The importer's answers to what a file leaves open."""

    model_config = ConfigDict(extra="forbid")

    format: str = ""
    encoding: Annotated[OptionalName, AfterValidator(_text_encoding)] = ""
    dates: Literal["", "day-first", "month-first"] = Field(default="", title="01/02/2026 means")
    judge: OptionalName = Field(
        default="", description="Who gave the verdicts, if the file doesn't say or calls the judge something else."
    )
    skip_labels: bool = Field(default=False, title="Leave out the file's human labels")
    # "*" stands for the unknown columns.
    mapping: dict[str, OptionalName] = Field(default={}, max_length=MAX_COLUMNS, description="Column to field.")


@dataclass
class File:
    """A source whose container (JSON, CSV, a workbook, an archive) is known."""

    source: Source
    container: str
    read_items: Callable[["File"], Rows]
    header: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    companions: list["File"] = field(default_factory=list)

    def items(self) -> Rows:
        self.notes.clear()
        self.counts.clear()
        return self.read_items(self)

    def count(self, what: str, number: int = 1) -> None:
        """For a note on what was left out."""
        self.counts[what] += number

    @property
    def is_table(self) -> bool:
        return self.container in ("csv", "xlsx", "parquet")


@dataclass(frozen=True)
class Format:
    """`read` yields records or, if the format has `suggest`, flat rows whose columns are then mapped to fields.

    Either may be a `StatedRow`, whose statements become its judgments and labels.
    """

    key: str
    title: str
    recognises: Callable[[dict[str, Any], File], bool]  # given one of the file's first items
    read: Callable[[File, Options], Rows]
    suggest: Callable[[Mapping[str, Sequence[Any]]], dict[str, str]] | None = None  # given each column's first values
    needs_verdicts: bool = False  # without a column of verdicts or scores, a person must confirm the mapping
    is_data_frame: bool = False  # people open and save it again, so its columns are read under their plain names
    keeps_numbers: bool = False  # what it states is kept as metadata until somebody maps it
    completes: tuple[str, ...] = ()  # it holds no cases, but adds to files of these formats
