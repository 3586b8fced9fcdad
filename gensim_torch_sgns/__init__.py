"""gensim's Word2Vec, many times sooner."""

import importlib
from typing import Any

__version__ = "0.2.0"
__all__ = ["Phrases", "Word2Vec", "callbacks", "compare", "nn"]

_HOMES = {"Phrases": "phrases", "Word2Vec": "word2vec", "compare": "comparison"}


def __getattr__(name: str) -> Any:
    """Import on first use: torch and gensim each take most of a second."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = importlib.import_module(f".{_HOMES.get(name, name)}", __name__)
    return getattr(module, name) if name in _HOMES else module
