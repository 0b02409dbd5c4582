"""Parquet files, read like any other table."""

from collections.abc import Iterator
from typing import Any

from review.imports.formats import tables
from review.imports.formats.sources import Rows, Source, UnreadableFile, check_size

_BATCH_ROWS = 64


def parquet_items(source: Source) -> Rows:
    import pyarrow
    from pyarrow.parquet import ParquetFile

    with source.binary() as content:
        try:
            file = ParquetFile(content, buffer_size=2**20, pre_buffer=False)
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            check_size(stored=source.size, unpacked=sum(group.total_byte_size for group in groups))
            yield from tables.table_items(source, tables.column_names("", file.schema_arrow.names), _rows(source, file))
        except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
            raise UnreadableFile(f"is not a Parquet file that can be read ({str(error)[:100]})") from error


def _rows(source: Source, file: Any) -> Iterator[tables.NumberedRow]:
    number = unpacked = 0
    for batch in file.iter_batches(_BATCH_ROWS, use_threads=False):
        unpacked += batch.nbytes  # A value that is stored once may fill any number of rows.
        check_size(stored=source.size, unpacked=unpacked)
        for row in batch.to_pylist(maps_as_pydicts="strict"):
            number += 1
            yield f"row {number}", ["" if (cell := _as_json(value)) is None else cell for value in row.values()]


def _as_json(value: Any) -> Any:
    if isinstance(value, dict):  # A struct has every field in every row, null where the row had none.
        return {str(key): _as_json(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_as_json(item) for item in value]
    if isinstance(value, bytes):
        return value.decode()
    if value is None or value != value:
        return None
    return value if isinstance(value, str | int | float) else str(value)
