"""gensim's own logger, so that a program's logging settings keep working."""

from gensim.models.word2vec import logger

__all__ = ["logger"]
