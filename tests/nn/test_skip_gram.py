"""`SkipGramNEG` trains like any module, and goes to and from gensim's models."""

import copy
import re
from pathlib import Path

import numpy as np
import pytest
import torch
from gensim.models import KeyedVectors, Word2Vec
from torch.testing import assert_close

from gensim_torch_sgns.nn import LogUniformSampler, SkipGramNEG, nce_loss

SENTENCES = [["red", "fox", "runs"], ["grey", "wolf", "sleeps"]] * 200
CENTRES, CONTEXTS = torch.tensor([0, 1, 1]), torch.tensor([2, 0, 5])
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


@pytest.fixture(params=["negative_sampling", "nce"])
def model(request):
    model = Word2Vec(SENTENCES, vector_size=8, sg=1, negative=3, sample=0, workers=1)
    if request.param == "nce":
        model.biases = np.linspace(-3, -1, 6, dtype=np.float32)
    return model


def weights(model):
    return [model.wv.vectors, model.syn1neg] + ([model.biases] if hasattr(model, "biases") else [])


def test_the_loss_is_that_of_the_models_weights(model):
    negatives, nce = [3, 4], hasattr(model, "biases")
    logits = model.wv.vectors[CONTEXTS] @ model.syn1neg.T + (model.biases - np.log(2 / 6) if nce else 0)
    expected = np.logaddexp(0, -logits[range(3), CENTRES]) + np.logaddexp(0, logits[:, negatives]).sum(1)
    loss = SkipGramNEG.from_word2vec(model)(CENTRES, CONTEXTS, torch.tensor(negatives))
    assert loss.tolist() == pytest.approx(expected, rel=1e-5)


def test_with_biases_it_agrees_with_nce_loss():
    net = SkipGramNEG(LogUniformSampler(6), 4, biases=torch.randn(6))
    torch.nn.init.normal_(net.outputs)
    labels = CENTRES[:, None]
    noise = net.sampler.sample(labels, 7)
    expected = nce_loss(net.outputs, net.biases, labels, net.embed(CONTEXTS), 7, 6, 1, noise, True)
    assert_close(net(CENTRES, CONTEXTS, noise.sampled), expected)


def test_each_pair_draws_its_own_negatives(model):
    net = SkipGramNEG.from_word2vec(model)
    negatives = net.sampler(3, model.negative, generator=torch.Generator().manual_seed(1))
    drawn = net(CENTRES, CONTEXTS, generator=torch.Generator().manual_seed(1))
    assert_close(drawn, net(CENTRES, CONTEXTS, negatives))


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
@pytest.mark.parametrize("optimiser", [torch.optim.Adam, torch.optim.SparseAdam])
def test_training_reaches_the_model_only_when_written_back(model, optimiser, device):
    before = copy.deepcopy(model)
    model.wv.fill_norms()
    net = SkipGramNEG.from_word2vec(model, sparse=optimiser is torch.optim.SparseAdam).to(device)
    optimiser = optimiser(net.parameters(), lr=0.1)

    def step():
        optimiser.zero_grad()
        loss = net(CENTRES.to(device), CONTEXTS.to(device), torch.tensor([3, 4], device=device)).mean()
        loss.backward()
        optimiser.step()
        return loss.item()

    history = [step() for _ in range(20)]
    assert history[-1] < history[0] / 2
    assert all(map(np.array_equal, weights(model), weights(before)))

    net.write_to(model)
    written = [parameter.detach().cpu().numpy().copy() for parameter in net.parameters()]
    step()
    for now, old, expected in zip(weights(model), weights(before), written, strict=True):
        assert np.array_equal(now, expected) and not np.array_equal(now, old)
    assert np.linalg.norm(model.wv.get_normed_vectors(), axis=1) == pytest.approx(1)
    assert model.train(SENTENCES, total_examples=400, epochs=1) == (1200, 1200)


@pytest.mark.parametrize("keys", ["abc", [7, 0, 1]])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16])
def test_keyed_vectors_are_a_float32_copy(keys, dtype):
    net = SkipGramNEG(LogUniformSampler(3), 4).to(dtype)
    vectors, expected = net.to_keyed_vectors(keys), net.inputs.detach().float().clone()
    net.inputs.data.zero_()
    assert_close(torch.tensor(np.stack([vectors[key] for key in keys])), expected)


def test_a_model_that_does_not_fit_is_left_as_it_was(model):
    before = copy.deepcopy(model)
    other_objective = None if hasattr(model, "biases") else torch.zeros(6)
    for net in (
        SkipGramNEG(LogUniformSampler(7), 8),
        SkipGramNEG(LogUniformSampler(6), 8, biases=other_objective),
    ):
        with pytest.raises(ValueError, match="do not fit"):
            net.write_to(model)
    assert all(map(np.array_equal, weights(model), weights(before)))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda _: SkipGramNEG.from_word2vec(Word2Vec()), "vocabulary"),
        (lambda _: SkipGramNEG.from_word2vec(Word2Vec(SENTENCES, hs=1, negative=0)), "negative"),
        (lambda net: SkipGramNEG(net.sampler, vector_size=0), "vector_size"),
        (lambda net: SkipGramNEG(net.sampler, negative=0), "negative"),
        (lambda net: SkipGramNEG(net.sampler, biases=torch.zeros(2)), "biases"),
        (lambda net: net(CENTRES[:, None], CONTEXTS), "centres"),
        (lambda net: net.to_keyed_vectors("ab"), "keys"),
        (lambda net: net.to_keyed_vectors("aab"), "keys"),
    ],
)
def test_bad_input_is_named(call, cause):
    with pytest.raises(ValueError, match=cause):
        call(SkipGramNEG(LogUniformSampler(3), 4))


def test_the_examples_in_the_docs_run_and_learn():
    page = (Path(__file__).parents[2] / "docs" / "pytorch.md").read_text(encoding="utf-8")
    names = {}
    for example in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(example, names)
    vectors = names["vectors"]
    assert type(vectors) is KeyedVectors
    assert [vectors.most_similar(word)[0][0] for word in ("fox", "train")] == ["wolf", "bus"]
    assert names["head"].weight.grad.any()
