"""A text file as blocks of bytes that end between words."""

import codecs
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from lzma import LZMAError
from typing import BinaryIO

import smart_open

from .scanner import SPACES

BLOCK_BYTES = 1 << 20  # a millisecond or more of scanning, which repays handing it to a thread
MAX_WORD_BYTES = 4_000_000  # checked once a block, so a word that is a little longer may pass
# A cut goes before the separator, and CR is tried before LF, so that CRLF stays in one piece.
_SEPARATORS = [b" ", b"\r", *SPACES]


def read_blocks(path: str, limit: int | None = None) -> Iterator[bytes]:
    """The file's first `limit` lines, or all."""
    with _opened(path) as file:
        yield from blocks_of(file, path, limit)


def blocks_of(file: BinaryIO, path: str, limit: int | None = None) -> Iterator[bytes]:
    for block in _cut(file, path):
        if b"\xef" in block:  # joining files leaves their BOMs at the starts of lines
            block = block.replace(b"\n" + codecs.BOM_UTF8, b"\n").replace(b"\r" + codecs.BOM_UTF8, b"\r")
        if limit is not None:
            lines = block.splitlines(keepends=True)[:limit]
            block = b"".join(lines)
            limit -= sum(line.endswith((b"\n", b"\r")) for line in lines)
        yield block
        if limit == 0:
            return


def decode(text: bytes, path: str) -> str:
    try:
        return text.decode()
    except UnicodeDecodeError as error:
        raise _not_utf8(path, text[max(error.start - 20, 0) : error.end + 20]) from None


@contextmanager
def _opened(path: str) -> Iterator[BinaryIO]:
    with smart_open.open(path, "rb") as file:
        try:
            yield file
        except (OSError, EOFError, LZMAError, zlib.error) as error:  # decompressors do not name the file
            raise OSError(f"cannot read {path}: {error}") from error


def _cut(file: BinaryIO, path: str) -> Iterator[bytes]:
    pending = file.read(len(codecs.BOM_UTF8)).removeprefix(codecs.BOM_UTF8) + file.read(BLOCK_BYTES)
    if pending[:256].count(0) > max(len(pending[:256]) // 4, 2):  # UTF-16 with no BOM can be valid UTF-8
        raise _not_utf8(path, pending[:20])
    while more := file.read(BLOCK_BYTES):
        earliest = 2 if pending.startswith(b"\r\n") else 1
        cut = next((at for space in _SEPARATORS if (at := pending.rfind(space, earliest)) > 0), 0)
        if not cut and len(pending) > MAX_WORD_BYTES + 8:  # a separator may be at each end
            raise word_too_long(path)
        yield pending[:cut]
        pending = pending[cut:] + more
    yield pending


def _not_utf8(path: str, excerpt: bytes) -> UnicodeError:
    return UnicodeError(
        f"{path} must be UTF-8 text (plain, or compressed and named .gz, .bz2 or .xz), "
        f"but it holds {excerpt!r}"
    )


def word_too_long(path: str) -> ValueError:
    return ValueError(
        f"{path} has a word of over {MAX_WORD_BYTES:,} bytes: words must be separated by spaces"
    )
