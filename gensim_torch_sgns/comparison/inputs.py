"""Put a corpus in the form that both trainers get, and keep a sample of it for the loss."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any

from gensim.models.doc2vec import TaggedDocument
from gensim.models.word2vec import MAX_WORDS_IN_BATCH, LineSentence

from ..corpus import Corpus, check_source
from ..corpus.iterables import is_plain
from ..evaluation.words import FileName
from ..model.sources import Source, way_in
from ..texts import Texts

SAMPLE_WORDS = 400_000
SAMPLE_PIECE = 1_000


@dataclass(frozen=True)
class Input:
    way_in: str  # the constructor's argument
    source: Any
    sample: list[list[Any]]


def prepare(corpus: Source, clean_file: Path, as_iterable: bool) -> Input:
    """gensim is fastest on a `corpus_file`, and reads one rightly only if it is plain and single-spaced."""
    given = way_in(corpus)
    iterable, path = given.get("sentences"), given.get("corpus_file")
    check_source(iterable, path, passes=1)
    if iterable is not None and is_plain(iterable) and all(hasattr(item, "tags") for item in iterable):
        iterable = [document.words for document in iterable]
    if not as_iterable and _write(_read(iterable, path), clean_file):
        return Input("corpus_file", str(clean_file), _sample(_read(None, clean_file)))
    if isinstance(iterable, Texts):  # or gensim's process would run our reader
        iterable = list(iterable)
    if isinstance(iterable, Iterator):
        raise TypeError("both trainers must iterate this corpus, so it cannot be a generator: pass a list")
    return Input(
        "sentences", iterable if path is None else LineSentence(path), _sample(_read(iterable, path))
    )


def as_documents(given: Input) -> Input:
    if given.way_in == "corpus_file":
        return given
    documents = [TaggedDocument(words, [number]) for number, words in enumerate(given.source)]
    return Input("documents", documents, given.sample)


def _read(iterable: Any, path: FileName | None) -> Iterator[list[Any]]:
    return Corpus(iterable, path, threads=0).sentences()


def _write(sentences: Iterable[list[Any]], path: Path) -> bool:
    """False if some token would not come back from a file as itself, or as its digits."""
    with open(path, "w", encoding="utf-8", newline="\n") as file:
        for piece in _pieces(sentences, MAX_WORDS_IN_BATCH):
            words = list(map(str, piece))
            line = " ".join(words)
            if line.split() != words or not all(issubclass(t, str | Integral) for t in set(map(type, piece))):
                return False
            file.write(line + "\n")
    return True


def _sample(sentences: Iterable[list[Any]]) -> list[list[Any]]:
    """Evenly spaced pieces of a corpus whose length is not known."""
    kept: list[list[Any]] = []
    words, stride = 0, 1
    for number, piece in enumerate(_pieces(sentences, SAMPLE_PIECE)):
        if number % stride == 0:
            kept.append(piece)
            words += len(piece)
            if words > SAMPLE_WORDS:
                kept, stride = kept[::2], 2 * stride
                words = sum(map(len, kept))
    return kept


def _pieces(sentences: Iterable[list[Any]], longest: int) -> Iterator[list[Any]]:
    for sentence in sentences:
        for start in range(0, len(sentence), longest):
            yield sentence[start : start + longest]
