"""One pass that counts a corpus's words and pairs, and prunes between sentences as gensim does."""

import logging
from collections.abc import Collection
from contextlib import closing
from typing import Any

from ..corpus.derived import reader_of, whole_sentences
from ..threads import usable_cores
from . import trie
from .table import PhraseTable, Speller

logger = logging.getLogger("gensim.models.phrases")


def learn(
    corpus: Any, table: PhraseTable, connectors: Collection[str], most: float, progress_per: int
) -> tuple[int, int]:
    """Fill an empty table. Returns the count that its next pruning would keep, and the words read."""
    logger.info("collecting all words and their counts")
    speller, least = Speller(table, connectors, grows=True), 1
    words = sentences = next_report = 0
    with closing(whole_sentences(reader_of(corpus)[0].encode(speller.lookup, usable_cores()))) as chunks:
        for ids, bounds in chunks:
            if sentences >= next_report:
                next_report = sentences - sentences % progress_per + progress_per
                message = "PROGRESS: at sentence #%i, processed %i words and %i word types"
                logger.info(message, sentences, words, len(table))
            found, done, least_before = speller.walk(ids, bounds), 0, least
            while done < len(bounds) - 1:
                done = trie.count(table.trie, found, bounds, done, float(most))
                least = prune_to(table, most, least)
            if least > least_before:
                table.compact()
            words, sentences = words + len(ids), sentences + len(bounds) - 1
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
