"""What the command writes: checked before training, and all or nothing."""

import os
import sys
from pathlib import Path

from gensim.models import KeyedVectors
from smart_open.compression import get_supported_extensions

from ..model.saving import persistence, staging
from ..word2vec import Word2Vec

FORMATS = ("model", "kv", "text", "binary")
FORMAT_OF_SUFFIX = {".kv": "kv", ".txt": "text", ".vec": "text", ".bin": "binary"}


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
    files = [os.path.join(taken, name) for name in os.listdir(taken)] if os.path.isdir(taken) else [taken]
    if any(_same(target, file) for file in files):
        raise ValueError(f"{output} would overwrite {role}")
    if os.path.isdir(taken) and _same(os.path.dirname(target), taken):
        raise ValueError(f"{output} is in the folder of {role}, and would be read as part of it")


def check_format(wv: KeyedVectors, format: str) -> None:
    if format in ("text", "binary"):
        for word in wv.index_to_key:
            if not isinstance(word, str) or " " in word or "\n" in word:
                raise ValueError(f"word2vec format cannot hold the token {word!r}: use --format kv or model")


def write(model: Word2Vec, path: str, format: str) -> None:
    if format == "model":
        model.save(path)
    elif format == "kv":
        persistence.save(model.wv, path, portable=False)
    else:
        with staging.replacing(path) as temporary:
            model.wv.save_word2vec_format(os.fspath(temporary), binary=format == "binary")


def show(text: object) -> None:
    """Print, even where the terminal's encoding lacks some character."""
    encoding = sys.stdout.encoding or "utf-8"
    print(str(text).encode(encoding, "backslashreplace").decode(encoding), flush=True)


def _location(name: str) -> str:
    file = staging.local_file(name)
    return os.path.realpath(file) if file else name


def _same(one: str, other: str) -> bool:
    return one == other or (os.path.exists(one) and os.path.exists(other) and os.path.samefile(one, other))
