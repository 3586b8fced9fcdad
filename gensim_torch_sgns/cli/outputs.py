"""What the command writes: checked before training, and all or nothing."""

import argparse
import itertools
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from gensim.models import KeyedVectors
from smart_open.compression import get_supported_extensions

from ..model.saving import persistence, staging
from ..texts import Texts
from ..texts.files import files_in
from ..word2vec import Word2Vec

FORMATS = ("model", "kv", "text", "binary")
FORMAT_OF_SUFFIX = {".kv": "kv", ".txt": "text", ".vec": "text", ".bin": "binary"}


def add_arguments(parser: argparse.ArgumentParser, explanation: str) -> None:
    parser.add_argument("-o", "--output", metavar="OUT", help=explanation)
    parser.add_argument(
        "--format",
        choices=FORMATS,
        help="a whole model, KeyedVectors, or word2vec's text or binary "
        "(default: kv for .kv, text for .txt and .vec, binary for .bin, else model)",
    )


def format_of(path: str) -> str:
    name = Path(path)
    if name.suffix in get_supported_extensions():
        name = name.with_suffix("")
    return FORMAT_OF_SUFFIX.get(name.suffix.lower(), "model")


def check_apart(output: str | None, role: str, other: str | None) -> None:
    """Refuse an output that would replace `other`, or become one of its files."""
    if output is None or other is None:
        return
    target, taken = _location(output), _location(other)
    files = files_in(taken) if os.path.isdir(taken) else [taken]
    if any(_same(target, file) for file in files):
        raise ValueError(f"{output} would overwrite {role}")
    if os.path.isdir(taken) and any(_same(str(folder), taken) for folder in Path(target).parents):
        raise ValueError(f"{output} is in the folder of {role}, and would be read as part of it")


def check_tokens(source: dict[str, Any], format: str) -> None:
    """Before training. Only a table's lists can have tokens with spaces."""
    if isinstance(texts := source.get("sentences"), Texts) and format in ("text", "binary"):
        words = texts.read()
        check_format(words if texts.tag is None else itertools.chain(*texts.tag_lists()), format)


def check_format(words: Iterable[Any], format: str) -> None:
    if format in ("text", "binary"):
        for word in words:
            if not isinstance(word, str) or " " in word or "\n" in word:
                raise ValueError(f"word2vec format cannot hold the token {word!r}: use --format kv or model")


def write(model: Word2Vec, path: str, format: str) -> None:
    if format == "model":
        model.save(path)
    elif format == "kv":
        persistence.save(vectors_of(model), path, portable=False)
    else:
        with staging.replacing(path) as temporary:
            vectors_of(model).save_word2vec_format(os.fspath(temporary), binary=format == "binary")


def vectors_of(model: Word2Vec) -> KeyedVectors:
    """What it was trained for: a `Doc2Vec`'s are its tags'."""
    return getattr(model, "dv", model.wv)


def show(text: object) -> None:
    """Print, even where the terminal's encoding lacks some character."""
    encoding = sys.stdout.encoding or "utf-8"
    print(str(text).encode(encoding, "backslashreplace").decode(encoding), flush=True)


def _location(name: str) -> str:
    file = staging.local_file(name)
    return os.path.realpath(file) if file else name


def _same(one: str, other: str) -> bool:
    return one == other or (os.path.exists(one) and os.path.exists(other) and os.path.samefile(one, other))
