"""The distribution that negatives are drawn from."""

import numpy as np

from ..jit import compiled

DOMAIN = 2**31 - 1  # gensim's


def cumulative_table(weights: np.ndarray, domain: int = DOMAIN) -> np.ndarray:
    """gensim's `cum_table`: word i owns the integers from `table[i - 1]` up to `table[i]`."""
    cumulative = np.cumsum(weights)
    return np.round(cumulative / cumulative[-1:] * domain).astype(np.uint32)


def log_uniform_weights(counts: np.ndarray) -> np.ndarray:
    """Zipf's law over frequency rank, which need not be the order of the rows."""
    weights = np.empty(len(counts))
    weights[np.argsort(-counts, kind="stable")] = np.log1p(1 / np.arange(1, len(counts) + 1))
    return weights


def probabilities(table: np.ndarray) -> np.ndarray:
    return np.diff(table, prepend=np.uint32(0)) / table[-1]


def log_expected_draws(table: np.ndarray, negative: int) -> np.ndarray:
    """What NCE takes off each word's logit."""
    return np.log(negative * np.maximum(probabilities(table), 1e-10)).astype(np.float32)


def alias_table(table: np.ndarray) -> np.ndarray:
    """Walker's table: column i gives i if 32 random bits are below its low half, else its high half."""
    heights = probabilities(table) * len(table)
    aliases = np.empty(len(table), np.uint64)
    _level(heights, np.argsort(heights >= 1, kind="stable"), aliases)
    return aliases


@compiled
def _level(heights: np.ndarray, short_first: np.ndarray, aliases: np.ndarray) -> None:
    """Top up each short column from the first tall one, which is next in line once it is short."""
    tall = 0
    for place in range(len(heights)):
        column = short_first[place]
        while tall < len(heights) and (tall <= place or heights[short_first[tall]] < 1):
            tall += 1
        donor = short_first[tall] if tall < len(heights) and heights[column] < 1 else column
        aliases[column] = donor << 32 | int(min(heights[column] * 2.0**32, 2.0**32 - 1))
        heights[donor] -= 1 - heights[column]
