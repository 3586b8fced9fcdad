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
    tag: for `Doc2Vec`, the column or key with each record's tag, or list of them. They become strings.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        field: str | None = None,
        tokenize: Callable[[str], Iterable[Any]] = lower_words,
        *,
        tag: str | None = None,
    ) -> None:
        if not callable(tokenize):
            raise TypeError(f"tokenize must be a function, not {tokenize!r}")
        self.path, self.field, self.tokenize = os.path.expanduser(path), field, tokenize
        self.tag = tag
        self._files()

    def __repr__(self) -> str:
        given = {"field": self.field, "tag": self.tag}
        field = "".join(f", {name}={value!r}" for name, value in given.items() if value is not None)
        name = getattr(self.tokenize, "__qualname__", self.tokenize)
        return f"Texts({self.path!r}{field}{'' if self.tokenize is lower_words else f', tokenize={name}'})"

    def _files(self) -> list[str]:
        """With a field, a README beside the tables is no part of the corpus."""
        takes_any = self.field is None and self.tag is None
        files = [file for file in files_in(self.path) if takes_any or reader_for(file) is not plain_lines]
        if not files:
            wanted = "file" if takes_any else "file named .csv, .tsv, .jsonl or .parquet, so it has no fields"
            raise ValueError(f"{self.path} has no {wanted}")
        return files

    def _version(self) -> object:
        return self.field, self.tag, self.tokenize, [(file, stamp(file)) for file in self._files()]

    def _open(self) -> Iterator[list[Any]]:
        return self._with_words(self._records())

    def _records(self) -> Iterator[list[Any]]:
        self._tags = None if self.tag is None else []
        for file in self._files():
            read = reader_for(file)
            tags = () if self.tag is None else read(file, self.tag)  # a second reading, in step
            for place, sentence in self._sentences_of(file, read(file, self.field)):
                if self._tags is not None:
                    tag = next(value for at, value in tags if at == place)
                    is_blank = not sentence and _is_empty(tag)
                    self._tags.append(() if is_blank else _tags_of(tag, f"{file}, {place}"))
                yield sentence

    def _sentences_of(self, file: str, values: Values) -> Values:
        wordless, has_words = None, False
        for place, value in values:
            if isinstance(value, str):
                tokens = self.tokenize(value) if value.strip() else ()
                if isinstance(tokens, str):
                    raise TypeError(f"tokenize must return tokens, not the string {tokens!r:.60}")
            elif isinstance(value, list) and not any(isinstance(item, list | dict) for item in value):
                tokens = [item for item in value if not _is_empty(item)]
            elif _is_empty(value):
                tokens = ()
            else:
                raise ValueError(f"{file}, {place}: {value!r:.60} is neither text nor a list of tokens")
            if sentence := list(tokens):
                has_words = True
            elif isinstance(value, str) and any(map(str.isdigit, value)):
                wordless = value
            yield place, sentence
        if wordless and not has_words and self.tokenize is lower_words:
            raise ValueError(
                f"{file} has no words, only codes like {wordless!r:.40}: "
                "to keep digits, use tokenize=str.split or --split"
            )


def _tags_of(value: Any, where: str) -> tuple[str, ...]:
    tags = [tag for tag in (value if isinstance(value, list) else [value]) if not _is_empty(tag)]
    if not tags or any(isinstance(tag, list | dict) for tag in tags):
        raise ValueError(f"{where}: {value!r:.60} is neither a tag nor a list of tags")
    return tuple(map(str, tags))


def _is_empty(value: object) -> bool:
    return value is None or value == "" or value != value
