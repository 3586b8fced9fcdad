"""What the kernel works with, besides the weights and the batch."""

from typing import NamedTuple

import numpy as np

from ..contract import MAX_DEPTH, Layout, Task, Tree
from .tables import LINE, Tables, aligned_zeros

# A CBOW centre is one long chain of dependent instructions, so a step overlaps a few of them.
GROUP = 4
# A skip-gram step takes this many contexts at most, so that its rows stay in the first-level cache.
CONTEXT_BLOCK = 16
FRESH = CONTEXT_BLOCK - 1  # the spare row that stands for a tag past the last: no CBOW step needs it
LEG = 4096  # centres whose input rows are looked up together


def group_for(task: Task, size: int) -> int:
    """One centre if its targets fill the cache."""
    is_light = not task.tree and size * (1 + task.negative) <= 1024
    return GROUP if is_light else 1


class Rule(NamedTuple):
    """What a step computes."""

    skip_gram: bool
    cbow_mean: bool
    compute_loss: bool
    size: int
    group: int  # centres in a CBOW step
    has_biases: bool  # then an output row is followed by its bias and its log noise
    window: int
    lookahead: float
    layout: Layout
    negative_weight: float
    tree: Tree  # empty without hierarchical softmax
    locks: np.ndarray
    stop: np.ndarray  # (1,) set by another thread to cut the work short
    is_frozen: bool = False  # then a CBOW step leaves its targets as they are


class Scratch(NamedTuple):
    """A thread's working memory. A plan is a centre's targets, whose negatives stay for their next use."""

    targets: np.ndarray  # (plans, targets) addresses
    signs: np.ndarray  # (plans, targets)
    target_counts: np.ndarray  # (plans,)
    inputs: np.ndarray  # address of the input row, by position in the leg
    locks: np.ndarray  # by position in the leg
    joined: np.ndarray  # (GROUP, 2) the start and length of a centre's own list in those two, after the leg
    hidden: np.ndarray  # addresses of spare rows: the step's inputs, as they were before it
    spare_rows: np.ndarray
    dots: np.ndarray
    errors: np.ndarray  # (inputs, targets)
    offsets: np.ndarray  # by target
    rates: np.ndarray  # by centre of the step
    numbers: np.ndarray  # for vector code to read: 1, then a factor for each centre of the step


class Worker(NamedTuple):
    tables: Tables
    scratch: Scratch


def new_scratch(rule: Rule, extras: int) -> Scratch:
    depth = MAX_DEPTH if len(rule.tree.offsets) else 0
    targets = 1 + rule.layout.set_size + depth + 8  # vector code reads and writes whole blocks
    plans, positions = rule.layout.stride, LEG + 2 * rule.window + 2 * LINE
    lists = positions + (2 * rule.window + extras) * bool(extras) * np.arange(GROUP + 1)
    errors = aligned_zeros(CONTEXT_BLOCK, targets)
    spare_rows = aligned_zeros(CONTEXT_BLOCK, rule.size)
    hidden = spare_rows.ctypes.data + spare_rows.strides[0] * np.arange(CONTEXT_BLOCK, dtype=np.int64)
    return Scratch(
        np.full((plans, targets), hidden[0]),
        aligned_zeros(plans, targets),
        np.zeros(plans + LINE, np.int64),
        np.zeros(lists[-1], np.int64),
        np.zeros(lists[-1], np.float32),
        np.column_stack([lists[:-1], lists[:-1]]),
        hidden,
        spare_rows,
        aligned_zeros(CONTEXT_BLOCK, 2 * errors.shape[1]),
        errors,
        np.zeros(targets, np.float32),
        np.ones(2 * LINE, np.float32),
        np.ones(2 * LINE, np.float32),
    )
