"""How a task is cut up for this machine."""

import math
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from ...threads import usable_cores
from ..contract import Layout, Task
from ..overshoot import MOST_MERGES
from .simd import Variant

# A set of negatives serves a few centres, far enough apart to share no context and near enough
# to find its rows in the cache. The stride is a power of two.
_STRIDE, _REUSE = 8, 8
_STRIDE_ACROSS_DOCUMENTS = 64  # a tag that meets the same negatives again and again learns them by heart
_FEWEST_DRAWS = 5  # in a set. One or two that so many pairs share are too noisy, so five each weigh less
_SMALLEST_BATCH, _LARGEST_BATCH = 10_000, 1 << 17  # the smallest is gensim's, so small runs get its rates
_RATE_STEPS = 200  # a batch has one learning rate
_MOST_NEGATIVES = 1 << 21  # in a batch
_MERGES_PER_REPLICA = 250  # in a run: more replicas drift apart sooner
_FEWEST_MERGES_PER_REPLICA = 40  # a run too short for these takes fewer replicas
_SHORTEST_ROUND, _LONGEST_ROUND = 2048, 32768  # centres: to repay a merge; to keep its rows in the cache
PRIVATE_BYTES = 1 << 22  # per thread and matrix
PADDED_BYTES = 80 << 20  # aligned copies gain a sixth, which is not worth doubling a large model
# Code for any size is a quarter slower. Past this much work, gensim would take longer than a compile.
_COMPILE_WORTH, _FLOATS_PER_PAIR = 3 * 10**10, 50  # the second is a pair's fixed cost
_MOMENT = 10**9  # multiply-adds that the caller's thread can do without seeming deaf to Ctrl-C

_work: Counter[Variant] = Counter()  # in this process, as many small calls add up


class Pace(NamedTuple):
    layout: Layout
    replicas: int
    threads: int  # 0: the caller's
    round_centres: int


def pace(task: Task, size: int) -> Pace:
    run_words = task.epoch_words * task.epochs
    workers = task.workers if task.deterministic else min(task.workers, usable_cores())
    mergeable = math.isqrt(run_words // (_FEWEST_MERGES_PER_REPLICA * _SHORTEST_ROUND))
    replicas = max(min(workers, task.epoch_words // _SMALLEST_BATCH, mergeable), 1)
    merges = min(_MERGES_PER_REPLICA * replicas, MOST_MERGES)
    round_centres = _between(_SHORTEST_ROUND, run_words // (merges * replicas), _LONGEST_ROUND)
    stride = _STRIDE_ACROSS_DOCUMENTS if task.extras else _STRIDE
    round_centres -= round_centres % (stride * _REUSE)
    if task.deterministic and replicas > 1:
        words = round_centres
    else:
        words = _between(
            _SMALLEST_BATCH, min(run_words // _RATE_STEPS, task.epoch_words // (8 * replicas)), _LARGEST_BATCH
        )
    words = min(words, _MOST_NEGATIVES * _REUSE // max(task.negative, 1))
    is_brief = task.epoch_words <= min(
        _SMALLEST_BATCH, _MOMENT // (max(task.window, 1) * _targets(task) * size)
    )
    threads = 0 if is_brief else min(replicas, usable_cores())
    return Pace(Layout(words, _draws(task), stride, _REUSE), replicas, threads, round_centres)


def lone_layout(task: Task) -> Layout:
    """For one document at a time, whose tag would meet a shared negative again and again."""
    return Layout(0, _draws(task), _STRIDE, reuse=1)


def variant_for(task: Task, size: int, words: int) -> Variant:
    """Code for this size alone, once these words and those before them repay compiling it."""
    variant = Variant(size, task.skip_gram, False, bool(task.extras), task.concatenates)
    contexts, targets = max(task.window, 1), _targets(task)
    pairs = contexts * targets if task.skip_gram else 2 * (contexts + targets)
    _work[variant] += words * pairs * (size + _FLOATS_PER_PAIR)
    return variant if _work[variant] > _COMPILE_WORTH else replace(variant, serves_any_size=True)


def _draws(task: Task) -> int:
    return task.negative and max(task.negative, _FEWEST_DRAWS)


def _targets(task: Task) -> int:
    return 1 + task.negative + (20 if task.tree else 0)


def _between(lowest: int, value: int, highest: int) -> int:
    return max(lowest, min(value, highest))
