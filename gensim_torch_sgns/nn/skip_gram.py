"""Skip-gram with negative sampling as a trainable module, and its way to and from gensim."""

import math
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import torch
from torch import Generator, Tensor

from . import losses
from .embeddings import Embeddings
from .samplers import TableSampler, UnigramSampler


class SkipGramNEG(Embeddings):
    """One input and one output vector for each of the sampler's classes, started as gensim starts them.

    Given starting `biases`, best the log of each word's frequency, the loss is noise-contrastive estimation.
    """

    log_probabilities: Tensor | None

    def __init__(
        self,
        sampler: TableSampler,
        vector_size: int = 100,
        negative: int = 5,
        *,
        biases: Tensor | None = None,
        sparse: bool = False,
    ) -> None:
        for name, value in (("vector_size", vector_size), ("negative", negative)):
            if value < 1:
                raise ValueError(f"{name} must be at least 1, not {value}")
        if biases is not None and biases.shape != (sampler.num_classes,):
            raise ValueError(f"biases must have one number for each of the {sampler.num_classes} words")
        inputs = torch.empty(sampler.num_classes, vector_size, device=sampler.edges.device)
        inputs.uniform_(-1 / vector_size, 1 / vector_size)
        if biases is not None:
            biases = biases.detach().to(inputs, copy=True)
        super().__init__(inputs, torch.zeros_like(inputs), biases, sparse=sparse)
        self.sampler = sampler
        self.negative = negative
        log_probabilities = None if biases is None else sampler.probabilities().log()
        self.register_buffer("log_probabilities", log_probabilities, persistent=False)

    def forward(
        self,
        centres: Tensor,
        contexts: Tensor,
        negatives: Tensor | None = None,
        *,
        generator: Generator | None = None,
    ) -> Tensor:
        """The loss (n,) of each pair of word ids. `negatives`, (n, k) or a shared (k,), default to draws."""
        if centres.shape != contexts.shape:
            raise ValueError(
                f"centres {tuple(centres.shape)} and contexts {tuple(contexts.shape)} must match"
            )
        if negatives is None:
            negatives = self.sampler(*centres.shape, self.negative, generator=generator)
        log_noise = self.log_probabilities
        if log_noise is not None:
            log_noise = log_noise + math.log(negatives.shape[-1])
        hidden = losses.skip_gram(self, contexts)
        return losses.negative_sampling_loss(self, hidden, centres, negatives, log_noise=log_noise)

    @classmethod
    def from_word2vec(cls, model: Any, *, sparse: bool = False) -> "SkipGramNEG":
        """Copy the weights and the noise of a Word2Vec, ours or gensim's."""
        weights = _weights_of(model)
        module = cls(
            UnigramSampler(model.cum_table),
            model.wv.vector_size,
            model.negative,
            biases=torch.zeros(len(model.wv)) if "biases" in weights else None,
            sparse=sparse,
        )
        module.load_state_dict({name: torch.from_numpy(np.array(array)) for name, array in weights.items()})
        return module

    def write_to(self, model: Any) -> None:
        """Give `model`, which has the same words in the same order, a copy of these weights."""
        ours = {name: _to_numpy(parameter) for name, parameter in self.named_parameters(recurse=False)}
        ours_shapes, model_shapes = (
            {name: array.shape for name, array in weights.items()} for weights in (ours, _weights_of(model))
        )
        if ours_shapes != model_shapes:
            raise ValueError(f"the module's weights {ours_shapes} do not fit the model's {model_shapes}")
        model.wv.vectors, model.syn1neg = ours["inputs"], ours["outputs"]
        model.wv.norms = None
        if "biases" in ours:
            model.biases = ours["biases"]

    def to_keyed_vectors(self, keys: Iterable[Hashable]) -> Any:
        """The input vectors, copied to gensim's `KeyedVectors`. `keys` names the words, in their order."""
        from gensim.models import KeyedVectors  # here, as the engines need this package without gensim

        keys = list(keys)
        words, size = self.inputs.shape
        if not len(keys) == len(set(keys)) == words:
            raise ValueError(f"keys must name each of the {words} words once")
        vectors = KeyedVectors(size)
        vectors.add_vectors(keys, _to_numpy(self.inputs))
        return vectors


def _weights_of(model: Any) -> dict[str, np.ndarray]:
    if not model.negative or getattr(model, "syn1neg", None) is None:
        raise ValueError("the model needs a vocabulary, and negative sampling (negative > 0)")
    weights = {"inputs": model.wv.vectors, "outputs": model.syn1neg, "biases": getattr(model, "biases", None)}
    return {name: array for name, array in weights.items() if array is not None}


def _to_numpy(tensor: Tensor) -> np.ndarray:
    return tensor.detach().to("cpu", torch.float32, copy=True).numpy()
