"""Nearest neighbours, and how far two models agree on them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gensim.models import KeyedVectors

from ..evaluation.scores import unit_length

FREQUENT_WORDS = 30_000  # rarer words are barely trained, and their neighbours are noise
NEIGHBOURS = 10
PROBES = 500


def frequent_words(wv: KeyedVectors, limit: int = FREQUENT_WORDS) -> list[Any]:
    by_count = np.argsort(-wv.expandos["count"], kind="stable")
    return [wv.index_to_key[row] for row in by_count[:limit]]


def telling_words(wv: KeyedVectors, number: int) -> list[Any]:
    """Words frequent enough to be well trained, past the very frequent ones, which mean little."""
    words = frequent_words(wv, 2_000)
    return _spread(words[len(words) // 10 :], number)


def printable(token: object) -> str:
    """The token with its control and invisible characters written as escapes."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in str(token))


def agreement(one: KeyedVectors, other: KeyedVectors) -> float | None:
    """The percentage of a frequent word's nearest neighbours that both models find."""
    words = [word for word in frequent_words(one) if word in other.key_to_index]
    if len(words) <= NEIGHBOURS + 1:
        return None
    probes = _spread(range(len(words)), PROBES)
    found, found_too = (_nearest(wv, words, probes) for wv in (one, other))
    return 100 * float((found[:, :, None] == found_too[:, None, :]).any(axis=2).mean())


def unit_vectors(wv: KeyedVectors, words: Sequence[Any]) -> np.ndarray:
    return unit_length(wv.vectors[[wv.key_to_index[word] for word in words]])


def _nearest(wv: KeyedVectors, words: Sequence[Any], probes: list[int]) -> np.ndarray:
    unit = unit_vectors(wv, words)
    nearness = unit[probes] @ unit.T
    nearness[np.arange(len(probes)), probes] = -np.inf
    return np.argpartition(nearness, -NEIGHBOURS, axis=1)[:, -NEIGHBOURS:]


def _spread(items: Sequence[Any], number: int) -> list[Any]:
    return [items[i] for i in np.linspace(0, len(items) - 1, min(number, len(items)), dtype=int)]
