"""The PyTorch building blocks of word2vec."""

from .embeddings import Embeddings

__all__ = ["Embeddings"]
