"""The form in which a device gets its work, with nothing left to do but gather, score and update.

A tile is a row of *slots*: its context words, then its outputs (centres and negatives), then its tree
nodes. A slot names a row of weights and the set of the tile's centres that it goes with. So a context
and a target form as many training pairs as their sets have centres in common.
"""

from typing import NamedTuple

TILE = 32  # a set of a tile's centres is one 32-bit mask

# A slot's fields. An unused slot has no centres and no rate.
ROW = 0
CENTRES = 1  # bit i stands for the tile's centre i
RATE = 2  # float32: the damped learning rate, times the lock
WEIGHT = 3  # float32, of each of a target's pairs: positive for the label 1, negative for the label 0
FIELDS = 4


class Widths(NamedTuple):
    """The slots of each kind in a tile."""

    contexts: int
    outputs: int
    nodes: int

    @property
    def per_word(self) -> float:
        return sum(self) / TILE


class Tiles(NamedTuple):
    """The extent of a batch once it is cut. Lane l takes the batch's tile `l * steps + s` in step s."""

    steps: int
    lanes: int
    widths: Widths

    @property
    def shape(self) -> tuple[int, int, int, int]:
        """Of the int32 array that holds the slots."""
        return self.steps, self.lanes, FIELDS, sum(self.widths)
