"""`Doc2Vec`: its signature, and what is particular to documents."""

import weakref
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any

import numpy as np
from gensim.models import KeyedVectors
from gensim.models import doc2vec as gensim_doc2vec
from gensim.models import word2vec as gensim_word2vec
from gensim.models.doc2vec import *  # noqa: F403 (its other public names)
from gensim.models.word2vec import MAX_WORDS_IN_BATCH

from .corpus import Corpus
from .corpus.remembered import Remembered, WithEmpties
from .corpus.tags import MOST_TAGS, Found, Tags
from .corpus.tokens import lookup_in
from .model.job import job_of
from .model.parameters import check_parameters
from .model.tag_rows import add_tags, joined_locks, joined_rows
from .training.contract import Job
from .training.extras import Tagging
from .training.inference import Inference
from .word2vec import Word2Vec

_NULL_WORD = "\0"
_ALWAYS_REPAID = 2**62  # words in an epoch, for inference: its tables are made once
# Beside each model, not on it, as they must not be saved. Each is kept with all that it was made from.
_inferences: weakref.WeakKeyDictionary[Any, tuple[Any, Any, Inference]] = weakref.WeakKeyDictionary()


class _Bypass(gensim_doc2vec.Doc2Vec):
    """gensim's constructor drops `dm_mean`, `trim_rule` and `comment`, and its `dv` would lie on its own."""

    __init__ = gensim_word2vec.Word2Vec.__init__
    _scan_vocab = gensim_word2vec.Word2Vec._scan_vocab
    init_weights = gensim_word2vec.Word2Vec.init_weights


class Doc2Vec(Word2Vec, _Bypass):
    """`gensim.models.Doc2Vec` with a faster trainer, `infer_vectors`, and `Word2Vec`'s options."""

    epochs: int

    def __init__(
        self,
        documents: Iterable[Any] | None = None,
        corpus_file: Any = None,
        vector_size: int = 100,
        dm_mean: int | None = None,
        dm: int = 1,
        dbow_words: int = 0,
        dm_concat: int = 0,
        dm_tag_count: int = 1,
        dv: KeyedVectors | None = None,
        dv_mapfile: str | None = None,
        comment: Any = None,
        trim_rule: Callable[..., int] | None = None,
        callbacks: Iterable[Any] = (),
        window: int = 5,
        epochs: int = 10,
        shrink_windows: bool = True,
        *,
        alpha: float = 0.025,
        min_count: int = 5,
        max_vocab_size: int | None = None,
        sample: float = 1e-3,
        seed: int = 1,
        workers: int = 3,
        min_alpha: float = 0.0001,
        hs: int = 0,
        negative: int = 5,
        ns_exponent: float = 0.75,
        cbow_mean: int = 1,
        hashfxn: Callable[[Any], int] = hash,
        sorted_vocab: int = 1,
        batch_words: int = MAX_WORDS_IN_BATCH,
        compute_loss: bool = False,
        max_final_vocab: int | None = None,
        device: Any = "auto",
        engine: str = "auto",
        progress: bool | None = None,
        deterministic: bool = False,
        cache_corpus: bool = False,
        distributed: bool = False,
        objective: str = "negative_sampling",
        noise: str = "unigram",
    ) -> None:
        arguments = dict(locals())
        check_parameters(arguments)
        for name in (
            "documents",
            "dm_mean",
            "dm",
            "dbow_words",
            "dm_concat",
            "dm_tag_count",
            "dv",
            "dv_mapfile",
        ):
            del arguments[name]
        self.dbow_words, self.dm_concat, self.dm_tag_count = (
            int(dbow_words),
            int(dm_concat),
            int(dm_tag_count),
        )
        if dm and dm_concat:
            self.layer1_size = (self.dm_tag_count + 2 * int(window)) * vector_size
        self.dv = dv or KeyedVectors(vector_size)
        self.dv.vectors_lockf = np.ones(1, np.float32)
        arguments |= {"sentences": documents, "sg": int(not dm), "null_word": self.dm_concat}
        self.sg = arguments["sg"]
        self._construct(arguments | ({} if dm_mean is None else {"cbow_mean": dm_mean}))

    def infer_vector(
        self,
        doc_words: Iterable[Hashable],
        alpha: float | None = None,
        min_alpha: float | None = None,
        epochs: int | None = None,
    ) -> np.ndarray:
        """As gensim's, but the same each time, and every word counts."""
        return self.infer_vectors([doc_words], alpha, min_alpha, epochs)[0]

    def infer_vectors(
        self,
        documents: Iterable[Any],
        alpha: float | None = None,
        min_alpha: float | None = None,
        epochs: int | None = None,
    ) -> np.ndarray:
        """A row for each list of words or `TaggedDocument`, on all cores: just what `infer_vector` gives."""
        first, last, passes = alpha or self.alpha, min_alpha or self.min_alpha, epochs or self.epochs
        check_parameters({"alpha": first, "min_alpha": last, "epochs": passes})
        alphas = first - (first - last) / max(passes - 1, 1) * np.arange(passes, dtype=np.float64)
        if isinstance(documents, Remembered):
            documents = WithEmpties(documents).sentences()
        return self._inference().vectors(map(_words_of, documents), alphas)

    def prepare_weights(self, update: bool = False) -> None:
        super().prepare_weights(update)
        add_tags(self, Found(*self.__dict__.pop("raw_tags", None) or Tags().found()))

    def reset_from(self, other_model: Any) -> None:
        super().reset_from(other_model)
        self._forget_tags()
        theirs = other_model.dv
        numbers = len(theirs) - len(theirs.key_to_index)
        counts = np.zeros((2, len(theirs) - numbers), np.int64)
        add_tags(self, Found(numbers, numbers, theirs.index_to_key[numbers:], *counts))
        self.dv.expandos = {name: column.copy() for name, column in theirs.expandos.items()}

    @property
    def _places(self) -> int:
        """The rows that `dm_concat` puts side by side."""
        return self.dm_tag_count + 2 * int(self.window) if self.dm_concat and not self.sg else 0

    def _new_tags(self) -> Tags:
        return Tags(self.dm_tag_count if self.dm_concat and not self.sg else None)

    def _note_counted(self, corpus: Corpus) -> None:
        assert corpus.tags
        self.raw_tags = tuple(corpus.tags.found())  # a save before `prepare_weights` must not name our class

    def _prepare(self, corpus: Corpus) -> int | None:
        assert corpus.tags
        corpus.tags.aim(self.dv.key_to_index, len(self.dv), len(self.wv))
        return super()._prepare(corpus)

    def _forget_vocabulary(self) -> None:
        super()._forget_vocabulary()
        self._forget_tags()

    def _forget_tags(self) -> None:
        vars(self.dv).update(vars(KeyedVectors(self.dv.vector_size)), vectors_lockf=np.ones(1, np.float32))

    def _job(self, epoch_words: int) -> Job:
        job = self._with_tags(super()._job(epoch_words), has_windows=bool(self.dbow_words))
        rows, locks = joined_rows(self.wv, self.dv), joined_locks(self.wv, self.dv, job.weights.locks)
        return job._replace(weights=job.weights._replace(inputs=rows, locks=locks))

    def _with_tags(self, job: Job, has_windows: bool) -> Job:
        """`has_windows` is for PV-DBOW."""
        places = self._places
        if places and (places * self.wv.vector_size != job.weights.width or _NULL_WORD not in self.wv):
            raise ValueError(
                "with dm_concat, window and dm_tag_count must stay as they were in the constructor"
            )
        has_windows = has_windows if self.sg else not places
        tagging = Tagging(
            len(self.wv), has_windows, places, self.dm_tag_count, self.wv.key_to_index.get(_NULL_WORD, 0)
        )
        task = job.task._replace(
            window=job.task.window * has_windows,
            cbow_mean=job.task.cbow_mean or bool(places),
            lookahead=job.task.lookahead * has_windows,
            extras=places or MOST_TAGS,
            concatenates=bool(places),
        )
        odds = job.odds._replace(tagging=tagging, shrink_windows=job.odds.shrink_windows and not places)
        return job._replace(task=task, odds=odds)

    def _clear_post_train(self) -> None:
        super()._clear_post_train()
        _inferences.pop(self, None)

    def _inference(self) -> Inference:
        wv, own = self.wv, vars(self)
        arrays = [wv.vectors, wv.key_to_index, *wv.expandos.values()]
        arrays += map(own.get, ("syn1", "syn1neg", "biases", "cum_table"))
        settings = ("sg", "window", "negative", "hs", "cbow_mean", "sample", "shrink_windows", "seed")
        version = [*map(id, arrays), *map(own.get, settings)]
        if (known := _inferences.get(self)) and known[0] == version:
            return known[2]
        if not len(wv.vectors):
            raise RuntimeError("you must first build vocabulary and train the model before inferring")
        if self._places and self.dm_tag_count != 1:
            raise ValueError(f"with dm_concat, inference needs dm_tag_count=1, not {self.dm_tag_count}")
        check_parameters(own)
        task, weights, odds, *_ = self._with_tags(job_of(self, _ALWAYS_REPAID, writable=False), False)
        inference = Inference(task, weights, odds, lookup_in(wv.key_to_index, len(wv)), int(self.seed or 0))
        if np.may_share_memory(weights.inputs, wv.vectors):  # a converted copy would miss later edits
            _inferences[self] = version, arrays, inference
        return inference


def _words_of(document: Any) -> Any:
    words = getattr(document, "words", document)
    if isinstance(words, str | bytes):
        raise TypeError(f"a document must be a list of words, not the single string {words!r:.60}")
    return list(words) if isinstance(words, Iterator) else words
