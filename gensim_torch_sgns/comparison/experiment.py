"""Which runs a comparison makes, and what it takes from each."""

import os
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tqdm.auto import tqdm

from ..catalogue import model_named
from ..doc2vec import Doc2Vec
from ..evaluation.items import NextItems
from ..evaluation.tasks import FileNames, Tasks, read_tasks, score
from ..evaluation.words import FileName
from ..model.parameters import OPTIONS
from ..model.saving import staging
from ..model.sources import Source
from ..texts import Texts
from ..word2vec import Word2Vec
from . import example
from .inputs import Input, as_documents, prepare
from .loss import LossByEpoch, sample_loss
from .neighbours import agreement
from .processes import GENSIM, OURS, Trained, train_apart
from .results import Comparison, Run, Trainer

REFUSED = ("sentences", "documents", "corpus_file", "callbacks", "distributed")


def compare(
    corpus: Source | None = None,
    *,
    model: str = "word2vec",
    seeds: Sequence[int] | None = None,
    second_seed: bool = True,
    analogies: FileNames = (),
    word_pairs: FileNames = (),
    next_item: Iterable[Iterable[Any]] | None = None,
    as_iterable: bool = False,
    report: FileName | None = None,
    progress: bool | None = None,
    **parameters: Any,
) -> Comparison:
    """Train our model and gensim's on `corpus`, each in a fresh process, and measure both.

    Parameters
    ----------
    corpus : a file, compressed file, URL, folder or iterable of token lists; by default a Wikipedia sample.
    model : "word2vec", "fasttext" or "doc2vec". The scores are of words; a document is tagged by its place.
    seeds : train both once for each of these, and report the means.
    second_seed : with one seed, train gensim once more to see how far two of its own runs agree.
    analogies, word_pairs : files in gensim's formats, scored beside the sets that it ships.
    next_item : histories whose last items are not in the corpus, scored as by `evaluate`.
    as_iterable : hand the corpus to both as `sentences=`, not as a plain `corpus_file`.
    report : write an HTML page here. Its loss curves take one more untimed run of each trainer.
    progress : show a bar; by default, in a terminal or a notebook.
    **parameters : the constructor's. Those that gensim lacks go to ours alone.
    """
    for name in REFUSED:
        if parameters.get(name):
            raise TypeError(f"compare does not take {name}=")
    if seeds is not None and ("seed" in parameters or not len(seeds)):
        raise ValueError("give either seed or a list of seeds that is not empty")
    seeds = [parameters.pop("seed", 1)] if seeds is None else list(seeds)
    # This refuses bad parameters before any work. Given a trim_rule and no corpus, it would log a warning.
    untrained = model_named(model)(
        **{name: value for name, value in parameters.items() if name != "trim_rule"}
    )
    parameters["workers"] = untrained.workers  # gensim would take -1 as none
    tasks = read_tasks(analogies, word_pairs, next_item)
    if report is not None:
        if not find_spec("matplotlib"):
            raise ImportError("the report needs matplotlib: pip install matplotlib")
        staging.check_writable(report)

    named = corpus.path if isinstance(corpus, Texts) else corpus
    name = os.fspath(named) if isinstance(named, str | os.PathLike) else type(named).__name__
    if corpus is None:
        name, corpus, parameters = example.NAME, example.sentences(), example.parameters(model) | parameters
    curves = report is not None
    extra_runs = 2 if curves else int(second_seed and len(seeds) == 1)
    hidden = None if progress is None else not progress
    with (
        TemporaryDirectory(prefix="gensim-torch-sgns-") as folder,
        tqdm(total=1 + 2 * len(seeds) + extra_runs, unit="run", leave=False, disable=hidden) as bar,
    ):
        given = prepare(corpus, Path(folder, "corpus.txt"), as_iterable)
        if isinstance(untrained, Doc2Vec):
            given = as_documents(given)
        if isinstance(steps := tasks.get("next item"), NextItems) and given.way_in == "corpus_file":
            tasks["next item"] = steps.as_strings()  # as the file has them
        comparison = _Experiment(type(untrained), given, parameters, tasks, bar).run(
            name, seeds, second_seed, curves
        )
    if report is not None:
        from .report import page

        with staging.replacing(report) as temporary:
            Path(temporary).write_text(page(comparison), encoding="utf-8")
    return comparison


@dataclass
class _Experiment:
    cls: type
    given: Input
    parameters: dict[str, Any]
    tasks: Tasks
    bar: tqdm
    warm_up_seconds: float = 0.0
    compile_seconds: float = 0.0

    def run(self, name: str, seeds: list[int], second_seed: bool, curves: bool) -> Comparison:
        # On the corpus itself, as its size helps to choose the code that must be compiled.
        warm_up = self.train(OURS, "warming up", epochs=1)
        self.count_as_warm_up(warm_up)
        words = warm_up.model.corpus_total_words
        del warm_up
        runs = [(self.timed(OURS, seed), self.timed(GENSIM, seed)) for seed in seeds]
        ours, theirs = (Trainer(list(column)) for column in zip(*runs, strict=True))

        # Equal seeds start from equal vectors, so both are held against gensim at another seed.
        other = theirs.runs[1].wv if len(seeds) > 1 else None
        if curves:
            for module, trainer in (OURS, ours), (GENSIM, theirs):
                callback = LossByEpoch(self.given.sample)
                watched = self.train(module, "loss by epoch", seed=seeds[0] + 1, callbacks=[callback])
                trainer.loss_by_epoch.extend(watched.callbacks[0].losses if self.same_loss else ())
            other = watched.model.wv
        elif second_seed and other is None:
            other = self.train(GENSIM, "gensim's second seed", seed=seeds[0] + 1).model.wv
        return Comparison(
            corpus=name,
            words=words,
            way_in=self.given.way_in,
            parameters=self.parameters,
            ours=ours,
            gensim=theirs,
            warm_up_seconds=self.warm_up_seconds,
            compile_seconds=self.compile_seconds,
            agreement=agreement(ours.wv, theirs.wv if other is None else other),
            gensim_agreement=None if other is None else agreement(theirs.wv, other),
            not_covered=[task for task in self.tasks if task not in (*theirs.scores, "next item")],
        )

    @property
    def same_loss(self) -> bool:
        """With another objective or noise, our weights do not aim at gensim's loss. It leaves out tags."""
        asked = self.parameters.get("objective", "negative_sampling"), self.parameters.get("noise", "unigram")
        return asked == ("negative_sampling", "unigram") and not issubclass(self.cls, Doc2Vec)

    def count_as_warm_up(self, trained: Trained) -> None:
        self.warm_up_seconds += trained.seconds
        self.compile_seconds += trained.compile_seconds

    def timed(self, module: str, seed: int) -> Run:
        trained = self.train(module, f"timing {module}", seed=seed)
        if trained.compile_seconds:  # the full job took a path that one epoch did not
            self.count_as_warm_up(trained)
            self.bar.update(-1)
            trained = self.train(module, f"timing {module}", seed=seed)
        if trained.compile_seconds:
            warnings.warn(
                f"our time includes {trained.compile_seconds:.1f} s of compiling that Numba did not cache; "
                "NUMBA_CACHE_DIR can name a writable folder",
                stacklevel=1,
            )
        model = trained.model
        return Run(
            seed=seed,
            seconds=trained.seconds,
            words_per_second=model.corpus_total_words * model.epochs / trained.seconds,
            peak_memory=trained.peak_memory,
            loss=sample_loss(model, self.given.sample) if self.same_loss else None,
            scores=score(model.wv, self.tasks),
            wv=model.wv,
        )

    def train(self, module: str, purpose: str, **changes: Any) -> Trained:
        arguments = self.parameters | changes | {self.given.way_in: self.given.source, "progress": False}
        if module == GENSIM:
            arguments = {name: value for name, value in arguments.items() if name not in OPTIONS}
            if self.cls is not Word2Vec:  # gensim's other models have no loss
                arguments.pop("compute_loss", None)
        self.bar.set_description(purpose)
        trained = train_apart(module, arguments, self.cls.__name__)
        self.bar.update()
        return trained
