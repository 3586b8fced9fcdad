"""The PyTorch building blocks of word2vec. `losses` defines the mathematics."""

from . import losses
from .embeddings import Embeddings
from .nce import nce_loss
from .samplers import LogUniformSampler, SampledValues, UnigramSampler
from .skip_gram import SkipGramNEG

__all__ = [
    "Embeddings",
    "LogUniformSampler",
    "SampledValues",
    "SkipGramNEG",
    "UnigramSampler",
    "losses",
    "nce_loss",
]
