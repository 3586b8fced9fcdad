"""Which of the array files beside a saved model are its own. A name alone does not tell."""

import json
import os
import pickle
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import smart_open
from gensim.utils import SaveLoad

from . import staging


class Claim:
    """The side files that a save to `target` may replace or remove.

    They are those that the old model refers to, unless a neighbour does too. A kill between two
    renames leaves files that no model refers to, so until the save is done they are listed on disk.
    """

    def __init__(self, target: Path) -> None:
        self._list = staging.note_on(target)
        named = {_in_real_folder(target), target.resolve()}
        self.files = {file for name in named for file in _referred_to_by(name)}
        with suppress(OSError, ValueError):
            listed = json.loads(self._list.read_text())
            self.files |= {Path(file) for file, stamp in listed if _stamp(Path(file)) == stamp}
        spellings = {spelling for file in self.files for spelling in (file, file.resolve())}
        for neighbour in {name for file in spellings for name in _possible_owners(file)}:
            if neighbour.resolve() not in named:
                theirs = _referred_to_by(neighbour)
                self.files = {file for file in self.files if not {file, file.resolve()} & theirs}

    def allows(self, file: Path) -> bool:
        return _in_real_folder(file) in self.files or not os.path.lexists(file)

    def announce(self, moves: Mapping[Path, Path]) -> None:
        """Before staged side files are renamed, which keeps their stamps."""
        stamps = [(str(file), _stamp(file)) for file in self.files]
        stamps += [(str(_in_real_folder(file)), _stamp(staged)) for staged, file in moves.items()]
        if stamps:
            with staging.replacing(self._list) as draft:
                draft.write_text(json.dumps(stamps))

    def settle(self, moves: Mapping[Path, Path]) -> None:
        """Once the new model is in place, remove the files that it has no use for."""
        used = {name for file in moves.values() for name in (_in_real_folder(file), file.resolve())}
        for file in (*self.files - used, self._list):
            with suppress(OSError):  # the model is saved, whatever stays
                file.unlink()


def _referred_to_by(saved: Path) -> set[Path]:
    neighbours = os.listdir(saved.parent) if saved.is_file() else []
    if not any(name.startswith(f"{saved.name}.") and name.endswith((".npy", ".npz")) for name in neighbours):
        return set()
    try:
        with smart_open.open(saved, "rb") as file:
            is_pickle = file.peek(1).startswith(pickle.PROTO)
            return set(_listed_in(_InertUnpickler(file).load(), saved, saved.name)) if is_pickle else set()
    except Exception:  # a damaged file can fail in any way, and refers to nothing
        return set()


def _listed_in(part: "_Inert", saved: Path, prefix: str) -> Iterator[Path]:
    """As `SaveLoad._load_specials` finds them."""
    is_compressed, side_name = SaveLoad._adapt_by_suffix(saved.name)
    for name in part.state.get("__numpys", ()):
        yield saved.with_name(side_name(prefix, name))
    for name in part.state.get("__scipys", ()):
        yield saved.with_name(side_name(prefix, name))
        pieces = ("sparse",) if is_compressed else ("data", "indptr", "indices")
        yield from (saved.with_name(side_name(prefix, name, piece)) for piece in pieces)
    for name in part.state.get("__recursive_saveloads", ()):
        yield from _listed_in(part.state[name], saved, f"{prefix}.{name}")


def _possible_owners(file: Path) -> list[Path]:
    """The array in "m.wv.vectors.npy" may be that of a model "m", or of vectors saved as "m.wv"."""
    return [file.parent / file.name[:at] for at, letter in enumerate(file.name) if letter == "." and at]


def _in_real_folder(file: Path) -> Path:
    return file.parent.resolve() / file.name


def _stamp(file: Path) -> list[int] | None:
    return [file.stat().st_size, file.stat().st_mtime_ns] if file.exists() else None


class _Inert:
    """Stands in for every class and function that a pickle names, so that reading it runs no code."""

    state: Any = None

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        pass

    def __setstate__(self, state: Any) -> None:
        self.state = state if isinstance(state, dict) else None

    def __call__(self, *arguments: Any) -> "_Inert":
        return self

    __setitem__ = append = add = __call__


class _InertUnpickler(pickle.Unpickler):
    def __init__(self, file: Any) -> None:
        super().__init__(file, encoding="latin1")

    def find_class(self, module: str, name: str) -> type:
        return _Inert
