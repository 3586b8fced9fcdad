"""One pass that joins a corpus's phrases, from left to right."""

from collections.abc import Callable, Collection, Generator
from contextlib import closing
from typing import Any

import numpy as np

from ..corpus.derived import whole_sentences
from ..corpus.tokens import UNKNOWN, Chunk, Lookup, chunk_of, with_room
from ..jit import compiled
from ..threads import ordered_map
from .table import PhraseTable, Speller
from .trie import ABSENT, NODES

# From the counts of candidates' first words, last words and wholes to the places of those that are phrases.
Judge = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def join(
    reader: Any, table: PhraseTable, connectors: Collection[str], judge: Judge, lookup: Lookup, threads: int
) -> Generator[Chunk, None, None]:
    speller, nodes = Speller(table, connectors, grows=False), int(table.trie.sizes[NODES])

    def join_chunk(chunk: tuple[np.ndarray, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """The result's tokens are the table's nodes, and after them the speller's words."""
        ids, bounds = chunk
        (own, phrases), connects = speller.walk(ids, bounds), speller.spellings.connects
        places = np.flatnonzero(~connects[ids])
        pairs = np.flatnonzero(phrases[places] != ABSENT)
        firsts, lasts = places[pairs - 1], places[pairs]
        passed = lasts[judge(*map(table.counts, (own[firsts], own[lasts], phrases[lasts])))]
        accepted = np.full(len(ids), ABSENT, np.int64)
        accepted[passed] = phrases[passed]
        tokens, ends = np.empty(len(ids), np.int64), np.zeros_like(bounds)
        _join(ids, bounds, connects, speller.numbering.get("", UNKNOWN), accepted, nodes, tokens, ends)
        return tokens[: ends[-1]], ends

    words: list[Any] = []
    known = np.zeros(nodes, np.int32)  # each token's id, less UNKNOWN, plus 1; 0 until it has come
    chunks = whole_sentences(reader.encode(speller.lookup, threads))
    with closing(chunks), closing(ordered_map(join_chunk, chunks, min(threads, 1))) as joined:
        for tokens, ends in joined:
            words += speller.numbering.since(len(words))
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
