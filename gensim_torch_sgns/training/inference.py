"""Vectors for new documents: training's own steps, on a fresh tag, with all else frozen."""

import itertools
import threading
import zlib
from collections.abc import Hashable, Iterable, Sequence
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np
from numba import uint64

from ..corpus import Chunk
from ..corpus.iterables import Sentences, can_be_a_key
from ..corpus.tokens import MAX_IDS, UNKNOWN, Lookup
from ..engines.contract import Batch, Task, Weights
from ..engines.cpu.engine import kernel_parts
from ..engines.cpu.kernel import train_centres
from ..engines.cpu.pacing import lone_layout, variant_for
from ..engines.cpu.state import FRESH, Rule, Scratch, new_scratch
from ..engines.cpu.tables import Tables, new_table
from ..jit import compiled, inlined
from ..threads import ordered_map, usable_cores
from .batches import Odds, advance, choose, filled, new_tally, room_for


class Inference:
    """A document's vector depends on its words, the weights and the seed, and on nothing else."""

    def __init__(self, task: Task, weights: Weights, odds: Odds, lookup: Lookup, seed: int) -> None:
        self._task = task._replace(skip_gram=False, compute_loss=False)  # one tag alone is PV-DBOW
        self._odds, self._known, self._seed = odds, lookup, seed
        self._tag, self._size = weights.inputs.shape
        frozen = weights._replace(locks=np.zeros(1, np.float32))
        rule, matrices = kernel_parts(self._task, frozen, lone_layout(task), pads=False)
        self._rule, views = rule._replace(is_frozen=True), [matrix.view() for matrix in matrices]
        for view in views:  # as a mapped file's are, so that the same code serves both
            view.flags.writeable = False
        self._tables = tuple(new_table(view, np.zeros((0, 2)), 0) for view in views)
        self._local = threading.local()

    def vectors(self, documents: Iterable[Any], alphas: np.ndarray) -> np.ndarray:
        """There is a learning rate for each epoch."""
        infer, chunks = (
            partial(self._infer, alphas),
            Sentences(documents, is_cached=True).encode(self._ids, 0),
        )
        found = bytearray()  # which grows without a copy
        with closing(chunks):
            for chunk in itertools.islice(chunks, 1):  # in this thread, where Ctrl-C is heard in a compile
                found += infer(chunk).data
            if second := next(chunks, None):
                with closing(ordered_map(infer, itertools.chain([second], chunks), usable_cores())) as rest:
                    for vectors in rest:
                        found += vectors.data
        return np.frombuffer(found, np.float32).reshape(-1, self._size)

    def _ids(self, words: Sequence[Hashable]) -> np.ndarray:
        """An unknown word gets an id under UNKNOWN, so that documents with no known word start apart."""
        ids = self._known(words)
        for at in np.flatnonzero(ids == UNKNOWN).tolist():
            if can_be_a_key(words[at]):
                ids[at] -= 1 + zlib.crc32(str(words[at]).encode(errors="surrogatepass")) % (MAX_IDS // 2)
        return ids

    def _infer(self, alphas: np.ndarray, chunk: Chunk) -> np.ndarray:
        if not hasattr(self._local, "scratch"):
            self._local.scratch = new_scratch(self._rule, self._task.extras)
        bounds = np.array(chunk.bounds, np.int64)
        document = np.empty(2 + (bounds[1:] - bounds[:-1]).max(), np.int32)
        document[0] = self._tag << 1 | 1
        variant = variant_for(self._task, self._rule.size, len(chunk.tokens) * len(alphas))
        kernel = variant, self._rule, self._tables, self._local.scratch
        room = room_for(len(document), self._odds, self._rule.layout), new_tally(), np.zeros((1, 2), np.int64)
        vectors = np.empty((chunk.sentences, self._size), np.float32)
        _infer(*kernel, self._odds, *room, document, chunk.tokens, bounds, alphas, self._seed, vectors)
        return vectors


@compiled
def _infer(
    variant: Any,
    rule: Rule,
    tables: Tables,
    scratch: Scratch,
    odds: Odds,
    room: Batch,
    tally: np.ndarray,
    pieces: np.ndarray,
    document: np.ndarray,  # the tag, and room for any one document's words
    tokens: np.ndarray,
    bounds: np.ndarray,
    alphas: np.ndarray,
    seed: int,
    vectors: np.ndarray,
) -> None:
    fresh, size = scratch.spare_rows[FRESH], vectors.shape[1]
    for number in range(len(vectors)):
        state, pieces[0, 1] = uint64(seed), 1 + bounds[number + 1] - bounds[number]
        for at, token in enumerate(tokens[bounds[number] : bounds[number + 1]]):
            document[1 + at] = token & ~1
            state = _stirred(state + uint64(np.uint32(token)))
        for column in range(size):  # as widely as gensim starts it
            state = _stirred(state)
            fresh[column] = (np.float64(state >> uint64(32)) / 2**32 - 0.5) / size
        for alpha in alphas:
            state = _stirred(state)
            kept, sets = choose(document, pieces, odds, rule.layout, np.int64(state), room, tally)
            train_centres(variant, rule, tables, scratch, filled(room, kept, sets, alpha), 0, kept)
        for column in range(size):
            vectors[number, column] = fresh[column]


@inlined
def _stirred(state: Any) -> Any:
    """Far from the states that follow it in the generator's own order."""
    return advance(state ^ state >> uint64(32))
