"""How much of the corpus trains at once.

A *tile* is TILE consecutive centres. A *lane* walks its own stretch of a batch, one tile a *step*.
All lanes take a step together, from one snapshot of the weights, and their updates are summed.
"""

from ..contract import Layout, Task
from .tiles import TILE, Widths

MAX_LANES = 256  # two programs for each of an H100's 132 multiprocessors, nearly
MIN_STEPS = 4000  # in a run, before subsampling: a damped row moves by steps, not by words
USUAL_CONTEXTS = TILE + 2 * 5  # in a tile at gensim's default window, for which MIN_STEPS was chosen
DRAWS_PER_NEGATIVE = 4  # a tile's centres share negatives, so there are more of them, each weighing less
ALPHA_LEVELS = 200  # a batch has one learning rate
MIN_BATCH_WORDS = 10_000  # gensim's, so a small run gets its learning rates
BATCH_SLOTS = 2**21  # 32 MiB of tiles: milliseconds of a GPU's work, which hide Python's
STEP_FLOATS = 2**26  # bounds a step's hidden vectors and logits, whatever the window


def typical_widths(task: Task) -> Widths:
    """On text."""
    outputs = TILE + round_up(DRAWS_PER_NEGATIVE * task.negative, TILE)
    extras = TILE * task.extras if task.concatenates else min(task.extras, 8)
    return Widths(
        (TILE + 2 * task.window) * bool(task.window) + extras, outputs, 12 * TILE if task.tree else 0
    )


def layout_for(task: Task) -> Layout:
    """Batches as large as the learning rate's decay and memory allow, with a set of negatives a tile."""
    widths = typical_widths(task)
    words = min(task.epoch_words * task.epochs // ALPHA_LEVELS, BATCH_SLOTS // sum(widths) * TILE)
    return Layout(max(words, MIN_BATCH_WORDS), widths.outputs - TILE, stride=1, reuse=TILE)


def lanes_for(task: Task, widths: Widths, size: int) -> int:
    """As many as leave the run enough steps. It needs more where each word takes more hits."""
    for_negatives = max((1 + task.negative) / 6, 1)
    for_window = min(max(widths.contexts / USUAL_CONTEXTS, 1), 4)
    lanes = int(task.epoch_words * task.epochs / (MIN_STEPS * for_negatives * for_window * TILE))
    tile_floats = widths.contexts * (widths.outputs + widths.nodes) + sum(widths) * size  # logits and rows
    return max(1, min(lanes, MAX_LANES, STEP_FLOATS // tile_floats))


def round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple
