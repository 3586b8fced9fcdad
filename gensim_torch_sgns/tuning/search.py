"""`tune`: Optuna's search, kept to a time."""

import inspect
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import optuna
from tqdm.auto import tqdm

from ..catalogue import model_named
from ..corpus import check_source
from ..corpus.remembered import Remembered
from ..doc2vec import Doc2Vec
from ..evaluation.tasks import FileNames, read_tasks
from ..model.counts import counts_of
from ..model.sources import Source, remembered_documents, sentences_of, way_in
from ..word2vec import Word2Vec
from .goals import Goal, next_item_goal, users_goal, words_goal
from .trials import DEFAULTS, SPACE, trained, work_of

_RANDOM_TRIALS = 6  # before the sampler follows the scores; Optuna's 10 would be most of a short search
_FAIR_SHARE, _GUESS_SHARE = 0.06, 0.55  # of the time, that a sampled trial or a first guess may take
_AGAIN = 1.2  # the winner's time on the whole corpus, with room for a slower run, over its trial's
_REFUSED = ("sentences", "documents", "corpus_file", "distributed", "callbacks")


@dataclass(frozen=True)
class Tuned:
    model: Word2Vec = field(repr=False)
    parameters: dict[str, Any]  # `Word2Vec(corpus, **parameters)` trains it again
    score: float
    default_score: float
    trials: list[tuple[dict[str, Any], float]] = field(repr=False)  # parameters, and the score chosen by


def tune(
    corpus: Source,
    task: str | Callable[[Word2Vec], float] = "words",
    seconds: float = 300,
    *,
    model: str = "word2vec",
    analogies: FileNames = (),
    word_pairs: FileNames = (),
    progress: bool | None = None,
    **fixed: Any,
) -> Tuned:
    """Search for the parameters that give the best vectors. Ctrl-C returns the best so far.

    corpus: a file, URL, folder, `Texts` or iterable. It is read once.
    task: "words", "next_item", or a function from a model to a score, higher for better.
    seconds: for the whole call. The defaults are always trained, however long they take.
    model: "word2vec", "fasttext" or "doc2vec".
    analogies, word_pairs: files that "words" scores, beside gensim's three English sets.
    **fixed: parameters of `Word2Vec` that every trial takes, and that are not searched.
    """
    started = time.monotonic()
    if not 0 < seconds < math.inf:
        raise ValueError(f"seconds must be more than 0, not {seconds!r}")
    if not callable(task) and task not in ("words", "next_item"):
        raise ValueError(f"task must be 'words', 'next_item' or a function of a model, not {task!r}")
    if refused := [name for name in _REFUSED if fixed.get(name)]:
        raise TypeError(f"tune does not take {refused[0]}=")
    if task != "words" and (analogies or word_pairs):
        raise TypeError("analogies and word_pairs are for task='words'")
    cls = model_named(model)
    cls(**{name: value for name, value in fixed.items() if name != "trim_rule"})  # refuses bad ones
    way = way_in(corpus)
    check_source(way.get("sentences"), way.get("corpus_file"), passes=1)
    whole = remembered_documents(way) if issubclass(cls, Doc2Vec) else Remembered(sentences_of(way))
    if callable(task):
        goal = users_goal(whole, task)
    else:
        goal = (
            words_goal(whole, read_tasks(analogies, word_pairs)) if task == "words" else next_item_goal(whole)
        )
    form, hidden = (
        "tuning: {percentage:3.0f}%|{bar}| {elapsed}{postfix}",
        None if progress is None else not progress,
    )
    with tqdm(total=seconds, bar_format=form, disable=hidden) as bar, _quiet():
        return _Search(cls, goal, whole, fixed, started, seconds, bar).run()


class _Trial(NamedTuple):
    parameters: dict[str, Any]
    model: Word2Vec
    points: float
    seconds: float


class _Search:
    _best: _Trial
    _score: float  # the best's, to report

    def __init__(
        self,
        cls: type,
        goal: Goal,
        whole: Remembered,
        fixed: dict[str, Any],
        started: float,
        seconds: float,
        bar: tqdm,
    ) -> None:
        self._goal, self._whole, self._fixed, self._bar = goal, whole, fixed, bar
        self._trained = partial(trained, cls, tick=self._tick)
        self._started, self._seconds = started, seconds
        taken = inspect.signature(cls).parameters
        self._space = {name: values for name, values in SPACE.items() if name in taken and name not in fixed}
        self._defaults = {name: taken[name].default for name in self._space}
        sampler = optuna.samplers.TPESampler(n_startup_trials=_RANDOM_TRIALS, seed=fixed.get("seed", 1))
        self._study = optuna.create_study(direction="maximize", sampler=sampler)
        self._tried: list[tuple[dict[str, Any], float]] = []
        self._pace = 0.0  # seconds for a unit of work, in the last trial
        self._scoring_seconds = 0.0
        # The winner is trained once more, unless it saw the whole corpus and has data to be scored on.
        self._trains_again = goal.training is not whole or goal.report is None
        self._reserve = _AGAIN * self._trains_again  # times its seconds

    def run(self) -> Tuned:
        self._goal.training.read()
        self._crown(self._try(self._defaults, math.inf))
        default_score, self._counts = self._score, counts_of(self._best.model.wv)
        with suppress(KeyboardInterrupt):
            for parameters in self._proposals():
                trial = self._try(parameters, self._end - self._best.seconds * self._reserve)
                if (
                    trial
                    and trial.points > self._best.points
                    and self._left() > trial.seconds * self._reserve
                ):
                    self._crown(trial)
                del trial  # or its weights would stay through the next
            if self._trains_again:
                self._best, self._score = self._trained_again(self._best, self._score)
        self._bar.update(self._seconds - self._bar.n)
        return Tuned(
            self._best.model, self._best.parameters | self._fixed, self._score, default_score, self._tried
        )

    def _crown(self, trial: _Trial | None) -> None:
        if not trial:
            raise FloatingPointError("training diverged with the first parameters: use a lower alpha")
        self._score = self._goal.report(trial.model) if self._goal.report else trial.points
        self._best = trial

    def _trained_again(self, best: _Trial, score: float) -> tuple[_Trial, float]:
        """On the whole corpus; or with another seed, so that the score owes nothing to a lucky one."""
        if self._goal.report:
            model = self._trained(self._whole, best.parameters | self._fixed, math.inf)
            return best._replace(model=model or best.model), score
        if best.parameters is self._tried[0][0]:
            return best, score
        reseeded = best.parameters | self._fixed | {"seed": (self._fixed.get("seed") or 1) + 1}
        model = self._trained(self._whole, reseeded, math.inf)
        return best, self._goal.choose(model) if model else -math.inf

    def _proposals(self) -> Iterator[dict[str, Any]]:
        """Until time runs out. One that is too long gets fewer epochs, or is passed over."""
        guesses = [
            {name: (DEFAULTS | guess)[name] for name in self._space} for guess in self._goal.first_guesses
        ]
        passed_over = 0
        while self._space and passed_over < 20:
            share = _GUESS_SHARE if guesses else _FAIR_SHARE
            parameters = guesses.pop(0) if guesses else self._sampled()
            left = self._left() - self._scoring_seconds
            room = min(left / (1 + self._reserve), left - self._reserve * self._best.seconds)
            limit = min(0.8 * room, max(share * self._seconds, 1.5 * self._best.seconds))
            needed = self._pace * work_of(DEFAULTS | parameters | self._fixed, self._counts)
            if needed > limit and "epochs" in parameters:
                parameters["epochs"] = int(parameters["epochs"] * limit / needed)
            if (parameters["epochs"] >= 2 if "epochs" in parameters else needed <= limit) and room > 0:
                passed_over = 0
                yield parameters
            else:
                passed_over += 1

    def _sampled(self) -> dict[str, Any]:
        """Rounded, for people to read. The study is told of what was really tried, as a trial of its own."""
        asked = self._study.ask(self._space)
        self._study.tell(asked, state=optuna.trial.TrialState.FAIL)
        return {name: float(f"{v:.2g}") if isinstance(v, float) else v for name, v in asked.params.items()}

    def _try(self, parameters: dict[str, Any], deadline: float) -> _Trial | None:
        started = time.monotonic()
        model = self._trained(self._goal.training, parameters | self._fixed, deadline)
        seconds = time.monotonic() - started
        points = self._goal.choose(model) if model else -math.inf
        self._tried.append((parameters, points))
        self._study.add_trial(optuna.create_trial(params=parameters, distributions=self._space, value=points))
        self._bar.set_postfix_str(f"{len(self._tried)} trials, best {self._study.best_value:.4g}")
        if not model:
            return None
        self._scoring_seconds = 2 * (time.monotonic() - started - seconds)
        self._pace = seconds / work_of(DEFAULTS | parameters | self._fixed, counts_of(model.wv))
        return _Trial(parameters, model, points, seconds)

    @property
    def _end(self) -> float:
        return self._started + self._seconds - self._scoring_seconds

    def _left(self) -> float:
        return self._started + self._seconds - time.monotonic()

    def _tick(self) -> None:
        self._bar.update(min(time.monotonic() - self._started, self._seconds) - self._bar.n)


@contextmanager
def _quiet() -> Iterator[None]:
    before = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(max(before, optuna.logging.WARNING))
    try:
        yield
    finally:
        optuna.logging.set_verbosity(before)
