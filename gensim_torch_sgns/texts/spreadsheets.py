"""CSV and TSV as people save them: with any usual separator, empty rows, and a title above the header."""

import ast
import csv
import itertools
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from statistics import mode
from typing import Any

from .fields import Values, choose_field
from .files import lines_of, suffixes_of

_SAMPLED_LINES = 1000
_LONGEST_CELL = 2**30  # the csv module's own limit is less than a long article
_TAB: Any = {"delimiter": "\t"}
_PLAIN_TAB = _TAB | {"quoting": csv.QUOTE_NONE}
_COMMA, *_OTHERS = ({"delimiter": mark} for mark in ",;|")

_Rows = list[tuple[int, list[str]]]


def spreadsheet(file: str, field: str | None) -> Values:
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    lines = lines_of(file)
    sample = list(itertools.islice(lines, _SAMPLED_LINES))
    is_quoted = any(line.startswith('"') or '\t"' in line for line in sample)
    tabs = [_TAB, _PLAIN_TAB] if is_quoted else [_PLAIN_TAB]
    dialects = [_COMMA, *_OTHERS, *tabs] if suffixes_of(file)[0] == ".csv" else [*tabs, *_OTHERS, _COMMA]
    fits = [(*_fit(file, sample, dialect, field), dialect) for dialect in dialects]
    _, header_line, header, dialect = max(fits, key=lambda fit: fit[0])
    if not any(map(str.strip, sample)):
        return
    column = header.index(choose_field(file, field, header, header))
    for line, row in _rows(file, itertools.chain(sample, lines), dialect):
        if line > header_line:
            if len(row) < len(header) or any(row[len(header) :]):
                raise ValueError(
                    f"{file}, line {line}: the header has {len(header)} cells, but this row {len(row)}"
                )
            if (
                row[column].strip() != header[column] or list(map(str.strip, row)) != header
            ):  # as in joined files
                yield f"line {line}", _value_of(row[column])


def _value_of(cell: str) -> Any:
    """A cell holds a list as pandas and JSON write one."""
    if cell.startswith("[") and cell.endswith("]"):
        for parse in json.loads, ast.literal_eval:
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                if isinstance(items := parse(cell), list):
                    return items
    return cell


def _rows(file: str, lines: Iterable[str], dialect: Any) -> Iterator[tuple[int, list[str]]]:
    """Those that are not empty, each with the line that it starts on."""
    reader, line = csv.reader(lines, strict=True, skipinitialspace=True, **dialect), 1
    try:
        for row in reader:
            if any(map(str.strip, row)):
                yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"{file}, line {line}: its quotation marks do not match ({error})") from None


def _fit(
    file: str, sample: list[str], dialect: Any, field: str | None
) -> tuple[tuple[Any, ...], int, list[str]]:
    """How well a dialect explains the sample, and the header's line and names under it."""
    rows: _Rows = []
    faults = 0
    try:
        rows.extend(_rows(file, sample, dialect))
    except ValueError as error:  # another dialect, a broken file, or the sample ends inside a cell
        faults = int(len(sample) < _SAMPLED_LINES or "end of data" not in str(error))
    if not rows:
        return (), 0, []
    width = mode(len(row) for _, row in reversed(rows))
    tops = [(line, list(map(str.strip, row))) for line, row in rows[:20]]

    def is_header(top: tuple[int, list[str]]) -> tuple[bool, bool, bool]:
        """A title may be the field's name too, but it fills only one cell."""
        names = top[1]
        return field in names, len(names) >= width, width > 1 and any(names[1:])

    line, names = max(tops, key=is_header)
    below = [len(row) == len(names) for number, row in rows if number > line]
    is_table = len(names) > 1 and (line == rows[0][0] or 2 * sum(below) > len(below))
    return (field in names, is_table, -faults - below.count(False), len(names)), line, names
