"""`patch_gensim`: code that imports gensim's classes gets ours.

Only reading a module's attribute changes. gensim's own code finds its classes among its globals, as in
`super(Word2Vec, self)`, and must go on finding its own.
"""

import copyreg
import functools
import pkgutil
import sys
import types
import warnings
from typing import Any, Self

from gensim.models import fasttext as gensim_fasttext

from .doc2vec import Doc2Vec
from .fasttext import FastText, load_facebook_model
from .model.saving.persistence import gensim_class
from .phrases import FrozenPhrases, Phrases
from .word2vec import Word2Vec

_CLASSES = {gensim_class(cls): cls for cls in (Word2Vec, FastText, Doc2Vec, Phrases, FrozenPhrases)}
_OURS = {**_CLASSES, gensim_fasttext.load_facebook_model: load_facebook_model}


def patch_gensim() -> "Patch":
    """From now on `gensim.models` and its submodules give our classes, until `undo()` or the `with` ends."""
    modules = [
        module
        for name, module in sys.modules.copy().items()
        if f"{name}.".startswith("gensim.models.") and type(module) is types.ModuleType
    ]
    if modules and (early := _early_importers()):
        message = f"{', '.join(early)} imported gensim's classes already, and will go on using them"
        warnings.warn(f"{message}: call patch_gensim() first", stacklevel=2)
    return Patch(modules)


class Patch:
    def __init__(self, modules: list[types.ModuleType]) -> None:
        """With no modules, an earlier patch is in force, and is not this one's to undo."""
        self._modules = modules
        for module in modules:
            module.__class__ = _PatchedModule
        for cls in _CLASSES if modules else ():
            copyreg.pickle(cls, lambda model: (_Maker(type(model)), (), model.__getstate__()))

    def undo(self) -> None:
        for cls in _CLASSES if self._modules else ():
            del copyreg.dispatch_table[cls]
        while self._modules:
            self._modules.pop().__class__ = types.ModuleType

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.undo()


class _PatchedModule(types.ModuleType):
    def __getattribute__(self, name: str) -> Any:
        value = super().__getattribute__(name)
        return _OURS.get(value, value) if isinstance(value, type | types.FunctionType) else value


class _Maker:
    """pickle refuses a class whose name gives another, so a file is told to look the name up itself."""

    def __init__(self, cls: type) -> None:
        self._cls = cls

    def __call__(self) -> object:
        return object.__new__(self._cls)

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial, (copyreg.__newobj__, _Name(f"{self._cls.__module__}:{self._cls.__name__}"))  # type: ignore[attr-defined]


class _Name(str):
    def __reduce__(self) -> tuple[Any, ...]:
        return pkgutil.resolve_name, (str(self),)


def _early_importers() -> list[str]:
    theirs = set(map(id, _OURS))
    return [
        name
        for name, module in sys.modules.copy().items()
        if name.partition(".")[0] not in ("gensim", __package__)
        and type(module) is types.ModuleType
        and not theirs.isdisjoint(map(id, vars(module).copy().values()))
    ]
