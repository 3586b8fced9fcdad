"""How a task is cut up for this machine."""

import math
from collections import Counter
from typing import NamedTuple

from ...threads import usable_cores
from ..contract import Layout, Task
from ..overshoot import MOST_MERGES

# A set of negatives serves a few centres, far enough apart to share no context and near enough
# to find its rows in the cache. The stride is a power of two.
_STRIDE, _REUSE = 8, 8
_FEWEST_DRAWS = 5  # in a set. One or two that so many pairs share are too noisy, so five each weigh less
_SMALLEST_BATCH, _LARGEST_BATCH = 10_000, 1 << 17  # the smallest is gensim's, so small runs get its rates
_RATE_STEPS = 200  # a batch has one learning rate
_MOST_NEGATIVES = 1 << 21  # in a batch
_MERGES_PER_REPLICA = 250  # in a run: more replicas drift apart sooner
_FEWEST_MERGES_PER_REPLICA = 40  # a run too short for these takes fewer replicas
_SHORTEST_ROUND, _LONGEST_ROUND = 2048, 32768  # centres: to repay a merge; to keep its rows in the cache
PRIVATE_BYTES = 1 << 22  # per thread and matrix
_PADDED_BYTES = 80 << 20  # aligned copies gain a sixth, which is not worth doubling a large model
# Code for any size is a quarter slower. Past this much work, gensim would take longer than a compile.
_COMPILE_WORTH, _FLOATS_PER_PAIR = 3 * 10**10, 50  # the second is a pair's fixed cost
_MOMENT = 10**9  # multiply-adds that the caller's thread can do without seeming deaf to Ctrl-C

_work: Counter[tuple[int, bool]] = Counter()  # in this process, as many small calls add up


class Pace(NamedTuple):
    layout: Layout
    replicas: int
    threads: int  # 0: the caller's
    round_centres: int
    pads: bool  # whether to train on aligned copies of the whole matrices
    repays_compiling: bool  # for this size alone


def pace(task: Task, size: int, rows: int) -> Pace:
    run_words = task.epoch_words * task.epochs
    workers = task.workers if task.deterministic else min(task.workers, usable_cores())
    mergeable = math.isqrt(run_words // (_FEWEST_MERGES_PER_REPLICA * _SHORTEST_ROUND))
    replicas = max(min(workers, task.epoch_words // _SMALLEST_BATCH, mergeable), 1)
    merges = min(_MERGES_PER_REPLICA * replicas, MOST_MERGES)
    round_centres = _between(_SHORTEST_ROUND, run_words // (merges * replicas), _LONGEST_ROUND)
    round_centres -= round_centres % (_STRIDE * _REUSE)
    if task.deterministic and replicas > 1:
        words = round_centres
    else:
        words = _between(
            _SMALLEST_BATCH, min(run_words // _RATE_STEPS, task.epoch_words // (8 * replicas)), _LARGEST_BATCH
        )
    words = min(words, _MOST_NEGATIVES * _REUSE // max(task.negative, 1))
    targets = 1 + task.negative + (20 if task.tree else 0)
    is_brief = task.epoch_words <= min(_SMALLEST_BATCH, _MOMENT // (task.window * targets * size))
    pairs = task.window * targets if task.skip_gram else 2 * (task.window + targets)
    _work[size, task.skip_gram] += run_words * pairs * (size + _FLOATS_PER_PAIR)
    return Pace(
        Layout(words, task.negative and max(task.negative, _FEWEST_DRAWS), _STRIDE, _REUSE),
        replicas,
        0 if is_brief else min(replicas, usable_cores()),
        round_centres,
        4 * size * rows <= _PADDED_BYTES and task.epoch_words >= 10 * rows,
        _work[size, task.skip_gram] > _COMPILE_WORTH,
    )


def _between(lowest: int, value: int, highest: int) -> int:
    return max(lowest, min(value, highest))
