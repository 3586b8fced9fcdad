"""Callbacks for `train`, in gensim's form."""

import os
from typing import Any

from gensim.models.callbacks import CallbackAny2Vec

from . import staging


class Checkpoint(CallbackAny2Vec):
    """Saves the model after each epoch, all or nothing, for `Word2Vec.load(path).resume(corpus)`."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        staging.check_writable(path)
        self.path = path

    def on_epoch_end(self, model: Any) -> None:
        model.save(self.path)


class TensorBoard(CallbackAny2Vec):
    """Logs each epoch's loss, learning rate and speed, and at the end the commonest words' vectors."""

    def __init__(self, log_dir: str | os.PathLike[str], words: int = 10_000) -> None:
        try:
            import tensorboard  # noqa: F401
        except ImportError as error:
            raise ImportError("callbacks.TensorBoard needs TensorBoard: pip install tensorboard") from error
        self.log_dir, self.words = os.fspath(log_dir), words

    def on_train_begin(self, model: Any) -> None:
        model.compute_loss = True

    def on_epoch_begin(self, model: Any) -> None:
        self._before = model.unfinished_run["raw_words"], model.total_train_time

    def on_epoch_end(self, model: Any) -> None:
        run, (words, seconds) = model.unfinished_run, self._before
        scalars = {
            "loss": model.epoch_losses[-1],
            "learning_rate": model.min_alpha_yet_reached,
            "words_per_second": (run["raw_words"] - words) / (model.total_train_time - seconds),
        }
        with self._writer() as writer:
            for name, value in scalars.items():
                writer.add_scalar(name, value, run["epochs_done"])

    def on_train_end(self, model: Any) -> None:
        rows = (-model.wv.expandos["count"]).argsort(kind="stable")[: self.words]
        with self._writer() as writer:
            labels = [_label(model.wv.index_to_key[row]) for row in rows]
            writer.add_embedding(model.wv.vectors[rows], labels, global_step=model.train_count, tag="words")

    def _writer(self) -> Any:
        """Opened for each use, as it holds a thread and training can end in an error."""
        from torch.utils.tensorboard import SummaryWriter

        return SummaryWriter(self.log_dir)


def _label(word: object) -> str:
    """The projector reads one label a line, splits at tabs and skips blank lines."""
    text = str(word)
    return text if text.isprintable() and text.strip() else repr(text)
