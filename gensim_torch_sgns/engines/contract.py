"""What every engine is given, and what it gives back."""

from collections.abc import Callable, Generator, Iterable
from typing import Any, NamedTuple, Protocol

import numpy as np
from numba import uint64

from ..jit import inlined

# As in gensim, a pair whose logit is this far from zero has no gradient and no loss.
CUTOFF = 6.0
MAX_DEPTH = 128  # nodes on a word's path; Huffman's tree over 64-bit counts has at most 92


class Weights(NamedTuple):
    """The arrays that training updates: float32, C-contiguous and writable."""

    inputs: np.ndarray  # (words, size): gensim's wv.vectors, and after them any tags' dv.vectors
    locks: np.ndarray  # (words,), or (1,) for all: scales each update of an input row; never written
    outputs: np.ndarray | None = None  # (words, size): syn1neg, with negative sampling
    biases: np.ndarray | None = None  # (words,): added to the outputs' logits, with NCE
    nodes: np.ndarray | None = None  # (words, size): syn1, with hierarchical softmax

    @property
    def width(self) -> int:
        """Of a target's row, and so of a hidden vector. It is `size`, unless the task concatenates."""
        return next(rows for rows in (self.outputs, self.nodes, self.inputs) if rows is not None).shape[1]

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self if array is not None)


class Tree(NamedTuple):
    """Huffman paths. Word w's is `nodes[offsets[w]:offsets[w + 1]]`, from the root down."""

    offsets: np.ndarray  # int64
    nodes: np.ndarray  # int32 rows of Weights.nodes
    codes: np.ndarray  # uint8, gensim's: the label at a node is 1 - code

    def paths(self, words: np.ndarray) -> np.ndarray:
        """The nodes on these words' paths, end to end."""
        return _spans(self.nodes, self.offsets[words], self.offsets[words + 1])


NO_TREE = Tree(np.zeros(0, np.int64), np.zeros(0, np.int32), np.zeros(0, np.uint8))  # for compiled code


class Task(NamedTuple):
    """What to train. Negative sampling is on if `negative` > 0, hierarchical softmax if there is a tree."""

    skip_gram: bool
    window: int
    negative: int
    epoch_words: int  # raw words in an epoch; an estimate for a stream
    epochs: int
    cbow_mean: bool = True
    tree: Tree | None = None
    log_noise: np.ndarray | None = None  # (words,) float32 log(negative * q), which NCE takes off each logit
    compute_loss: bool = False
    workers: int = 1
    deterministic: bool = False
    # From 0 to 1: how much a skip-gram context should see of what the window's other contexts did to its
    # targets, as it would one pair at a time. That draws them together. Tile engines leave it out.
    lookahead: float = 0.0
    copies: int = 1  # of the weights, that a device must have room for
    extras: int = 0  # the most that a centre has. With any, `window` may be 0
    concatenates: bool = False  # then each centre has just `extras` inputs, which lie side by side


class Layout(NamedTuple):
    """How an engine wants its batches made.

    One set of negatives serves `reuse` centres that lie `stride` apart. Each negative weighs
    `Task.negative / set_size`.
    """

    words: int  # raw words in a batch, roughly; subsampling leaves fewer, and any number may come
    set_size: int
    stride: int
    reuse: int

    def sets(self, centres: np.ndarray) -> np.ndarray:
        """Which set of negatives each centre takes."""
        return centres // (self.stride * self.reuse) * self.stride + centres % self.stride


class Extras(NamedTuple):
    """Input rows that join each centre's context: centre i's are `rows[starts[i]:stops[i]]`.

    Neighbours have the same span, or else spans that touch. A span may be empty.
    """

    rows: np.ndarray  # int32, as the others
    starts: np.ndarray
    stops: np.ndarray

    def by_centre(self) -> np.ndarray:
        """Each centre's rows, end to end."""
        return _spans(self.rows, self.starts, self.stops)


def _spans(items: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    lengths = stops - starts
    return items[np.arange(lengths.sum()) + (stops - np.cumsum(lengths)).repeat(lengths)]


NO_EXTRAS = Extras(*np.zeros((3, 0), np.int32))


class Batch(NamedTuple):
    """Words after subsampling. Centre i's context is `words[starts[i]:stops[i]]`, less itself."""

    words: np.ndarray  # (n,) int32 rows
    starts: np.ndarray  # (n,) int32, from i - window to i
    stops: np.ndarray  # (n,) int32, from i + 1 to i + 1 + window
    repeats: np.ndarray  # (n,) float32: the chance that two words of centre i's widest window are the same
    negatives: np.ndarray  # (sets, set_size) int32 rows; one that equals the centre is skipped
    alpha: float
    extras: Extras = NO_EXTRAS

    def input_counts(self) -> np.ndarray:
        """Of each centre."""
        contexts = self.stops - self.starts - 1
        return contexts + (self.extras.stops - self.extras.starts) if len(self.extras.starts) else contexts


@inlined
def input_count(batch: Batch, centre: int) -> int:
    at, extras = uint64(centre), batch.extras
    return (
        batch.stops[at]
        - batch.starts[at]
        - 1
        + (extras.stops[at] - extras.starts[at] if len(extras.starts) else 0)
    )


Maker = Callable[[], Batch]


class DeviceError(RuntimeError):
    """A device failed, and took with it all that was learnt since its engine was opened."""


def first_line(error: BaseException) -> str:
    """torch and Triton follow theirs with pages of advice and code."""
    return str(error).strip().partition("\n")[0][:300] or type(error).__name__


class Engine(Protocol):
    """Made from a `Task` and `Weights`. It may train on copies until it is closed."""

    @property
    def layout(self) -> Layout:
        """A maker reads it when it is called: it changes if the CPU takes over from a GPU."""

    def train(self, makers: Iterable[Maker]) -> Generator[float, None, None]:
        """Train on each maker's batch, yielding once per batch, in order.

        `makers` is iterated in the calling thread; a maker may be called in any. The yielded
        numbers add up to the loss (0 unless `compute_loss`), though a device may report it late.
        Closing the generator stops the work promptly and leaves no thread.
        """

    def tables(self) -> dict[str, Any]:
        """The arrays or tensors in training, named as in `Weights`.

        Arrays may be edited between calls of `train`. Tensors may be edited whenever it yields.
        """

    def close(self) -> None:
        """Bring `Weights` up to date and release what the engine holds."""
