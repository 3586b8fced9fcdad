"""The GPU engines under `Word2Vec`: do they learn, with many words in flight?"""

import gensim.models
import numpy as np
import pytest
import torch

from gensim_torch_sgns import Word2Vec
from gensim_torch_sgns.comparison.loss import sample_loss
from gensim_torch_sgns.engines.gpu import cutting, feeding, lanes, tiles
from gensim_torch_sgns.engines.gpu.tile_engine import TileEngine

from .backends import GPU, TORCH, TRITON, needs_gpu, on

TOPICS, TOPIC_WORDS = 5, 10


def sentences(number):
    """Each keeps to one topic of a few words, so every step hits every row, many times in each tile."""
    random = np.random.default_rng(0)
    zipf = 1 / np.arange(1, TOPIC_WORDS + 1)
    words = random.choice(TOPIC_WORDS, (number, 20), p=zipf / zipf.sum())
    return [[f"{row % TOPICS}:{word}" for word in sentence] for row, sentence in enumerate(words)]


def loss_over_gensims(engine, device, monkeypatch, **parameters):
    """With 48 lanes, where the corpus would get 4, so that each step hits each row about a thousand times."""
    monkeypatch.setattr(lanes, "MIN_STEPS", 1)
    monkeypatch.setattr(lanes, "MAX_LANES", 48)
    corpus, parameters = sentences(2000), parameters | {"vector_size": 16, "sample": 0}
    theirs = gensim.models.Word2Vec(corpus, workers=1, **parameters)
    ours = Word2Vec(corpus, engine=engine, device=device, epochs=15, **parameters)
    return sample_loss(ours, corpus[:300]) / sample_loss(theirs, corpus[:300])


@pytest.mark.parametrize(
    "parameters",
    [
        {"sg": 1},
        {"sg": 1, "alpha": 0.05, "negative": 20},
        {"sg": 0, "negative": 2},
        {"sg": 0, "hs": 1, "negative": 0, "window": 20},
        {"sg": 0, "cbow_mean": 0, "hs": 1, "negative": 0, "window": 20},
    ],
    ids=str,
)
@on([TORCH[0], *GPU])
def test_many_lanes_on_fifty_words_reach_gensims_loss(parameters, engine, device, monkeypatch):
    assert loss_over_gensims(engine, device, monkeypatch, **parameters) < 1.02


def test_without_damping_they_do_not(monkeypatch):
    def undamped(batch, task, weights, widths, slots):
        cutting.cut(batch, task, weights, widths, slots)
        rates = slots.view(np.float32)[:, :, tiles.RATE]
        rates[rates > 0] = batch.alpha

    monkeypatch.setattr(feeding, "cut", undamped)
    with pytest.raises(FloatingPointError, match="diverged"):
        loss_over_gensims("torch", "cpu", monkeypatch, sg=1)


@on(TRITON)
def test_the_kernel_trains_what_the_torch_engine_trains(engine, device):
    parameters = {"sg": 1, "vector_size": 16, "sample": 0, "min_count": 1, "epochs": 2, "compute_loss": True}
    parameters["alpha"] = 0.1  # for so few words to move the loss
    ours, plain = (
        Word2Vec(sentences(10), engine=name, device=device, **parameters) for name in (engine, "torch")
    )
    np.testing.assert_allclose(ours.wv.vectors, plain.wv.vectors, atol=2e-3 if device == "cuda" else 1e-5)
    assert ours.epoch_losses == pytest.approx(plain.epoch_losses, rel=1e-3)
    assert ours.epoch_losses[1] < ours.epoch_losses[0]


@needs_gpu
def test_one_worker_gives_the_same_vectors_twice_on_cuda(monkeypatch):
    monkeypatch.setattr(lanes, "MIN_STEPS", 1)
    one, other = (Word2Vec(sentences(2000), sg=1, workers=1, device="cuda") for _ in range(2))
    assert one.wv.vectors.tobytes() == other.wv.vectors.tobytes()
    assert not torch.are_deterministic_algorithms_enabled()


@on(GPU)
def test_memory_is_released_after_training_and_after_an_error(engine, device):
    corpus = np.arange(100_000).reshape(-1, 20).tolist()

    def failing():
        yield from corpus * 10
        raise ZeroDivisionError

    model = Word2Vec(corpus, sg=1, min_count=1, epochs=1, engine=engine, device=device)
    held = torch.cuda.memory_allocated()  # cuBLAS keeps a workspace for good
    model.train(corpus, total_examples=len(corpus), epochs=1)
    assert torch.cuda.memory_allocated() <= held
    with pytest.raises(ZeroDivisionError) as caught:
        model.train(failing(), total_examples=20 * len(corpus), epochs=1)
    # While the traceback is kept, so is the batch that its frames were working on.
    assert torch.cuda.memory_allocated() - held < model.wv.vectors.nbytes / 4, caught


@on(GPU)
def test_an_epoch_never_reads_from_the_device(engine, device, monkeypatch):
    model, train = Word2Vec(sentences(2000), sg=1, engine=engine, device=device), TileEngine.train

    def strictly(*arguments):
        torch.cuda.set_sync_debug_mode("error")
        try:
            yield from train(*arguments)
        finally:
            torch.cuda.set_sync_debug_mode("default")

    monkeypatch.setattr(TileEngine, "train", strictly)
    assert model.train(sentences(2000), total_examples=2000, epochs=2)[1] == 80_000
