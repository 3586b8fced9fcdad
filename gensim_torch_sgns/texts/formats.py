"""Each format's reader: from a file and a field to that field's values, each with where it stands."""

import itertools
import json
import os
import re
from collections.abc import Callable, Iterator
from typing import Any

from .fields import Values, choose_field
from .files import lines_of, opened, suffixes_of
from .spreadsheets import spreadsheet

_SAMPLED_RECORDS = 1000  # a key that none of these has is taken for a mistake
_NOT_LINES = "an array of records must be saved as JSON Lines"
_PARQUET_ROWS = 1024  # at a time, as one may be a whole book


def plain_lines(file: str, field: str | None) -> Values:
    if os.path.isfile(file):  # a pipe can be read only once
        refuse_json(file)
    return ((f"line {number}", line.rstrip("\r\n")) for number, line in enumerate(lines_of(file), 1))


def refuse_json(file: str) -> None:
    """Under another name, it would be learned as punctuation."""
    with opened(file, "rb") as stream:
        start = stream.read(4096)
    if re.match(rb'(\xef\xbb\xbf)?\s*\[?\s*\{\s*"[^"\n]*"\s*:', start):
        raise ValueError(f"{file} looks like JSON Lines: give it a name that ends in .jsonl")


def json_lines(file: str, field: str | None) -> Values:
    """With no field, records that are lists or strings are values themselves."""
    records = _json_records(file)
    sample = list(itertools.islice(records, _SAMPLED_RECORDS))
    entries = [entry for _, record in sample if isinstance(record, dict) for entry in record.items()]
    if entries or (sample and field is not None):
        textual = {key for key, value in entries if isinstance(value, str | list)}
        field = choose_field(file, field, list(dict(entries)), textual)
    for place, record in itertools.chain(sample, records):
        if field is not None and not isinstance(record, dict):
            raise ValueError(f"{file}, {place}: {record!r:.60} is not a JSON object")
        yield place, record if field is None else record.get(field)


def _json_records(file: str) -> Iterator[tuple[str, Any]]:
    for number, line in enumerate(lines_of(file), 1):
        if line.strip() == "[":
            raise ValueError(f"{file}, line {number}: {_NOT_LINES}")
        try:
            record = json.loads(line) if line.strip() else None
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", error)
            raise ValueError(
                f"{file}, line {number}: each line must be one whole JSON value ({cause})"
            ) from None
        if isinstance(record, list) and record and isinstance(record[0], dict):
            raise ValueError(f"{file}, line {number}: {_NOT_LINES}")
        if record is not None:
            yield f"line {number}", record


def parquet(file: str, field: str | None) -> Values:
    from pyarrow import ArrowException, parquet, types

    with opened(file, "rb") as stream:
        try:
            table = parquet.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
            schema = table.schema_arrow
            textual = {column.name for column in schema if not types.is_primitive(column.type)}
            field = choose_field(file, field, schema.names, textual)
            batches = table.iter_batches(_PARQUET_ROWS, columns=[field], use_threads=False)
            for number, value in enumerate(value for batch in batches for value in batch[field].to_pylist()):
                yield f"row {number + 1}", value
        except ArrowException as error:
            raise ValueError(f"{file} cannot be read as Parquet: {error}") from error


_READERS = {
    **dict.fromkeys([".csv", ".tsv", ".tab"], spreadsheet),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], json_lines),
    **dict.fromkeys([".parquet", ".pq"], parquet),
}


def reader_for(file: str) -> Callable[[str, str | None], Values]:
    return _READERS.get(suffixes_of(file)[0], plain_lines)
