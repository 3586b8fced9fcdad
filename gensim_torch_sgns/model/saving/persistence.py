"""Saving and loading in gensim's own format, without putting the old file or the live model at risk."""

import logging
import os
import pickle
import sys
import warnings
from collections.abc import Collection
from pathlib import Path
from typing import IO, Any

import numpy as np
from gensim import utils
from gensim.utils import SaveLoad

from . import staging
from .side_files import Claim

logger = logging.getLogger(__name__)

MACHINE_ATTRIBUTES = ("device", "engine", "progress", "distributed")
# gensim's notes on the files of the last save or load. Saved again, they would name files that aren't there.
_FILE_NOTES = ("__numpys", "__scipys", "__ignoreds", "__recursive_saveloads")


def recast[Model](model: SaveLoad, cls: type[Model]) -> Model:
    """A shallow copy of `model` as a `cls`, whose `__init__` is not called. The arrays are shared."""
    return _copy(model, cls, {})


def gensim_class(cls: type) -> Any:
    """The nearest of gensim's own classes that `cls` is, if any."""
    saveable = (base for base in cls.__mro__ if issubclass(base, SaveLoad))
    return next((base for base in saveable if base.__module__.startswith("gensim.")), None)


def as_gensim(model: SaveLoad) -> Any:
    """A shallow copy of `model` that is pickled and saved with no trace of this package."""
    return _for_another_machine(model, gensim_class(type(model)))


def save(
    model: SaveLoad,
    fname_or_handle: staging.PathOrUrl | IO[bytes],
    separately: list[str] | None = None,
    sep_limit: int = 10 * 1024**2,
    ignore: Collection[str] = frozenset(),
    pickle_protocol: int = utils.PICKLE_PROTOCOL,
    *,
    portable: bool = True,
) -> None:
    """gensim's `save`, all or nothing. A `portable` model is saved as gensim's class, not its own."""
    model.add_lifecycle_event(
        "saving",
        fname_or_handle=str(fname_or_handle),
        separately=str(separately),
        sep_limit=sep_limit,
        ignore=ignore,
    )
    cls = gensim_class(type(model)) if portable else type(model)
    # gensim takes the arrays off the object that it saves, and does not always put them back.
    copy = _for_another_machine(model, cls)
    if not isinstance(fname_or_handle, str | os.PathLike):
        pickle.dump(copy, fname_or_handle, protocol=pickle_protocol)
        logger.info("saved %s object", cls.__name__)
        return

    target = staging.local_file(fname_or_handle)
    if target is None:
        with staging.replacing(fname_or_handle) as staged:
            _write_whole(copy, staged, ignore, pickle_protocol)  # gensim reads side files from disks only
    else:
        with staging.folder_for(fname_or_handle) as folder:
            if target.is_symlink():  # side files would be found under only one of the model's two names
                _write_whole(copy, folder / target.name, ignore, pickle_protocol)
            else:
                _write(copy, folder / target.name, separately, sep_limit, ignore, pickle_protocol)
            with staging.turn_at(target):
                _commit(copy, folder, target, ignore)
    logger.info("saved %s", fname_or_handle)


def load(cls: type, fname: staging.PathOrUrl, mmap: str | None = None, *, rethrow: bool = False) -> Any:
    """gensim's `load`. A model of exactly gensim's class becomes a `cls`; others keep theirs."""
    name = os.fspath(fname)
    logger.info("loading %s object from %s", cls.__name__, name)
    source = os.fspath(staging.local_file(name) or name)
    while True:
        # A save replaces the pickle before any side file, so an unchanged one means that they match.
        version = _version_of(source)
        try:
            model = _read(cls, source, mmap, rethrow)
        except Exception:
            if _version_of(source) == version:
                raise
        else:
            if _version_of(source) == version:
                model.add_lifecycle_event("loaded", fname=name)
                return model


def _read(cls: type, source: str, mmap: str | None, rethrow: bool) -> Any:
    try:
        model = utils.unpickle(source)
        if not isinstance(model, gensim_class(cls)):
            rethrow = True
            raise AttributeError(f"Model of type {type(model)} can't be loaded by {cls}")
        if type(model) is gensim_class(cls):
            # Before the next step, so that it builds the noise table with our `make_cum_table`.
            model.__class__ = cls
        model._load_specials(source, mmap, *SaveLoad._adapt_by_suffix(source))
    except AttributeError:
        if not rethrow:
            logger.error("Model load error. If an older gensim saved it, load and save it in gensim 3.8.3.")
        raise
    return model


def _copy[Model](model: SaveLoad, cls: type[Model], owners: dict[int, Any]) -> Model:
    """Copy `model` and its parts that gensim saves recursively. A part may refer back to its `owners`."""
    copy = object.__new__(cls)
    owners = {**owners, id(model): copy}
    for name, value in vars(model).items():
        if isinstance(value, SaveLoad):
            value = owners[id(value)] if id(value) in owners else _copy(value, type(value), owners)
        elif name == "lifecycle_events" and value is not None:
            value = list(value)
        if name not in _FILE_NOTES:
            vars(copy)[name] = value
    return copy


def _for_another_machine[Model](model: SaveLoad, cls: type[Model]) -> Model:
    copy = recast(model, cls)
    for name in MACHINE_ATTRIBUTES:
        vars(copy).pop(name, None)
    return copy


def _write(
    model: SaveLoad,
    path: Path,
    separately: list[str] | None,
    sep_limit: int,
    ignore: Collection[str],
    protocol: int,
) -> None:
    """Write the pickle at `path` and the large arrays beside it."""
    cut_short = "An array of the model was only partly written. Is the disk full?"
    try:
        model._smart_save(str(path), separately, sep_limit, ignore, pickle_protocol=protocol)
    except OSError as error:
        if error.errno is None:  # NumPy gives byte counts in place of the cause
            raise OSError(cut_short) from error
        raise
    # NumPy says nothing when it is an array's last few kilobytes that don't fit.
    for side_file in set(path.parent.glob("*.npy")) - {path}:
        with side_file.open("rb") as file:
            if file.read(1) == pickle.PROTO:  # a sparse matrix's shell
                continue
        try:
            np.load(side_file, mmap_mode="r")
        except (ValueError, EOFError) as error:
            raise OSError(cut_short) from error


def _write_whole(model: SaveLoad, path: Path, ignore: Collection[str], protocol: int) -> None:
    model._smart_save(str(path), None, sys.maxsize, ignore, pickle_protocol=protocol)


def _commit(model: SaveLoad, folder: Path, target: Path, ignore: Collection[str]) -> None:
    """Move the files in `folder` beside `target`, so that it loads as one model after every rename."""
    main, whole, claim = folder / target.name, folder / f"whole.{target.name}", Claim(target)
    sides = {side: target.with_name(side.name) for side in sorted(folder.iterdir()) if side != main}
    moves = [*sides.items(), (main, target)]
    if any(map(os.path.lexists, sides.values())):
        # While the old side files are replaced, the new model stands in as one self-contained pickle.
        _write_whole(model, whole, ignore, protocol=5)  # the first to write arrays without copying them
        moves.insert(0, (whole, target))
    if taken := [file for file in sides.values() if not claim.allows(file)]:
        sides, moves = {}, moves[:1]

    for staged, destination in moves:
        staging.seal(staged, like=destination if destination.exists() else target)
    claim.announce(sides)
    for staged, destination in moves:
        staging.put(staged, destination)
    claim.settle(sides)
    if taken:
        message = f"{taken[0]} is not this model's to replace, so {target} was saved as one file"
        warnings.warn(f"{message}, which `mmap` cannot map", stacklevel=4)


def _version_of(path: str) -> tuple[int, int] | None:
    return (os.stat(path).st_ino, os.stat(path).st_mtime_ns) if os.path.isfile(path) else None
