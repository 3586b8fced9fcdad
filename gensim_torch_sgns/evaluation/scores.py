"""What every kind of score shares."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Score:
    points: float  # times 100; NaN if too few items are covered to tell
    covered: int  # items whose words are all in the vocabulary
    total: int


def unit_length(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-30)
