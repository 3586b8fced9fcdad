"""Users' callbacks, checkpoints and TensorBoard."""

import pickle
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from gensim.models import Word2Vec as Gensim
from gensim.models.callbacks import CallbackAny2Vec

from gensim_torch_sgns import Word2Vec
from gensim_torch_sgns.callbacks import Checkpoint, TensorBoard

from .topics import CORPUS, SMALL, assert_same_weights, purity, sentences, train, trained, untrained, written

on_each_engine = pytest.mark.parametrize("engine", ["numba", "torch"])


class AfterEpoch(CallbackAny2Vec):
    def __init__(self, action):
        self.action, self.results = action, []

    def on_epoch_end(self, model):
        self.results.append(self.action(model))


def test_events_come_in_gensims_order_with_its_state():
    class Recorder(list):
        def __getattr__(self, event):
            return lambda model: self.append((event, model.train_count, model.epochs, model.alpha))

    ours, theirs = Recorder(), Recorder()
    trained(callbacks=[ours], epochs=2)
    trained(cls=Gensim, callbacks=[theirs], epochs=2)
    assert ours == theirs
    assert len(ours) == 6


@on_each_engine
def test_a_callback_sees_current_weights_and_true_cosines(engine):
    def look(model):
        word, cosine = model.wv.most_similar("a0")[0]
        assert cosine == pytest.approx(model.wv.similarity("a0", word), abs=1e-5)
        return pickle.loads(pickle.dumps(model))

    watcher = AfterEpoch(look)
    model = trained(callbacks=[watcher], engine=engine, epochs=3)
    assert len({seen.wv.vectors.tobytes() for seen in watcher.results}) == 3
    assert_same_weights(watcher.results[-1], model)


def test_a_callback_that_only_looks_changes_nothing():
    assert_same_weights(trained(callbacks=[AfterEpoch(str)]), trained())


@on_each_engine
@pytest.mark.parametrize("in_place", [False, True])
def test_weights_that_a_callback_sets_are_what_trains_next(engine, in_place):
    def pin_the_first_word(model):
        if not pinner.results:
            model.wv.vectors = model.wv.vectors if in_place else model.wv.vectors.astype(np.float64)
            model.wv.vectors[0] = 0.25
            model.wv.vectors_lockf = np.arange(len(model.wv)) > 0
        return model.wv.vectors[1].copy()

    pinner = AfterEpoch(pin_the_first_word)
    model = trained(callbacks=[pinner], engine=engine, epochs=2)
    assert (model.wv.vectors[0] == 0.25).all()
    assert (model.wv.vectors[1] != pinner.results[0]).all()


@on_each_engine
def test_parameters_that_a_callback_sets_are_what_trains_next(engine):
    def stop_learning(model):
        model.alpha = model.min_alpha = 0
        return model.wv.vectors.copy()

    stopper = AfterEpoch(stop_learning)
    model = trained(callbacks=[stopper], engine=engine, epochs=2)
    np.testing.assert_array_equal(model.wv.vectors, stopper.results[0])


def test_a_callback_may_change_the_corpus_and_its_vocabulary():
    corpus, more = list(CORPUS), sentences("efgh")

    def move_on(model):
        if "e0" not in model.wv:
            corpus[:] = more
            model.build_vocab(more, update=True)

    assert purity(trained(corpus, sg=1, callbacks=[AfterEpoch(move_on)]).wv, "efgh") == 1


def test_a_callback_may_make_a_train_call_of_its_own():
    class Rehearse(CallbackAny2Vec):
        def on_epoch_end(self, model):
            train(model, CORPUS[:10], epochs=1)

    model = untrained()
    assert train(model, epochs=3, callbacks=[Rehearse()]) == (3 * 6400, 3 * 6400)
    assert model.train_count == 4


def test_only_the_first_rank_needs_the_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("RANK", "1")
    Checkpoint(tmp_path / "elsewhere" / "run"), TensorBoard(tmp_path / "logs")
    assert not list(tmp_path.iterdir())


def test_a_callback_may_reset_the_running_loss():
    def take_loss(model):
        loss, model.running_training_loss = model.get_latest_training_loss(), 0
        return loss

    taker = AfterEpoch(take_loss)
    model = trained(callbacks=[taker], compute_loss=True)
    assert taker.results == pytest.approx([loss * 6400 for loss in model.epoch_losses])


def test_a_model_saved_in_a_callback_is_that_epochs(tmp_path):
    def save_and_load(model):
        model.save(tmp_path / "model")
        assert_same_weights(Gensim.load(str(tmp_path / "model")), model)

    assert_same_weights(trained(callbacks=[AfterEpoch(save_and_load)]), trained())


def test_a_callbacks_exception_reaches_the_caller_and_leaves_no_thread():
    threads = threading.enumerate()
    with pytest.raises(ZeroDivisionError):
        trained(workers=3, callbacks=[AfterEpoch(lambda model: 1 / 0)])
    assert threading.enumerate() == threads


class Stop(CallbackAny2Vec):
    def __init__(self, epochs):
        self.epochs_left = epochs

    def on_epoch_end(self, model):
        self.epochs_left -= 1
        if not self.epochs_left:
            raise KeyboardInterrupt


class Stream:
    def __iter__(self):
        return iter(CORPUS)


@pytest.mark.parametrize("epochs_done", [2, 5])
@pytest.mark.parametrize("corpus", [CORPUS, Stream()], ids=["list", "stream"])
@pytest.mark.parametrize(
    "parameters",
    [{"sg": 1, "sample": 1e-2}, {"hs": 1}, {"objective": "nce", "noise": "log_uniform"}, {"engine": "torch"}],
    ids=str,
)
def test_a_resumed_run_is_bit_identical(tmp_path, corpus, parameters, epochs_done):
    parameters = {"workers": 3, "deterministic": True, "compute_loss": True, **parameters}
    with pytest.raises(KeyboardInterrupt):
        trained(corpus, callbacks=[Checkpoint(tmp_path / "run"), Stop(epochs_done)], **parameters)
    resumed, unbroken = Word2Vec.load(tmp_path / "run"), trained(corpus, **parameters)
    resumed.engine = unbroken.engine
    assert resumed.resume(corpus)[1] == 5 * 6400
    assert_same_weights(resumed, unbroken)
    for name in ("epoch_losses", "running_training_loss", "min_alpha_yet_reached", "train_count"):
        assert getattr(resumed, name) == getattr(unbroken, name)


KILLED_RUN = """
import os, signal, sys
from gensim_torch_sgns import Word2Vec, callbacks
from tests import topics

class Killed(Word2Vec):
    def _get_next_alpha(self, progress, epoch):
        if epoch == 2:
            os.kill(os.getpid(), signal.SIGKILL)
        return super()._get_next_alpha(progress, epoch)

    def save(self, path):
        Word2Vec.from_gensim(self).save(path)

parameters = {**topics.SMALL, "workers": 3, "deterministic": True}
Killed(corpus_file=sys.argv[1], callbacks=[callbacks.Checkpoint(sys.argv[2])], **parameters)
"""


def test_a_killed_run_goes_on_from_its_last_finished_epoch(tmp_path):
    corpus = written(sentences(count=20_000), tmp_path / "corpus")
    command = [sys.executable, "-c", KILLED_RUN, corpus, tmp_path / "run"]
    assert subprocess.run(command, cwd=Path(__file__).parents[1]).returncode == -9
    resumed, counter = Word2Vec.load(tmp_path / "run"), AfterEpoch(str)
    resumed.resume(corpus, callbacks=[counter])
    assert len(counter.results) == 3
    unbroken = Word2Vec(corpus_file=corpus, **{**SMALL, "workers": 3, "deterministic": True})
    assert_same_weights(resumed, unbroken)


def test_resume_with_nothing_left_to_do():
    with pytest.raises(RuntimeError, match="no run to resume"):
        untrained().resume(CORPUS)
    finished = trained()
    assert finished.resume(CORPUS) == (0, 0)
    assert_same_weights(finished, trained())


@pytest.mark.parametrize("callback", [Checkpoint, TensorBoard])
def test_a_place_that_cannot_be_written_is_refused_before_training(tmp_path, callback):
    (tmp_path / "file").touch()
    with pytest.raises(OSError):
        callback(tmp_path / "file" / "inside")


def scalars_in(folder):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    events = EventAccumulator(str(folder)).Reload()
    return {tag: events.Scalars(tag) for tag in events.Tags()["scalars"]}


def test_tensorboard_reads_the_scalars_back(tmp_path):
    rates = AfterEpoch(lambda model: model.min_alpha_yet_reached)
    model = trained(callbacks=[TensorBoard(tmp_path), rates], epochs=12)
    scalars = scalars_in(tmp_path)
    assert [event.step for event in scalars["loss"]] == list(range(1, 13))
    assert [event.value for event in scalars["loss"]] == pytest.approx(model.epoch_losses)
    assert [event.value for event in scalars["learning_rate"]] == pytest.approx(rates.results)
    seconds = sum(6400 / event.value for event in scalars["words_per_second"])
    assert seconds == pytest.approx(model.total_train_time, rel=1e-4)


def test_tensorboards_steps_go_on_across_train_calls(tmp_path):
    model, board = untrained(), TensorBoard(tmp_path)
    for _ in range(2):
        train(model, epochs=2, callbacks=[board])
    assert [event.step for event in scalars_in(tmp_path)["loss"]] == [1, 2, 3, 4]


def test_the_projector_reads_the_commonest_words_and_their_vectors(tmp_path):
    from google.protobuf import text_format
    from tensorboard.plugins.projector import ProjectorConfig, projector_plugin

    odd = ["a\tb", "two\nlines", " ", 7, "語"]
    corpus = CORPUS + [odd[: 5 - number] for number in range(5)] * 300
    model = trained(corpus, sorted_vocab=0, callbacks=[TensorBoard(tmp_path, words=6)])
    config = text_format.Parse((tmp_path / "projector_config.pbtxt").read_text(), ProjectorConfig())
    (embedding,) = config.embeddings
    labels = (tmp_path / embedding.metadata_path).read_text(encoding="utf-8").splitlines()
    assert labels[:5] == [r"'a\tb'", r"'two\nlines'", "' '", "7", "語"]
    vectors = projector_plugin._read_tensor_tsv_file(str(tmp_path / embedding.tensor_path))
    np.testing.assert_allclose(vectors, model.wv[[*odd, labels[5]]], rtol=1e-6)


def test_without_tensorboard_the_error_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorboard", None)
    with pytest.raises(ImportError, match="pip install tensorboard"):
        TensorBoard(tmp_path)
