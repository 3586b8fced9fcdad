"""Which of a table's fields is the corpus."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

Values = Iterator[tuple[str, Any]]  # each with where it stands, such as "line 7"


def choose_field(file: str, field: str | None, names: Sequence[str], textual: Collection[str]) -> str:
    """With none given, the only one that can hold text or lists."""
    listed = ", ".join(repr(name[:60]) for name in names[:50]) + ", ..." * (len(names) > 50) or "none"
    if field is None and len(textual) == 1:
        return next(iter(textual))
    if field is None:
        raise ValueError(
            f"say which field of {file} to read, with field= or --field. Its fields are: {listed}"
        )
    if names.count(field) != 1:
        problem = "more than one field" if field in names else "no field"
        raise ValueError(f"{file} has {problem} {field!r}. Its fields are: {listed}")
    return field
