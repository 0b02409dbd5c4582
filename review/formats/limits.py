"""Limits on files. Those on a single record are with the record format."""

from review.cases.records import MAX_NESTING

MB = 2**20

MAX_FILE_BYTES = 20 * 1024 * MB  # after unpacking
MAX_ITEM_CHARACTERS = 64 * MB  # a line, row or array item as written: other tools add transcripts that we drop
MAX_COLUMNS = 1000
MAX_WORKBOOK_PART_BYTES = 256 * MB  # every part of a workbook but its sheets is held in memory
MAX_COMPRESSION_RATIO = 500
ALWAYS_UNPACKED_BYTES = 16 * MB  # the ratio of a small file says nothing

TOO_DEEP = f"is nested deeper than the limit of {MAX_NESTING} levels"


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
