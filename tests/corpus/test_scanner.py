"""The byte scanner against `str.split`."""

import re
import sys
from unittest import mock

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from gensim_torch_sgns.corpus import blocks, scanner
from gensim_torch_sgns.corpus.files import TextFiles
from gensim_torch_sgns.corpus.tokens import Numbering

SPACES = [character for character in map(chr, range(sys.maxunicode + 1)) if character.isspace()]
NEAR_SPACES = "\x08\x1b\x84\xa1\xc5\xe0\u1681\u180e\u200b\u2027\u2060\u3001"  # they share bytes with spaces
TEXTS = st.lists(
    st.one_of(
        st.sampled_from([*SPACES, *NEAR_SPACES]),
        st.sampled_from([" ", "\n", "\r\n", "\r"]),
        st.text("ab", max_size=20),
        st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff"), max_size=5),
    ),
    max_size=40,
).map("".join)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("scanner") / "text"


def scanned(source, threads=1):
    """The sentences, and the distinct words in the order of their numbers."""
    numbering = Numbering()
    chunks = list(source.encode(numbering.lookup, threads))
    words, sentences = list(numbering), []
    for token in np.concatenate([chunk.tokens for chunk in chunks]).tolist():
        if token & 1:
            sentences.append([])
        sentences[-1].append(words[token >> 1])
    assert sum(chunk.sentences for chunk in chunks) == len(sentences)
    return sentences, words


@settings(max_examples=500, derandomize=True, deadline=None, database=None)
@given(
    text=TEXTS,
    block=st.integers(1, 40),
    threads=st.sampled_from([1, 3]),
    longest=st.sampled_from([1, 3, 10_000]),
    limit=st.none() | st.integers(0, 5),
    by_lines=st.booleans(),
)
@example("a\r\nbbbbbbbb\r\nc\r\nd", 1, 1, 3, 3, True)
def test_any_text_cut_anywhere(path, text, block, threads, longest, limit, by_lines):
    path.write_bytes(text.encode())
    limit = limit if by_lines else None
    lines = [line.split() for line in (re.split("\r\n|\r|\n", text)[:limit] if by_lines else [text])]
    expected = [line[at : at + longest] for line in lines for at in range(0, len(line), longest)]
    source = TextFiles([str(path)], longest, limit, by_lines)
    with mock.patch.object(blocks, "BLOCK_BYTES", block):
        sentences, words = scanned(source, threads)
        assert sentences == expected == list(source.sentences())
    assert words == list(dict.fromkeys(word for line in lines for word in line))


def test_every_character(path):
    text = "".join(f"a{chr(code)}b " for code in range(0x10000) if not 0xD800 <= code < 0xE000)
    path.write_bytes(text.encode())
    sentences, _ = scanned(TextFiles([str(path)], sys.maxsize, by_lines=False))
    assert sentences == [text.split()]


@pytest.mark.parametrize("threads", [1, 4])
def test_lexicons_that_grow_and_are_replaced(path, monkeypatch, threads):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 5000)
    monkeypatch.setattr(scanner, "_LARGEST_LEXICON", 3000)
    words = ["x" * (n % 30) + str(n) for n in np.random.default_rng(0).integers(20_000, size=60_000).tolist()]
    path.write_text(" ".join(words))
    assert scanned(TextFiles([str(path)], len(words)), threads) == ([words], list(dict.fromkeys(words)))


def test_words_with_one_hash_stay_apart():
    words = [b"abcdefghijklmno" + bytes([last]) for last in (0x21, 0xA1)]  # the key's top bit is a flag
    lexicon = scanner.Lexicon()
    assert (lexicon.scan(b" ".join(words * 2)).tokens >> 1).tolist() == [0, 1, 0, 1]
    assert len(np.unique(lexicon._table[:, 0])) == 2  # that key, and the empty slots'
