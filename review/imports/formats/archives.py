"""A zip of one table with the images and PDFs that its cells name."""

import base64
import io
import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import IO, Any
from urllib.parse import unquote

from review.cases.media.reading import MAX_BYTES, media_type_of
from review.cases.parsing import MAX_BYTES_WITH_FILES, Problem
from review.imports.formats.cells import as_literal
from review.imports.formats.sources import MB, File, Rows, Source, UnreadableFile

TABLES = (".csv", ".tsv", ".xlsx", ".jsonl", ".ndjson", ".json", ".parquet")
_NAMES_A_FILE = re.compile(
    r"(?!\w\w+://|data:)[^\n]{1,300}\.(?:png|jpe?g|gif|webp|pdf|heic|tiff?|bmp|svg)", re.IGNORECASE
)
_OF_FILES = re.compile("file|image|photo|picture|screenshot|attachment|pdf|document", re.IGNORECASE)
_TURNS = ("messages", "input", "answer", "answer_a", "answer_b", "reference")
_LONGEST_CELL = 20_000


class _BadFile(Exception):
    pass


@dataclass
class _Member(Source):
    """A file in a zip. Its progress counts as the zip's."""

    zipped: Source | None = None

    @contextmanager
    def binary(self) -> Iterator[IO[bytes]]:
        assert self.zipped
        with self.zipped.archive() as archive, _opened(archive, self.name.removeprefix(f"{self.zipped.name}/")) as file:
            yield file


def _opened(archive: Any, name: str) -> IO[bytes]:
    try:
        return archive.open(name)
    except RuntimeError:
        raise UnreadableFile("has a password, or is packed in a way that can't be read; zip it again") from None


def _is_clutter(name: str) -> bool:
    """Folders, and what macOS and Office leave in them."""
    return name.endswith("/") or any(part.startswith((".", "__MACOSX", "~$")) for part in _path(name).split("/"))


def _path(name: str) -> str:
    """Windows has backslashes, and macOS stores accents apart from their letters."""
    return posixpath.normpath(unicodedata.normalize("NFC", name.strip().replace("\\", "/")))


def _spelling(name: str) -> str:
    return _path(name).casefold()


def table_in(source: Source, names: set[str]) -> Source:
    tables = sorted(name for name in names if name.lower().endswith(TABLES) and not _is_clutter(name))
    if not tables:
        raise UnreadableFile("is an archive that holds no table of cases (CSV, TSV, xlsx, JSON Lines or Parquet)")
    if len(tables) > 1:
        raise UnreadableFile(f"holds several tables ({', '.join(tables[:5])}); put one in a zip, with its files")
    with source.archive() as archive:
        size = archive.getinfo(tables[0]).file_size
    return _Member(f"{source.name}/{tables[0]}", size, io.BytesIO, source.encoding, zipped=source)


def with_zipped_files(rows: Rows, zipped: Source, file: File) -> Rows:
    """The records, with the bytes of each file that they name."""
    with zipped.archive() as archive:
        folder = _Folder(archive, file.source.name.removeprefix(f"{zipped.name}/"))
        for row in rows:
            try:
                yield row if isinstance(row, Problem) else replace(row, data=folder.filled_in(row.data))
            except _BadFile as bad:
                yield Problem(row.location, *bad.args)
        file.counts["images and PDFs in the zip that no row names, left out"] = len(folder.unused)


class _Folder:
    def __init__(self, archive: Any, table: str) -> None:
        self.archive, self.beside, self.room = archive, posixpath.dirname(_path(table)), 0
        self.members: dict[str, list[Any]] = defaultdict(list)  # By path, and by "/" and the bare name.
        self.unused = set()
        for member in archive.infolist():
            if member.filename != table and not _is_clutter(member.filename):
                for name in _readings(member):
                    self.members[_spelling(name)].append(member)
                    self.members[f"/{posixpath.basename(_spelling(name))}"].append(member)
                self.unused |= {member.filename} if _NAMES_A_FILE.fullmatch(member.filename) else set()

    def filled_in(self, record: Any) -> Any:
        if not isinstance(record, dict):
            return record
        self.room = MAX_BYTES_WITH_FILES
        record = record | {name: self._turns(name, record[name]) for name in _TURNS if name in record}
        context, metadata = record.get("context"), record.get("metadata")
        given = context if isinstance(context, list) else [context] if context else []
        sources = [source for each in given for source in self._source(each)]
        for column, cell in metadata.items() if isinstance(metadata, dict) else ():
            sources += [
                self._as_source(column, name)
                for name in self._names_in(cell, may_be_prose=not _OF_FILES.search(column))
            ]
        return record if sources == given else record | {"context": sources}

    def _source(self, given: Any) -> list[Any]:
        if isinstance(given, dict) and isinstance(name := given.get("file"), str) and not name.startswith("data:"):
            return [self._as_source("context", name) | {key: given[key] for key in given if key != "file"}]
        return [self._as_source("context", name) for name in self._names_in(given, may_be_prose=True)] or [given]

    def _as_source(self, column: str, name: str) -> dict[str, str]:
        return {"title": posixpath.basename(_path(name)), "file": self._data_url(column, name)}

    def _turns(self, field: str, turns: Any) -> Any:
        """A cell that is nothing but the name of a file here becomes a message with that file."""
        if isinstance(turns, str) and _NAMES_A_FILE.fullmatch(turns.strip()) and self._find(turns):
            url, role = self._data_url(field, turns), "user" if field == "input" else "assistant"
            part = (
                {"type": "image", "url": url} if url.startswith("data:image/") else {"type": "file", "file_data": url}
            )
            return [{"role": role, "content": [part]}]
        return self._in_parts(field, turns)

    def _in_parts(self, field: str, value: Any) -> Any:
        if isinstance(value, list):
            return [self._in_parts(field, each) for each in value]
        if not isinstance(value, dict):
            return value
        return {
            key: self._data_url(field, item)
            if key in ("url", "image_url", "file_data") and isinstance(item, str) and _NAMES_A_FILE.fullmatch(item)
            else self._in_parts(field, item)
            if key in ("content", "parts", "output", "image_url", "source", "file")
            else item
            for key, item in value.items()
        }

    def _names_in(self, cell: Any, *, may_be_prose: bool) -> list[str]:
        """If it holds nothing but names of files. In prose, several words that end in such a name are text."""
        if isinstance(cell, str) and len(cell) <= _LONGEST_CELL:
            whole = [cell] if self._find(cell) else re.split(r"[,;|\n]", cell)
            cell = listed if isinstance(listed := as_literal(cell), list) else whole
        if not (isinstance(cell, list) and all(isinstance(each, str) for each in cell)):
            return []
        names = [name for each in cell if (name := each.strip())]
        are_names = all(
            _NAMES_A_FILE.fullmatch(name) and (not may_be_prose or name.count(" ") < 3 or self._find(name))
            for name in names
        )
        return names if are_names else []

    def _find(self, name: str) -> list[Any]:
        """Beside the table, at the zip's top, or else anywhere: the path may be from another machine."""
        names = (name, unquote(name))
        paths = [_spelling(posixpath.join(folder, each.strip())) for each in names for folder in (self.beside, "")]
        found = next((self.members[path] for path in paths if path in self.members), None)
        is_relative = "/" in (own := _spelling(name)) and not re.match(r"/|\w:/|\.\./", own)
        elsewhere = self.members.get(f"/{posixpath.basename(own)}", [])
        found = found or [each for each in elsewhere if not is_relative or _spelling(each.filename).endswith(f"/{own}")]
        exact = [each for each in found if each.filename.endswith(name.strip())]
        return exact or found

    def _data_url(self, field: str, name: str) -> str:
        shown, found = repr(name.strip()[:100]), self._find(name)
        if len(found) != 1:
            problem = "is the name of several files in the zip; give its folder too" if found else "is not in the zip"
            raise _BadFile(field, f"{shown} {problem}")
        self.room -= found[0].file_size
        if found[0].file_size > MAX_BYTES:
            raise _BadFile(field, f"{shown} is larger than the limit of {MAX_BYTES // MB} MB")
        if self.room < 0:
            raise _BadFile(field, f"the row's files are larger than the limit of {MAX_BYTES_WITH_FILES // MB} MB")
        self.unused.discard(found[0].filename)
        with _opened(self.archive, found[0].filename) as file:
            content = file.read(MAX_BYTES)
        if not (media_type := media_type_of(content)).startswith(("image/", "application/pdf")):
            raise _BadFile(field, f"{shown} is no PNG, JPEG, GIF or WebP image and no PDF")
        return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def _readings(member: Any) -> set[str]:
    """macOS writes names in UTF-8 without saying so, and the standard then reads them as an old code page."""
    try:
        return {member.filename, member.filename.encode("cp437").decode()}
    except UnicodeError:
        return {member.filename}
