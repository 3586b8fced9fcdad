"""`Texts`: from the values in files to sentences."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ..corpus.remembered import Remembered
from .fields import Values
from .files import files_in, stamp
from .formats import plain_lines, reader_for

_LETTERS = re.compile(r"[^\W\d]+")


def lower_words(text: str) -> list[str]:
    """The words of `gensim.utils.tokenize(text, lower=True)`, several times sooner."""
    return _LETTERS.findall(text.lower())


class Texts(Remembered):
    """The sentences in a file, URL or nested folder. They are tokenised once, however often they are read.

    field: the column or key to read. Text is tokenised; a list is taken as it is.
    tokenize: a function from a text to its tokens.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        field: str | None = None,
        tokenize: Callable[[str], Iterable[Any]] = lower_words,
    ) -> None:
        if not callable(tokenize):
            raise TypeError(f"tokenize must be a function, not {tokenize!r}")
        self.path, self.field, self.tokenize = os.path.expanduser(path), field, tokenize
        self._files()

    def __repr__(self) -> str:
        field = "" if self.field is None else f", field={self.field!r}"
        name = getattr(self.tokenize, "__qualname__", self.tokenize)
        return f"Texts({self.path!r}{field}{'' if self.tokenize is lower_words else f', tokenize={name}'})"

    def _files(self) -> list[str]:
        """With a field, a README beside the tables is no part of the corpus."""
        files = [
            file for file in files_in(self.path) if self.field is None or reader_for(file) is not plain_lines
        ]
        if not files:
            wanted = (
                "file"
                if self.field is None
                else "file named .csv, .tsv, .jsonl or .parquet, so it has no fields"
            )
            raise ValueError(f"{self.path} has no {wanted}")
        return files

    def _version(self) -> object:
        return self.field, self.tokenize, [(file, stamp(file)) for file in self._files()]

    def _open(self) -> Iterator[list[Any]]:
        for file in self._files():
            yield from self._sentences_of(file, reader_for(file)(file, self.field))

    def _sentences_of(self, file: str, values: Values) -> Iterator[list[Any]]:
        wordless, has_words = None, False
        for place, value in values:
            if isinstance(value, str):
                tokens = self.tokenize(value) if value.strip() else ()
                if isinstance(tokens, str):
                    raise TypeError(f"tokenize must return tokens, not the string {tokens!r:.60}")
            elif isinstance(value, list) and not any(isinstance(item, list | dict) for item in value):
                tokens = [item for item in value if not _is_empty(item)]
            elif _is_empty(value):
                continue
            else:
                raise ValueError(f"{file}, {place}: {value!r:.60} is neither text nor a list of tokens")
            if sentence := list(tokens):
                has_words = True
                yield sentence
            elif isinstance(value, str) and any(map(str.isdigit, value)):
                wordless = value
        if wordless and not has_words and self.tokenize is lower_words:
            raise ValueError(
                f"{file} has no words, only codes like {wordless!r:.40}: "
                "to keep digits, use tokenize=str.split or --split"
            )


def _is_empty(value: object) -> bool:
    return value is None or value == "" or value != value
