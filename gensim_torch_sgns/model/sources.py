"""From a path or an iterable, as commands and `tune` take them, to a constructor's argument."""

import os
from collections.abc import Iterable
from typing import Any

from gensim.models.word2vec import LineSentence, PathLineSentences

from ..texts import Texts
from ..texts.corpus import lower_words
from ..texts.files import files_in
from ..texts.formats import plain_lines, reader_for, refuse_json

Source = str | os.PathLike[str] | Iterable[Iterable[Any]]


def way_in(corpus: Source, field: str | None = None, tokenize: Any = None) -> dict[str, Any]:
    """A table is never read as words. Plain text is split at whitespace, unless `tokenize` is given."""
    if not isinstance(corpus, str | os.PathLike):
        return {"sentences": corpus}
    path = os.path.expanduser(corpus)
    files = files_in(path) if os.path.isdir(path) else [path]
    tables = [file for file in files if reader_for(file) is not plain_lines]
    if field is None and tokenize is None and 0 < len(tables) < len(files):
        raise ValueError(
            f"{path} has both plain text and tables, such as {tables[0]}: "
            "give a field to read the tables alone, or a way to tokenise to read all"
        )
    if field is not None or tokenize or tables:
        return {"sentences": Texts(path, field, tokenize or lower_words)}
    for file in filter(os.path.isfile, files):
        refuse_json(file)
    if not os.path.isdir(path):
        return {"corpus_file": path}
    folder = PathLineSentences(path)
    folder.input_files = files
    return {"sentences": folder}


def sentences_of(way: dict[str, Any]) -> Any:
    return way["sentences"] if "sentences" in way else LineSentence(way["corpus_file"])
