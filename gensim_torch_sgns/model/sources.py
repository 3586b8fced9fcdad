"""From a path or an iterable, as commands and `tune` take them, to a constructor's argument."""

import os
from collections.abc import Iterable
from typing import Any

from gensim.models.word2vec import LineSentence, PathLineSentences

from ..texts import Texts
from ..texts.files import files_in
from ..texts.formats import plain_lines, reader_for, refuse_json

Source = str | os.PathLike[str] | Iterable[Iterable[Any]]


def way_in(corpus: Source, field: str | None = None, tokenize: bool = False) -> dict[str, Any]:
    """A table is never read as words. Plain text is taken as tokenised, unless `tokenize` says otherwise."""
    if not isinstance(corpus, str | os.PathLike):
        return {"sentences": corpus}
    path = os.path.expanduser(corpus)
    files = files_in(path) if os.path.isdir(path) else [path]
    if field is not None or tokenize or any(reader_for(file) is not plain_lines for file in files):
        return {"sentences": Texts(path, field)}
    for file in filter(os.path.isfile, files):
        refuse_json(file)
    if not os.path.isdir(path):
        return {"corpus_file": path}
    folder = PathLineSentences(path)
    folder.input_files = files
    return {"sentences": folder}


def sentences_of(way: dict[str, Any]) -> Any:
    return way["sentences"] if "sentences" in way else LineSentence(way["corpus_file"])
