"""A word's character n-grams, and their buckets: FastText's, for any Unicode word."""

from collections.abc import Iterable

import numpy as np

from ..jit import compiled

_FNV_BASIS, _FNV_PRIME = 2166136261, 16777619


def hash_ngrams(
    words: Iterable[object], min_n: int, max_n: int, buckets: int
) -> tuple[np.ndarray, np.ndarray]:
    """Offsets and buckets: word w's are `buckets[offsets[w]:offsets[w + 1]]`."""
    try:
        spelled = [("<%s>" % word).encode() for word in words]  # noqa: UP031 (as gensim spells a tuple)
    except TypeError:
        raise TypeError("a tuple has no n-grams, so FastText cannot take one as a word: join it") from None
    text, ends = np.frombuffer(b"".join(spelled), np.int8), np.cumsum([0, *map(len, spelled)])
    offsets, found = np.zeros(len(ends), np.int64), np.zeros(0, np.uint32)
    if buckets:
        _hash(text, ends, int(min_n), int(max_n), int(buckets), offsets, found)
        found = np.empty(offsets[-1], np.uint32)
        _hash(text, ends, int(min_n), int(max_n), int(buckets), offsets, found)
    return offsets, found


@compiled
def _hash(
    text: np.ndarray,
    ends: np.ndarray,
    min_n: int,
    max_n: int,
    buckets: int,
    offsets: np.ndarray,
    found: np.ndarray,
) -> None:
    """With no room in `found`, it only counts. Bytes are signed, as they are in FastText."""
    count = 0
    for word in range(len(ends) - 1):
        first, stop = ends[word], ends[word + 1]
        for start in range(first, stop):
            hashed, letters, at = np.int64(_FNV_BASIS), 0, start
            while at < stop and letters < max_n and text[start] & 0xC0 != 0x80:
                hashed = (hashed ^ np.int64(text[at])) * _FNV_PRIME & 0xFFFFFFFF
                at += 1
                if at == stop or text[at] & 0xC0 != 0x80:
                    letters += 1
                    if letters >= min_n and (letters > 1 or (start > first and at < stop)):  # no lone bracket
                        if len(found):
                            found[count] = hashed % buckets
                        count += 1
        offsets[word + 1] = count
