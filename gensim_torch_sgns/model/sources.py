"""From a path or an iterable, as commands and `tune` take them, to a constructor's argument."""

import os
from collections.abc import Iterable
from typing import Any

from gensim.models.doc2vec import TaggedDocument
from gensim.models.word2vec import LineSentence, PathLineSentences

from ..corpus.documents import Lines, RememberedDocuments, documents_of
from ..corpus.remembered import Remembered
from ..corpus.tags import Tags
from ..texts import Texts
from ..texts.corpus import lower_words
from ..texts.files import files_in
from ..texts.formats import plain_lines, reader_for, refuse_json

Source = str | os.PathLike[str] | Iterable[Iterable[Any]]


def way_in(
    corpus: Source, field: str | None = None, tokenize: Any = None, tag: str | None = None
) -> dict[str, Any]:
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
    if field is not None or tag is not None or tokenize or tables:
        return {"sentences": Texts(path, field, tokenize or lower_words, tag=tag)}
    for file in filter(os.path.isfile, files):
        refuse_json(file)
    if not os.path.isdir(path):
        return {"corpus_file": path}
    folder = PathLineSentences(path)
    folder.input_files = files
    return {"sentences": folder}


def trained_on(cls: Any, way: dict[str, Any], **parameters: Any) -> Any:
    """The models' constructors differ in their name for an iterable."""
    return cls(way.get("sentences"), way.get("corpus_file"), **parameters)


def remembered_documents(way: dict[str, Any]) -> Remembered:
    """With the tags that `Doc2Vec` would give them."""
    corpus = way.get("sentences")
    if isinstance(corpus, Remembered):
        return corpus
    reader, _ = documents_of(corpus, way.get("corpus_file"), Tags(), None, is_cached=True)
    if isinstance(reader, Lines):
        corpus = (TaggedDocument(words, [number]) for number, words in enumerate(reader.sentences()))
    return RememberedDocuments(corpus)  # type: ignore[arg-type]


def sentences_of(way: dict[str, Any]) -> Any:
    return way["sentences"] if "sentences" in way else LineSentence(way["corpus_file"])
