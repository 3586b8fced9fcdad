"""The tree of hierarchical softmax, kept as gensim keeps it: a `code` and a `point` per word."""

import heapq
import weakref

import numpy as np
from gensim.models import KeyedVectors
from gensim.models.word2vec import logger

from ..engines.contract import MAX_DEPTH, Tree
from .counts import counts_of

_MOST_GRAFTED_DEPTH = 64  # each graft lengthens the old paths by one


class _Node(int):
    """A count. The heap compares counts alone, as gensim's does, so ties fall the same way."""

    number: int


def _huffman_paths(counts: np.ndarray) -> dict[str, np.ndarray]:
    """The same codes and points as gensim's builder gives, a level at a time instead of a node."""
    words = len(counts)
    heap = [_Node(count) for count in np.maximum(counts, 1).tolist()]  # zeros would string out into a chain
    for number, node in enumerate(heap):
        node.number = number
    heapq.heapify(heap)
    children = []
    for number in range(words, 2 * words - 1):
        left, right = heapq.heappop(heap), heapq.heappop(heap)
        children.append((left.number, right.number))
        parent = _Node(left + right)
        parent.number = number
        heapq.heappush(heap, parent)

    columns = {name: np.empty(words, object) for name in ("code", "point")}
    below = np.array(children, np.int64).reshape(-1, 2)
    level = np.array([node.number for node in heap], np.int64)
    codes, points = np.empty((len(level), 0), np.uint8), np.empty((len(level), 0), np.uint32)
    while len(level):
        is_leaf = level < words
        for name, paths in (("code", codes), ("point", points)):
            columns[name][level[is_leaf]] = np.fromiter(paths[is_leaf], object, np.count_nonzero(is_leaf))
        inner = level[~is_leaf] - words
        codes = np.column_stack(
            [codes[~is_leaf].repeat(2, 0), np.tile(np.arange(2, dtype=np.uint8), len(inner))]
        )
        points = np.column_stack([points[~is_leaf], inner.astype(np.uint32)]).repeat(2, 0)
        level = below[inner].ravel()
    return columns


def build_tree(vectors: KeyedVectors) -> None:
    logger.info("constructing a huffman tree from %i words", len(vectors))
    vectors.expandos.update(_huffman_paths(counts_of(vectors)))
    depth = max(map(len, vectors.expandos["code"]), default=0)
    logger.info("built huffman tree with maximum node depth %i", depth)


def graft_tree(vectors: KeyedVectors, old_words: int) -> bool:
    """Join the old tree and one of the new words under a new root, so trained nodes keep their meaning.

    Returns False, with nothing changed, if there is no old tree or it has grown too deep.
    """
    codes, points = (vectors.expandos.get(name, ())[:old_words] for name in ("code", "point"))
    if len(codes) < old_words or max(map(len, codes)) >= _MOST_GRAFTED_DEPTH:
        return False
    if len(vectors) > old_words:
        new = _huffman_paths(counts_of(vectors)[old_words:])
        root = np.array([len(vectors) - 2], np.uint32)
        sides = np.array([[0], [1]], np.uint8)
        paths = [(0, code, point) for code, point in zip(codes, points, strict=True)]
        paths += [(1, code, point + (old_words - 1)) for code, point in zip(*new.values(), strict=True)]
        codes, points = np.empty(len(paths), object), np.empty(len(paths), object)
        for row, (side, code, point) in enumerate(paths):
            codes[row] = np.concatenate([sides[side], code], dtype=np.uint8, casting="unsafe")
            points[row] = np.concatenate([root, point], dtype=np.uint32, casting="unsafe")
        vectors.expandos.update(code=codes, point=points)
    return True


_flattened: "weakref.WeakKeyDictionary[KeyedVectors, tuple[np.ndarray, np.ndarray, Tree]]"
_flattened = weakref.WeakKeyDictionary()


def tree_of(vectors: KeyedVectors) -> Tree:
    """The paths end to end. They are remembered, so a small call does not pay for a large vocabulary."""
    codes, points = vectors.expandos.get("code"), vectors.expandos.get("point")
    if codes is None or points is None or not len(codes) == len(points) == len(vectors):
        raise ValueError("hs=1, but the vocabulary has no Huffman tree: set hs=1 before build_vocab")
    known = _flattened.get(vectors)
    if known is None or known[0] is not codes or known[1] is not points:
        known = _flattened[vectors] = codes, points, _flatten(codes, points)
    return known[2]


def _flatten(codes: np.ndarray, points: np.ndarray) -> Tree:
    depths = np.fromiter(map(len, codes), np.int64, len(codes))
    nodes = np.concatenate(list(points)).astype(np.int32)
    if (
        depths.max() > MAX_DEPTH
        or len(nodes) != depths.sum()
        or not ((nodes >= 0) & (nodes < len(codes))).all()
    ):
        raise ValueError("the words' 'code' and 'point' attributes are not a Huffman tree of this vocabulary")
    return Tree(np.concatenate([[0], np.cumsum(depths)]), nodes, np.concatenate(list(codes)).astype(np.uint8))
