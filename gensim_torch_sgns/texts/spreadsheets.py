"""CSV and TSV as people save them: with any usual separator, empty rows, and a title above the header."""

import csv
import itertools
from collections.abc import Iterable, Iterator
from contextlib import suppress
from statistics import mode
from typing import Any

from .fields import Values, choose_field
from .files import lines_of, suffixes_of

_SAMPLED_LINES = 1000
_LONGEST_CELL = 2**30  # the csv module's own limit is less than a long article
_COMMA, _TAB = {"delimiter": ","}, {"delimiter": "\t"}
_DIALECTS: list[Any] = [_TAB, _TAB | {"quoting": csv.QUOTE_NONE}, {"delimiter": ";"}, {"delimiter": "|"}]

_Rows = list[tuple[int, list[str]]]


def spreadsheet(file: str, field: str | None) -> Values:
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    lines = lines_of(file)
    sample = list(itertools.islice(lines, _SAMPLED_LINES))
    dialects = [_COMMA, *_DIALECTS] if suffixes_of(file)[0] == ".csv" else [*_DIALECTS, _COMMA]
    (_, header_line, header), dialect = max(
        ((_fit(_sampled_rows(file, sample, dialect), field), dialect) for dialect in dialects),
        key=lambda trial: trial[0][0],
    )
    if not any(map(str.strip, sample)):
        return
    column = header.index(choose_field(file, field, header, header))
    for line, row in _rows(file, itertools.chain(sample, lines), dialect):
        if line > header_line:
            if len(row) < len(header) or any(row[len(header) :]):
                raise ValueError(
                    f"{file}, line {line}: it has {len(row)} cells, and the header {len(header)}"
                )
            if (
                row[column].strip() != header[column] or list(map(str.strip, row)) != header
            ):  # as in joined files
                yield f"line {line}", row[column]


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


def _sampled_rows(file: str, sample: list[str], dialect: Any) -> _Rows:
    rows: _Rows = []
    with suppress(ValueError):  # another dialect, or the sample ends inside a cell
        rows.extend(_rows(file, sample, dialect))
    return rows


def _fit(rows: _Rows, field: str | None) -> tuple[tuple[Any, ...], int, list[str]]:
    """How well a dialect explains the sample, and the header's line and names under it."""
    if not rows:
        return (), 0, []
    width = mode(len(row) for _, row in reversed(rows))
    tops = [(line, list(map(str.strip, row))) for line, row in rows[:20]]

    def is_header(top: tuple[int, list[str]]) -> tuple[bool, bool, bool]:
        """A title may be the field's name too, but it fills only one cell."""
        names = top[1]
        return field in names, len(names) >= width, any(names[1:])

    line, names = max(tops, key=is_header)
    below = [len(row) == len(names) for number, row in rows if number > line]
    return (field in names, 2 * sum(below) > len(below), len(names), sum(below)), line, names
