"""The parameters that are searched, what a trial of them would cost, and one that stops on time."""

import inspect
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

from ..word2vec import Word2Vec

SPACE = {
    "sg": CategoricalDistribution([0, 1]),
    "vector_size": CategoricalDistribution([50, 100, 200, 300]),
    "window": IntDistribution(1, 20, log=True),
    "negative": IntDistribution(5, 25, log=True),
    "epochs": IntDistribution(2, 150, log=True),
    "alpha": FloatDistribution(0.005, 0.1, log=True),
    "sample": FloatDistribution(1e-5, 1e-1, log=True),
    "ns_exponent": FloatDistribution(-0.5, 1, step=0.25),
}
DEFAULTS = {name: inspect.signature(Word2Vec).parameters[name].default for name in SPACE}


def work_of(parameters: dict[str, Any], counts: np.ndarray) -> float:
    """In units that are about proportional to the time, for words of these counts."""
    threshold = (parameters["sample"] if 0 < parameters["sample"] < 1 else 1) * counts.sum()
    kept = np.minimum(np.sqrt(counts * threshold) + threshold, counts).sum()
    contexts, targets = parameters["window"] + 1, parameters["negative"] + 1
    rows = contexts + targets + contexts * targets / 3 * parameters["sg"]
    return float(parameters["epochs"] * (kept * rows * (parameters["vector_size"] + 50) + 100 * counts.sum()))


def trained(
    cls: Any, corpus: Any, parameters: dict[str, Any], deadline: float, tick: Callable[[], None]
) -> Word2Vec | None:
    """None if it diverged, or was still training at the deadline. `tick` is called for each batch."""

    class OutOfTimeError(Exception):
        pass

    class Watched(cls):
        def _get_next_alpha(self, *progress: Any) -> float:
            tick()
            if time.monotonic() > deadline:
                raise OutOfTimeError
            return super()._get_next_alpha(*progress)

    Watched.__name__, parameters = cls.__name__, parameters | {"progress": False}
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "training was unstable")
            model = Watched(corpus, **parameters)
    except (OutOfTimeError, FloatingPointError):
        return None
    model.__class__, model.progress = cls, None
    return model
