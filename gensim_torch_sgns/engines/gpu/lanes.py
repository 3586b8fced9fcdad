"""How much of the corpus trains at once.

A *tile* is TILE consecutive centres. A *lane* walks its own stretch of a batch, one tile a *step*.
All lanes take a step together, from one snapshot of the weights, and their updates are summed.
"""

from ..contract import Layout, Task

TILE = 32  # a set of a tile's centres is one 32-bit mask
MAX_LANES = 256  # two programs for each of an H100's 132 multiprocessors, nearly
MIN_STEPS = 4000  # raw words in a run / words in a step; small corpora lose quality under it
ALPHA_LEVELS = 200  # a batch has one learning rate
MIN_BATCH_WORDS = 10_000
BATCH_SLOTS = 2**21  # 32 MiB of tiles: milliseconds of a GPU's work, which hide Python's
STEP_FLOATS = 2**26  # bounds a step's hidden vectors and logits, whatever the window


def layout_for(task: Task) -> Layout:
    """Batches as large as the learning rate's decay and memory allow, with a set of negatives a tile."""
    set_size = round_up(task.negative, TILE)
    node_slots = 12 * TILE if task.tree else 0  # typical of text
    slots = TILE + 2 * task.window + TILE + set_size + node_slots
    words = min(task.epoch_words * task.epochs // ALPHA_LEVELS, BATCH_SLOTS // slots * TILE)
    return Layout(max(words, MIN_BATCH_WORDS), set_size, stride=1, reuse=TILE)


def lanes_for(task: Task, tile_floats: int) -> int:
    """The lanes for tiles that each need `tile_floats` of working memory."""
    lanes = task.epoch_words * task.epochs // (MIN_STEPS * TILE)
    return max(1, min(lanes, MAX_LANES, STEP_FLOATS // tile_floats))


def round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple
