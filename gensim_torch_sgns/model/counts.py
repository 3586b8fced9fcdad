"""The words' counts, which gensim keeps as an attribute of each."""

import numpy as np
from gensim.models import KeyedVectors


def counts_of(vectors: KeyedVectors) -> np.ndarray:
    return vectors.expandos["count"][: len(vectors)] if len(vectors) else np.zeros(0, np.int64)
