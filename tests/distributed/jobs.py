"""What each rank runs: `python -m tests.distributed.jobs JOB FOLDER`. It pickles its results there."""

import os
import pickle
import signal
import sys
import warnings
from pathlib import Path

import numpy as np
import torch.distributed as dist
from gensim.models.callbacks import CallbackAny2Vec
from gensim.models.word2vec import PathLineSentences

from gensim_torch_sgns import Doc2Vec, FastText, Word2Vec
from gensim_torch_sgns.callbacks import Checkpoint, TensorBoard

from ..documents.samples import tagged
from ..topics import sentences, train, trained, untrained

# Each rare word first appears in another place, so their order in the vocabulary tests the merge.
CORPUS = [[*sentence, f"z{number // 2}"] for number, sentence in enumerate(sentences(count=8000))]
RESUMABLE = {"distributed": True, "epochs": 4, "sg": 1}


class Stream:
    def __iter__(self):
        return iter(CORPUS)


class OnePass:
    def __init__(self):
        self.sentences = iter(CORPUS)

    def __iter__(self):
        return self.sentences


class Rates(Word2Vec):
    def _get_next_alpha(self, progress, epoch):
        self.progresses = [*getattr(self, "progresses", []), progress]
        return super()._get_next_alpha(progress, epoch)


class Failure(CallbackAny2Vec):
    """On rank 1, as the third epoch begins."""

    def __init__(self, fail):
        self.fail = fail

    def on_epoch_begin(self, model):
        if model.unfinished_run["epochs_done"] == 2:
            dist.barrier()  # rank 0 has written its checkpoint
            if dist.get_rank() == 1:
                self.fail()


class FailureAt(CallbackAny2Vec):
    def __init__(self, event):
        setattr(self, event, lambda model: 1 / 0)


def outcome(job):
    try:
        return job()
    except Exception as error:
        return f"{type(error).__name__}: {error}"


def scenarios(folder, rank):
    def together(corpus=None, **parameters):
        return trained(corpus, distributed=True, **parameters)

    def locked():
        model = untrained(CORPUS, distributed=True)
        model.wv.vectors[0], model.wv.vectors_lockf = -0.0, np.arange(len(model.wv)).clip(max=1)
        return train(model, CORPUS, compute_loss=True), model

    def saved():
        together(CORPUS, callbacks=[TensorBoard(folder / f"board{rank}")]).save(folder / f"model{rank}")

    def few_rows_touched():
        sent, reduce = [], dist.all_reduce
        model = Word2Vec(vector_size=16, min_count=1, workers=1, distributed=True)
        model.build_vocab_from_freq({f"w{number}": 5 for number in range(50_000)})
        dist.all_reduce = lambda tensor, *args, **kwargs: (
            sent.append(tensor.nbytes),
            reduce(tensor, *args, **kwargs),
        )[1]
        train(model, [["w1", "w2", "w3"]] * 20, epochs=1)
        dist.all_reduce = reduce
        return sum(sent)

    def warnings_of(corpus):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            untrained(corpus, distributed=True)
        return [str(warning.message) for warning in caught]

    def failing_at(event):
        return together(CORPUS[:400], epochs=1, callbacks=[FailureAt(event)] if rank == 1 else [])

    engine = "torch" if rank == 1 else "numba"
    jobs = {
        "file": lambda: together(corpus_file=folder / "corpus.txt", sg=1),
        "compressed": lambda: together(corpus_file=folder / "corpus.txt.gz"),
        "folder": lambda: together(PathLineSentences(str(folder / "parts")), hs=1, negative=0),
        "list": lambda: together(CORPUS, objective="nce", sg=1, workers=2),
        "stream": lambda: together(Stream()),
        "generator": lambda: together(iter(CORPUS), cache_corpus=True),
        "torch": lambda: together(CORPUS, engine="torch", device="cpu", sg=1, epochs=2),
        "subwords": lambda: together(CORPUS, cls=FastText, bucket=500, epochs=2, sg=1),
        "documents": lambda: together(None, cls=Doc2Vec, corpus_file=folder / "corpus.txt", dm=0, epochs=20),
        "tagged": lambda: together(
            tagged(CORPUS, lambda n: [f"t{n % 400}"]), cls=Doc2Vec, dm=0, dbow_words=1
        ),
        "tiny": lambda: together(CORPUS[:400], epochs=20),
        "mixed engines": lambda: together(
            CORPUS, engine=engine, device="cpu", hs=1, objective="nce", sg=1, epochs=2
        ),
        "callbacks on one": lambda: together(CORPUS, callbacks=[] if rank else [CallbackAny2Vec()]),
        "diverging": lambda: together(CORPUS[:400], alpha=5, sg=1, epochs=2),
        "one pass": lambda: together(OnePass()),
        "same order": lambda: warnings_of(CORPUS),
        "other order": lambda: warnings_of(CORPUS[::-1] if rank == 2 else CORPUS),
        "raising first": lambda: failing_at("on_train_begin"),
        "raising last": lambda: failing_at("on_epoch_end"),
        "rates": lambda: together(CORPUS[:7000], cls=Rates, epochs=1).progresses,
        "rates by file": lambda: (
            together(PathLineSentences(str(folder / "unlike")), cls=Rates, epochs=1).progresses
        ),
        "locked": locked,
        "saved": saved,
        "few rows": few_rows_touched,
        "other window": lambda: together(CORPUS, window=5 + rank),
        "max_vocab_size": lambda: together(CORPUS, max_vocab_size=100),
        "raising": lambda: together(CORPUS, callbacks=[Failure(lambda: 1 / 0)]),
        "unbroken": lambda: trained(CORPUS, **RESUMABLE),
    }
    return {name: outcome(job) for name, job in jobs.items()}


def killed(folder, rank):
    kill = Failure(lambda: os.kill(os.getpid(), signal.SIGKILL))
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # so it is not torchrun that stops the others
    return outcome(lambda: trained(CORPUS, callbacks=[Checkpoint(folder / "checkpoint"), kill], **RESUMABLE))


def resumed(folder, rank):
    dist.init_process_group("gloo")  # the user's own
    model = Word2Vec.load(folder / "checkpoint")
    model.distributed = True
    model.resume(CORPUS)
    dist.destroy_process_group()
    return model


if __name__ == "__main__":
    job, folder, rank = sys.argv[1], Path(sys.argv[2]), int(os.environ["RANK"])
    (folder / f"{job}{rank}.pickle").write_bytes(pickle.dumps(globals()[job](folder, rank)))
