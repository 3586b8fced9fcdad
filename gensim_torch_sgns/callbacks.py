"""Callbacks for `train`, in gensim's form."""

import os
import time
from pathlib import Path
from typing import Any

import numpy as np
from gensim.models.callbacks import *  # noqa: F403 (its other public names)
from gensim.models.callbacks import CallbackAny2Vec

from .distributed import leads
from .model.counts import counts_of
from .model.saving import staging


class Checkpoint(CallbackAny2Vec):
    """Saves the model after each epoch, all or nothing, for `Word2Vec.load(path).resume(corpus)`."""

    leaves_the_corpus_alone = True

    def __init__(self, path: str | os.PathLike[str]) -> None:
        if leads():  # the folder may be on that machine alone
            staging.check_writable(path)
        self.path = path

    def on_epoch_end(self, model: Any) -> None:
        model.save(self.path)


class TensorBoard(CallbackAny2Vec):
    """Logs each epoch's loss, learning rate and speed, and at the end the commonest words' vectors."""

    leaves_the_corpus_alone = True

    def __init__(self, log_dir: str | os.PathLike[str], words: int = 10_000) -> None:
        try:
            import tensorboard  # noqa: F401
        except ImportError as error:
            raise ImportError("callbacks.TensorBoard needs TensorBoard: pip install tensorboard") from error
        self.log_dir, self.words = Path(log_dir), words
        if leads():
            self.log_dir.mkdir(parents=True, exist_ok=True)
        self._stamp = f"{time.time():.6f}.{os.getpid()}"  # in each file's name, as the folder may hold others
        self._events = self.log_dir / f"events.out.tfevents.{self._stamp}"
        self._step = 0

    def on_train_begin(self, model: Any) -> None:
        model.compute_loss = True
        if leads(getattr(model, "distributed", False)) and not self._events.exists():
            self.log_dir.mkdir(parents=True, exist_ok=True)
            self._append(file_version="brain.Event:2")

    def on_epoch_begin(self, model: Any) -> None:
        self._before = model.unfinished_run["raw_words"], model.total_train_time

    def on_epoch_end(self, model: Any) -> None:
        if not leads(getattr(model, "distributed", False)):
            return
        run, (words, seconds) = model.unfinished_run, self._before
        scalars = {
            "loss": model.epoch_losses[-1],
            "learning_rate": model.min_alpha_yet_reached,
            "words_per_second": (run["raw_words"] - words) / (model.total_train_time - seconds),
        }
        self._step = max(self._step + 1, run["epochs_done"])  # on across train calls, and after resume
        values = [{"tag": tag, "simple_value": value} for tag, value in scalars.items()]
        self._append(step=self._step, summary={"value": values})

    def on_train_end(self, model: Any) -> None:
        if not leads(getattr(model, "distributed", False)):
            return
        rows = (-counts_of(model.wv)).argsort(kind="stable")[: self.words]
        labels = "".join(f"{_label(model.wv.index_to_key[row])}\n" for row in rows)
        words, vectors = (self.log_dir / f"{kind}.{self._stamp}.tsv" for kind in ("words", "vectors"))
        is_listed = vectors.exists()
        words.write_text(labels, encoding="utf-8")
        np.savetxt(vectors, model.wv.vectors[rows], "%.9g", "\t")
        if not is_listed:  # the projector's own writer would drop what the folder lists already
            with (self.log_dir / "projector_config.pbtxt").open("a") as config:
                config.write(
                    f'\nembeddings {{ tensor_name: "words {self._stamp}" '
                    f'tensor_path: "{vectors.name}" metadata_path: "{words.name}" }}\n'
                )

    def _append(self, **fields: Any) -> None:
        """A SummaryWriter would hold a thread, which an error in training would leave behind."""
        from tensorboard.compat.proto.event_pb2 import Event
        from tensorboard.summary.writer.record_writer import RecordWriter

        with self._events.open("ab") as file:
            RecordWriter(file).write(Event(wall_time=time.time(), **fields).SerializeToString())


def _label(word: object) -> str:
    """The projector reads one label a line, splits at tabs and skips blank lines."""
    text = str(word)
    return text if text.isprintable() and text.strip() else repr(text)
