"""gensim's models, many times sooner. What we have not replaced is gensim's own, under the same name."""

import importlib
import importlib.util
import sys
from importlib.machinery import ModuleSpec
from typing import Any

__version__ = "0.2.0"

_HOMES = {
    "Doc2Vec": "doc2vec",
    "FastText": "fasttext",
    "Phrases": "phrases",
    "Texts": "texts",
    "Word2Vec": "word2vec",
    "compare": "comparison",
    "evaluate": "evaluation",
    "patch_gensim": "patching",
    "tune": "tuning",
}


def __getattr__(name: str) -> Any:
    """Import on first use: torch and gensim each take most of a second."""
    if name in _HOMES:
        return getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)
    if name == "__all__":
        theirs = (name for name in vars(importlib.import_module("gensim.models")) if name[0] != "_")
        return sorted({*_HOMES, "nn", *theirs})
    if name.isidentifier() and name[0] != "_":
        if importlib.util.find_spec(f".{name}", __name__):
            return importlib.import_module(f".{name}", __name__)
        if hasattr(models := importlib.import_module("gensim.models"), name):
            return getattr(models, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


class _GensimsModules:
    """Finds a submodule that we lack in `gensim.models`. It comes last, so ours are found first."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        package, _, module = name.rpartition(".")
        is_theirs = package == __name__ and importlib.util.find_spec(f"gensim.models.{module}")
        return ModuleSpec(name, self) if is_theirs else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: Any) -> None:
        sys.modules[module.__name__] = importlib.import_module(
            module.__name__.replace(__name__, "gensim.models")
        )


sys.meta_path.append(_GensimsModules())
