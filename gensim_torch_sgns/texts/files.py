"""Finding a corpus's files, and opening them."""

import errno
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from lzma import LZMAError
from pathlib import PurePosixPath
from typing import IO, Any
from urllib.parse import urlsplit

import smart_open
from smart_open.compression import get_supported_extensions


def files_in(path: str) -> list[str]:
    """In name order, less those that are hidden, or that Spark or a Mac's archive has added."""
    if "://" not in path and not os.path.exists(path):
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)
    if not os.path.isdir(path):
        return [path]
    names = sorted(name for name in os.listdir(path) if name[0] != "." and name not in _NOT_DATA)
    return [file for name in names for file in files_in(os.path.join(path, name))]


_NOT_DATA = ("_SUCCESS", "_metadata", "_common_metadata", "__MACOSX", "Thumbs.db", "desktop.ini")


def suffixes_of(file: str) -> tuple[str, str | None]:
    """Of its format and of its compression, in lower case."""
    name = PurePosixPath((urlsplit(file).path if file.startswith(("http://", "https://")) else file).lower())
    if name.suffix in get_supported_extensions():
        return name.with_suffix("").suffix, name.suffix
    return name.suffix, None


def stamp(file: str) -> tuple[int, int] | None:
    return (os.stat(file).st_size, os.stat(file).st_mtime_ns) if os.path.isfile(file) else None


@contextmanager
def opened(file: str, mode: str, **options: Any) -> Iterator[IO[Any]]:
    with smart_open.open(file, mode, compression=suffixes_of(file)[1] or "disable", **options) as stream:
        try:
            yield stream
        except UnicodeDecodeError as error:
            excerpt = error.object[max(error.start - 20, 0) : error.end + 20]
            raise UnicodeError(f"{file} must be saved as UTF-8 text, but it holds {excerpt!r}") from None
        except (OSError, EOFError, LZMAError, zlib.error) as error:  # decompressors do not name the file
            raise OSError(f"cannot read {file}: {error}") from error


def lines_of(file: str) -> Iterator[str]:
    """With their ends. Joining files leaves their BOMs at the starts of lines."""
    with opened(file, "r", encoding="utf-8", newline="") as lines:
        for line in lines:
            if "\0" in line[:4]:  # UTF-16 with no BOM can be valid UTF-8
                raise UnicodeError(f"{file} must be saved as UTF-8 text, but it holds {line[:20]!r}")
            yield line.removeprefix("\ufeff")
