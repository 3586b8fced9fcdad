"""The rows of Doc2Vec's `dv`: which tags have them, and where they lie.

They follow the words' rows in one array, which the engines take as their inputs.
"""

import warnings
from typing import Any

import numpy as np
from gensim import matutils
from gensim.models import KeyedVectors

from ..corpus.tags import Found
from .job import checked

_SEED_OFFSET = 7919  # gensim's, so that tags and words start apart


def add_tags(model: Any, found: Found) -> None:
    """Old tags keep their vectors and locks. As in gensim, numbers come first, so names may move down."""
    dv, old_rows = model.dv, len(model.dv)
    old_numbers = old_rows - len(dv.key_to_index)
    numbers, old_names = max(found.numbers, old_numbers), dv.index_to_key[old_numbers:]
    if old_numbers < 0 or len(dv.vectors) != old_rows or set(old_names) != dv.key_to_index.keys():
        raise ValueError(
            "dv's tags do not match its rows, so none can be added. gensim's own update=True leaves them so: "
            "start from a model that was saved before that"
        )
    if numbers - old_rows > found.numbered + 1:
        warnings.warn(
            f"an int tag is the number of its row, so the tag {numbers - 1:,} makes as many rows, of which "
            f"at most {found.numbered:,} train. The rest are random, and can show up as neighbours: "
            "use strings for such ids",
            stacklevel=2,
        )
    # `add_vectors` gives an int a row as if it were a name.
    names = [name for name in old_names if not (isinstance(name, int | np.integer) and 0 <= name < numbers)]
    names += [name for name in found.names if name not in dv.key_to_index]
    rows = numbers + len(names)
    row_of = dict(zip(names, range(numbers, rows), strict=True))
    places = np.r_[:old_numbers, np.array([row_of.get(name, name) for name in old_names], int)]  # of old rows

    def grown(old: np.ndarray, new: np.ndarray) -> np.ndarray:
        new[places[: len(old)]] = old
        return new

    _, vectors = parts = _allocate(model.wv, rows)
    np.random.default_rng(None if model.seed is None else model.seed + _SEED_OFFSET).random(
        None, np.float32, vectors
    )
    vectors *= 2
    vectors -= 1
    vectors /= dv.vector_size
    grown(dv.vectors, vectors)
    (model.wv.vectors, dv.vectors), dv.norms = parts, None
    dv.index_to_key = list(range(numbers))
    dv.index_to_key += names
    dv.key_to_index = row_of
    if len(dv.vectors_lockf) == old_rows > 1:
        dv.vectors_lockf = grown(dv.vectors_lockf, np.ones(rows, np.float32))
    dv.expandos = {name: grown(column, np.zeros(rows, column.dtype)) for name, column in dv.expandos.items()}
    counted = [dv.key_to_index[name] for name in found.names]
    for name, counts in {"doc_count": found.doc_counts, "word_count": found.word_counts}.items():
        if counted:
            dv.expandos.setdefault(name, np.zeros(rows, np.int64))[counted] += counts


def joined_rows(wv: KeyedVectors, dv: KeyedVectors) -> np.ndarray:
    """The array that both are views of. If there is none, as after a load, they are moved into one."""
    words, tags = wv.vectors, checked("dv.vectors", dv.vectors, np.float32, (len(dv), wv.vector_size))
    are_adjacent = (
        words.ctypes.data + words.nbytes == tags.ctypes.data and words.base is tags.base is not None
    )
    if len(tags) and not are_adjacent:
        wv.vectors, dv.vectors = _allocate(wv, len(tags))
        dv.vectors[:] = tags
    return np.lib.stride_tricks.as_strided(
        wv.vectors, (len(wv) + len(dv), wv.vector_size), (4 * wv.vector_size, 4)
    )


def joined_locks(wv: KeyedVectors, dv: KeyedVectors, word_locks: np.ndarray) -> np.ndarray:
    tag_locks = checked("dv.vectors_lockf", getattr(dv, "vectors_lockf", [1]), np.float32, (len(dv),), (1,))
    if len(word_locks) == len(tag_locks) == 1 and word_locks == tag_locks:
        return word_locks
    return np.concatenate([np.broadcast_to(word_locks, len(wv)), np.broadcast_to(tag_locks, len(dv))])


def _allocate(wv: KeyedVectors, tags: int) -> tuple[np.ndarray, np.ndarray]:
    """A copy of the words' rows, and room for the tags' after it."""
    both = matutils.zeros_aligned((len(wv.vectors) + tags, wv.vector_size), np.float32)
    both[: len(wv.vectors)] = wv.vectors
    return both[: len(wv.vectors)], both[len(wv.vectors) :]
