"""Running gensim's vocabulary code quickly, and rightly for int words."""

from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from gensim.models import KeyedVectors


class _KeysOnly(KeyedVectors):
    """Never takes an int word for a row number, as gensim's does, and sets attributes faster."""

    def has_index_for(self, key: Hashable) -> bool:
        return key in self.key_to_index

    def set_vecattr(self, key: Hashable, attr: str, val: Any) -> None:
        if len(self.expandos.get(attr, ())) != len(self.index_to_key):
            self.allocate_vecattrs([attr], [type(val)])
        self.expandos[attr][self.key_to_index[key]] = val


@contextmanager
def words_as_keys(model: Any) -> Iterator[None]:
    """For the while, `model.wv` is a view of the same attributes in which every word is a key."""
    vectors = model.wv
    model.wv = object.__new__(_KeysOnly)
    model.wv.__dict__ = vectors.__dict__
    try:
        yield
    finally:
        model.wv = vectors


@contextmanager
def switched_off(model: Any, options: Iterable[str]) -> Iterator[None]:
    """For the while, gensim's code skips the steps that these options ask for."""
    values = {name: getattr(model, name) for name in options}
    vars(model).update(dict.fromkeys(values, 0))
    try:
        yield
    finally:
        vars(model).update(values)


@contextmanager
def restored_on_error(model: Any) -> Iterator[None]:
    """gensim changes the words as it goes through them, and a user's `trim_rule` may raise at any."""
    vectors = model.wv
    words = {name: getattr(vectors, name).copy() for name in ("index_to_key", "key_to_index", "expandos")}
    before = (model, vars(model).copy()), (vectors, vars(vectors) | words)
    try:
        yield
    except BaseException:
        for owner, state in before:
            vars(owner).update(state)
        raise


def counts_of(vectors: KeyedVectors) -> np.ndarray:
    return vectors.expandos["count"][: len(vectors)] if len(vectors) else np.zeros(0, np.int64)
