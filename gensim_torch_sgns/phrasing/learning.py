"""One pass that counts a corpus's words and pairs, and prunes between sentences as gensim does."""

import logging
from collections.abc import Collection
from contextlib import closing
from typing import Any

import numpy as np

from ..corpus.derived import reader_of, whole_sentences
from ..threads import ordered_map, usable_cores
from . import trie
from .table import PhraseTable, Speller

logger = logging.getLogger("gensim.models.phrases")


def learn(
    corpus: Any, table: PhraseTable, connectors: Collection[str], most: float, progress_per: int
) -> tuple[int, int]:
    """Fill an empty table. Returns the count that its next pruning would keep, and the words read."""
    logger.info("collecting all words and their counts")
    speller, least = Speller(table, connectors, grows=True), 1

    def count(chunk: tuple[np.ndarray, np.ndarray]) -> tuple[int, int, int]:
        nonlocal least
        ids, bounds = chunk
        found, done, least_before, entries = speller.walk(ids, bounds), 0, least, len(table)
        while done < len(bounds) - 1:
            done = trie.count(table.trie, found, bounds, done, float(most))
            least = prune_to(table, most, least)
        if least > least_before:
            table.compact()
            speller.forget_nodes()
        return len(ids), len(bounds) - 1, entries

    words = sentences = next_report = 0
    chunks = whole_sentences(reader_of(corpus)[0].encode(speller.lookup, usable_cores()))
    with closing(chunks), closing(ordered_map(count, chunks, threads=1)) as counted:
        for more_words, more_sentences, entries in counted:
            if sentences >= next_report:
                next_report = sentences - sentences % progress_per + progress_per
                message = "PROGRESS: at sentence #%i, processed %i words and %i word types"
                logger.info(message, sentences, words, entries)
            words, sentences = words + more_words, sentences + more_sentences
    message = "collected %i token types (unigram + bigrams) from a corpus of %i words and %i sentences"
    logger.info(message, len(table), words, sentences)
    return least, words


def prune_to(table: PhraseTable, most: float, least: int) -> int:
    """If the table is too large, drop what is rarer than `least`. Returns that for the next time."""
    if (before := len(table)) <= most:
        return least
    table.prune(least)
    message = "pruned out %i tokens with count <=%i (before %i, after %i)"
    logger.info(message, before - len(table), least, before, len(table))
    return least + 1
