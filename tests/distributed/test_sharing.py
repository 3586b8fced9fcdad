"""Shares of a file, without any process group."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gensim_torch_sgns.corpus import Share, blocks, sharing

texts = st.text(st.sampled_from("ab\u00e9\u6f22 \t\n\r\u3000"), max_size=200)


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(texts, st.integers(1, 5), st.integers(1, 40), st.integers(4, 20), st.booleans())
def test_the_shares_hold_each_word_once_in_order(tmp_path_factory, text, ranks, block, near, bom):
    path = tmp_path_factory.getbasetemp() / "shared.txt"
    path.write_bytes(text.encode("utf-8-sig" if bom else "utf-8"))
    parts = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(blocks, "BLOCK_BYTES", block)
        patch.setattr(sharing, "_NEAR", near)
        for rank in range(ranks):
            share = Share(rank, ranks)
            own = [block for *_, block in share.of_files([str(path)], None)]
            for _ in own:
                share.note_words(0)
            parts += zip(share.first_appearances(), own, strict=True)
    assert [word for _, part in sorted(parts) for word in part.decode().split()] == text.split()
