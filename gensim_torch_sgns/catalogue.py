"""The models, by the names that commands, `compare` and `tune` take."""

from .doc2vec import Doc2Vec
from .fasttext import FastText
from .word2vec import Word2Vec

MODELS: dict[str, type[Word2Vec]] = {"word2vec": Word2Vec, "fasttext": FastText, "doc2vec": Doc2Vec}


def model_named(name: str) -> type[Word2Vec]:
    if name not in MODELS:
        raise ValueError(f"model must be one of {', '.join(map(repr, MODELS))}, not {name!r}")
    return MODELS[name]
