"""Every engine's updates and loss, against one reference."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gensim_torch_sgns.engines.cpu import pacing
from gensim_torch_sgns.engines.gpu.cutting import measure
from gensim_torch_sgns.engines.gpu.lanes import MIN_STEPS, TILE

from . import reference
from .backends import ALL, TORCH, TRITON, on, train
from .cases import Case

THREE_LANES = 3 * MIN_STEPS * TILE
CBOW = Case(skip_gram=False)
CASES = [
    Case(),
    CBOW,
    replace(CBOW, cbow_mean=False, size=33, locks="mixed", logit_spread=0.3),
    Case(size=1, window=1, negative=1, sentence_length=2),
    Case(size=7, window=50, negative=25, sentence_length=200, words=100, locks="mixed"),
    replace(CBOW, size=130, window=50, negative=40, sentence_length=200, words=100, locks="half"),
    Case(size=300, window=2, negative=3, words=40, compute_loss=False),
    replace(CBOW, size=300, window=2, negative=3, words=40),
    Case(size=33, negative=0, hs=True, words=40, vocabulary=300),
    replace(CBOW, size=7, negative=0, hs=True, cbow_mean=False),
    Case(size=7, hs=True, nce=True, locks="mixed", words=40),
    replace(CBOW, size=130, hs=True, nce=True, words=40),
    Case(size=33, nce=True, vocabulary=2),
    Case(size=33, alpha=0.1, repeats=1, logit_spread=0.3),
    replace(CBOW, size=33, alpha=0.1, repeats=1, logit_spread=0.3),
    # One tile, so that its logits are exact even on tensor cores, and no rounding decides the cutoff.
    Case(logit_spread=5, words=TILE, hs=True),
    replace(CBOW, logit_spread=3, words=TILE, cbow_mean=False, size=33, locks="mixed"),
]
DOCUMENTS = [
    replace(CBOW, size=33, tags=3, locks="mixed"),
    replace(CBOW, size=33, tags=30, cbow_mean=False, hs=True, sentence_length=4, logit_spread=0.1),
    Case(size=33, window=0, tags=1, locks="mixed"),
    Case(size=33, window=0, tags=3, negative=0, hs=True),
    Case(size=33, tags=2),
]


def steps_of(engine, device, case, batch):
    if engine == "numba":
        return reference.cpu_steps(case.task(), batch, case.size)
    lanes = measure(batch, case.task(), case.size).lanes
    return reference.tile_steps(case.task(), batch, lanes, in_turn=(engine, device) == ("triton", "cpu"))


def assert_follows_reference(case, engine, device):
    weights, loss, batch, layout = train(case, engine, device)
    before = case.weights()
    tables, right_loss = reference.Replay(case.task(), before, batch, layout).run(
        steps_of(engine, device, case, batch)
    )
    tolerance = 1e-2 if (engine, device) == ("triton", "cuda") else 1e-4  # tensor cores keep 10 bits
    for name, table in tables.items():
        largest_change = np.abs(table - getattr(before, name)).max()
        np.testing.assert_allclose(
            getattr(weights, name), table, rtol=1e-6, atol=tolerance * largest_change, err_msg=name
        )
    assert loss == pytest.approx(right_loss * case.compute_loss, rel=tolerance)


@pytest.mark.parametrize("case", CASES, ids=str)
@on(ALL)
def test_updates_and_loss(case, engine, device):
    assert_follows_reference(case, engine, device)


@pytest.mark.parametrize("case", DOCUMENTS, ids=str)
@on(ALL)
def test_tags_join_the_inputs(case, engine, device):
    assert_follows_reference(case, engine, device)


@pytest.mark.parametrize("more", [{}, {"hs": True, "nce": True, "locks": "mixed"}], ids=str)
@on([ALL[0], *TORCH])
def test_inputs_side_by_side(more, engine, device):
    assert_follows_reference(
        replace(CBOW, size=7, window=0, tags=5, concatenates=True, **more), engine, device
    )


@pytest.mark.parametrize("case", CASES, ids=str)
def test_code_for_one_size_gives_the_bits_of_code_for_any(case, monkeypatch):
    results = []
    for worth in 0, float("inf"):
        monkeypatch.setattr(pacing, "_COMPILE_WORTH", worth)
        weights, loss, *_ = train(case, "numba", "cpu")
        results.append([loss, *(array.tobytes() for array in weights if array is not None)])
    assert results[0] == results[1]


@pytest.mark.parametrize("case", [Case(), replace(CBOW, size=130, hs=True, nce=True)], ids=str)
@on(TORCH + TRITON)
def test_several_lanes(case, engine, device):
    racing = (engine, device) == ("triton", "cuda")  # then only a small rate makes the order immaterial
    case = replace(case, epoch_words=THREE_LANES, words=4 * TILE + 7, alpha=1e-5 if racing else 0.05)
    assert_follows_reference(case, engine, device)


@pytest.mark.parametrize("lookahead", [0.5, 1])
@pytest.mark.parametrize("case", [Case(), Case(size=7, hs=True, nce=True, locks="mixed")], ids=str)
def test_contexts_see_each_others_changes(case, lookahead):
    assert_follows_reference(replace(case, lookahead=lookahead), "numba", "cpu")


@on(TORCH + TRITON)
def test_the_longest_vectors_of_the_kernel(engine, device):
    assert_follows_reference(Case(size=1024, words=TILE), engine, device)


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(
    st.builds(
        Case,
        skip_gram=st.booleans(),
        size=st.integers(1, 20),
        window=st.sampled_from([1, 2, 16, 17, 70, 10**6]),
        negative=st.integers(0, 70),
        hs=st.just(True),
        cbow_mean=st.booleans(),
        vocabulary=st.integers(2, 500),
        words=st.integers(1, 5 * TILE),
        sentence_length=st.sampled_from([1, 3, 50]),
        epoch_words=st.sampled_from([1, THREE_LANES]),
        logit_spread=st.just(0.1),
        alpha=st.sampled_from([0.002, 0.05]),
    )
)
def test_batches_of_any_shape_are_cut_rightly(case):
    assert_follows_reference(case, "torch", "cpu")


@pytest.mark.parametrize("skip_gram", [True, False])
@on(ALL)
def test_locked_rows_keep_every_bit(skip_gram, engine, device):
    case = Case(skip_gram, size=33, locks="mixed", words=TILE)
    weights = case.weights()
    weights.inputs[:, 0] = -0.0
    before = weights.inputs.copy()
    train(case, engine, device, weights)
    locked = weights.locks == 0
    assert weights.inputs[locked].tobytes() == before[locked].tobytes()
    assert (weights.inputs[~locked] != before[~locked]).any()


@on(TORCH + TRITON)
def test_rows_past_two_billion_floats(engine, device):
    case = Case(size=1024, words=TILE)
    near, *_ = train(case, engine, device)
    shift = 2**31 // case.size
    far = case.weights()
    for name in "inputs", "outputs":
        table = np.zeros((shift + case.vocabulary, case.size), np.float32)  # untouched pages take no memory
        table[shift:] = getattr(far, name)
        far = far._replace(**{name: table})
    train(
        case, engine, device, far, lambda b: b._replace(words=b.words + shift, negatives=b.negatives + shift)
    )
    np.testing.assert_allclose(far.inputs[shift:], near.inputs, atol=1e-6)
    np.testing.assert_allclose(far.outputs[shift:], near.outputs, atol=1e-6)
