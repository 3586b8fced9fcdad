"""One pass that joins a corpus's phrases, from left to right."""

from collections.abc import Callable, Collection, Generator
from contextlib import closing
from typing import Any

import numpy as np

from ..corpus.derived import whole_sentences
from ..corpus.tokens import UNKNOWN, Chunk, Lookup, chunk_of, with_room
from ..jit import compiled
from .table import PhraseTable, Speller
from .trie import ABSENT, NODES

# From the counts of candidates' first words, last words and wholes to the places of those that are phrases.
Judge = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def join(
    reader: Any, table: PhraseTable, connectors: Collection[str], judge: Judge, lookup: Lookup, threads: int
) -> Generator[Chunk, None, None]:
    speller, nodes = Speller(table, connectors, grows=False), int(table.trie.sizes[NODES])
    words: list[Any] = []
    # A result's tokens are the table's nodes, and after them the speller's words.
    known = np.zeros(nodes, np.int32)  # each one's id, less UNKNOWN, plus 1; 0 until it has come
    with closing(whole_sentences(reader.encode(speller.lookup, threads))) as chunks:
        for ids, bounds in chunks:
            own, phrases = speller.walk(ids, bounds)
            places = np.flatnonzero(~speller.spellings.connects[ids])
            pairs = np.flatnonzero(phrases[places] != ABSENT)
            firsts, lasts = places[pairs - 1], places[pairs]
            passed = lasts[judge(*map(table.counts, (own[firsts], own[lasts], phrases[lasts])))]
            accepted = np.full(len(ids), ABSENT, np.int64)
            accepted[passed] = phrases[passed]
            tokens, ends = np.empty(len(ids), np.int64), np.zeros_like(bounds)
            empty = speller.numbering.get("", UNKNOWN)
            _join(ids, bounds, speller.spellings.connects, empty, accepted, nodes, tokens, ends)
            tokens = tokens[: ends[-1]]

            words += speller.words_since(len(words))
            known = with_room(known, nodes + len(words))
            new = np.array(list(dict.fromkeys(tokens[known[tokens] == 0].tolist())), np.int64)
            strings = iter(table.spelled(new[new < nodes]))
            spelled = [next(strings) if token < nodes else words[token - nodes] for token in new.tolist()]
            known[new] = lookup(spelled) - UNKNOWN + 1
            yield chunk_of(known[tokens] + np.int32(UNKNOWN - 1), ends)


@compiled
def _join(
    ids: np.ndarray,
    bounds: np.ndarray,
    connects: np.ndarray,
    empty: int,
    accepted: np.ndarray,
    first_word: int,
    tokens: np.ndarray,
    ends: np.ndarray,
) -> None:
    """As in gensim, a word that ends a phrase starts none, and an empty word that ends none is dropped."""
    length = 0
    for sentence in range(len(bounds) - 1):
        start = ABSENT
        for at in range(bounds[sentence], bounds[sentence + 1]):
            if start != ABSENT and accepted[at] != ABSENT:
                tokens[start], length, start = accepted[at], start + 1, ABSENT
            elif ids[at] == empty and not connects[ids[at]]:
                start = ABSENT
            else:
                start = start if connects[ids[at]] else length
                tokens[length] = first_word + ids[at]
                length += 1
        ends[sentence + 1] = length
