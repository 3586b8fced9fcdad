"""The class, beside gensim's."""

import copy
import inspect
import pickle

import numpy as np
import pytest
from gensim.models import doc2vec as gensim
from gensim.models.callbacks import CallbackAny2Vec

from gensim_torch_sgns import Doc2Vec, patch_gensim

from ..topics import purity, train
from .samples import (
    DOCUMENTS,
    MODES,
    TEXTS,
    assert_same_model,
    sorted_rightly,
    tagged,
    texts,
    trained,
    untrained,
)

UNSEEN = texts(count=40, seed=1)


def test_the_parameters_are_gensims():
    theirs = list(inspect.signature(gensim.Doc2Vec).parameters.values())[:-1]  # the last is **kwargs
    ours = list(inspect.signature(Doc2Vec).parameters.values())[: len(theirs)]
    assert [(p.name, p.default) for p in ours] == [(p.name, p.default) for p in theirs]


@pytest.mark.parametrize("mode", [{"hs": 1}, {"dm": 0}, {"dm_concat": 1, "dm_tag_count": 2}], ids=str)
def test_the_untrained_model_is_gensims(mode):
    documents = tagged(tags=lambda number: [f"topic {number % 4}", number])
    ours, theirs = untrained(documents, **mode), untrained(documents, gensim.Doc2Vec, **mode)
    assert_same_model(ours, theirs)
    assert ours.estimate_memory() == theirs.estimate_memory() and str(ours) == str(theirs)
    assert type(ours.dv) is type(theirs.dv) and ours.dv.key_to_index == theirs.dv.key_to_index


@pytest.mark.parametrize("how", [{}, {"hs": 1, "negative": 0}, {"engine": "torch", "device": "cpu"}], ids=str)
@pytest.mark.parametrize("mode", MODES, ids=str)
def test_documents_of_a_topic_lie_together(mode, how):
    model = trained(**mode, **how, compute_loss=True)
    assert sorted_rightly(model.dv.vectors, model.dv.vectors) > 0.95
    assert sorted_rightly(model.infer_vectors(UNSEEN), model.dv.vectors) > 0.9
    assert model.epoch_losses[0] > model.epoch_losses[-1] > 0


def test_pv_dbow_trains_words_only_when_asked():
    np.testing.assert_array_equal(trained(dm=0).wv.vectors, untrained(dm=0).wv.vectors)
    assert purity(trained(dm=0, dbow_words=1).wv) == 1


def test_dm_mean_0_is_a_sum():
    assert_same_model(trained(dm_mean=0), trained(cbow_mean=0))
    assert (trained(dm_mean=0).dv.vectors != trained(dm_mean=1).dv.vectors).any()


@pytest.mark.parametrize("dm", [0, 1])
def test_a_shared_tag_lies_among_its_documents(dm):
    model = trained(tagged(tags=lambda number: [number, "abcd"[number % 4]]), dm=dm)
    assert sorted_rightly(model.dv[list("abcd")], model.dv.vectors[:200]) == 1
    assert model.dv.get_vecattr("a", "doc_count") == 50 and model.dv.get_vecattr("a", "word_count") == 4000


@pytest.mark.parametrize("mode", MODES, ids=str)
def test_locked_rows_keep_every_bit(mode):
    model = untrained(**mode)
    model.dv.vectors_lockf, model.wv.vectors_lockf = np.arange(200) % 2, np.zeros(1)
    words, tags = model.wv.vectors.copy(), model.dv.vectors.copy()
    train(model, DOCUMENTS)
    assert words.tobytes() == model.wv.vectors.tobytes()
    assert tags[::2].tobytes() == model.dv.vectors[::2].tobytes()
    assert (tags[1::2] != model.dv.vectors[1::2]).any(1).all()


@pytest.mark.filterwarnings("ignore:an int tag is the number of its row")
@pytest.mark.parametrize("mode", MODES[2:4], ids=str)
def test_an_update_keeps_old_tags_and_adds_new_ones(mode):
    model = trained(tagged(tags=lambda number: [number if number % 2 else f"old {number}"]), **mode)
    old = {tag: model.dv[tag].copy() for tag in model.dv.index_to_key}
    more = tagged(texts("wxyz"), lambda number: [f"new {number}" if number % 2 else 200 + number // 2])
    model.build_vocab(more, update=True)
    train(model, more, epochs=10)
    assert all(np.array_equal(model.dv[tag], vector) for tag, vector in old.items())
    added = model.dv[[document.tags[0] for document in more]]
    assert sorted_rightly(added, added) > 0.95


@pytest.mark.usefixtures("replicas_on_short_runs")
@pytest.mark.parametrize("dm", [0, 1])
def test_several_workers_give_the_same_vectors_when_asked(dm):
    assert_same_model(*(trained(DOCUMENTS * 20, dm=dm, workers=2, deterministic=True) for _ in range(2)))


def test_callbacks_see_current_vectors_and_a_saved_run_resumes(tmp_path):
    class Watch(CallbackAny2Vec):
        seen = ()

        def on_epoch_end(self, model):
            self.seen += ((model.dv[0].tobytes(), model.infer_vector(TEXTS[0]).tobytes()),)
            if len(self.seen) == 2:
                model.save(tmp_path / "halfway")

    model = trained(callbacks=[watch := Watch()])
    assert [len(set(vectors)) for vectors in zip(*watch.seen, strict=True)] == [10, 10]
    resumed = Doc2Vec.load(tmp_path / "halfway")
    resumed.resume(DOCUMENTS)
    assert_same_model(resumed, model)


@pytest.mark.parametrize("mode", MODES[2:4], ids=str)
def test_files_open_both_ways(tmp_path, mode):
    model, path = trained(**mode), str(tmp_path / "model")
    model.save(path, sep_limit=100)
    plain = gensim.Doc2Vec.load(path)
    assert type(plain) is gensim.Doc2Vec
    assert_same_model(plain, model)
    plain.save(path, sep_limit=100)
    assert sorted_rightly(np.array([plain.infer_vector(words) for words in UNSEEN]), plain.dv.vectors) > 0.9
    copies = Doc2Vec.load(path, mmap="r"), copy.deepcopy(model), pickle.loads(pickle.dumps(model))
    train(model, DOCUMENTS)
    for other in copies:
        assert type(other) is Doc2Vec
        train(other, DOCUMENTS)
        assert_same_model(other, model)


def test_a_new_vocabulary_starts_anew():
    model, borrowing = trained(), untrained(tagged(tags=lambda number: ["other"]))
    borrowing.reset_from(model)
    model.build_vocab(DOCUMENTS)
    for other in model, borrowing:
        train(other, DOCUMENTS, epochs=10)
        assert_same_model(other, trained())


@pytest.mark.filterwarnings("ignore:.*imported gensim's classes already")
def test_the_patch_gives_our_class():
    with patch_gensim():
        assert gensim.Doc2Vec is Doc2Vec
        assert_same_model(trained(cls=gensim.Doc2Vec), patched := trained())
    assert gensim.Doc2Vec is not Doc2Vec and isinstance(patched, gensim.Doc2Vec)


@pytest.mark.parametrize("mode", MODES, ids=str)
def test_a_rate_that_diverges_is_an_error(mode):
    with pytest.raises(FloatingPointError):
        trained(alpha=1e4, **mode)
