"""A trie in a hash table. A node stands for a string, and an edge for one more of its parts.

gensim counts strings, so "a_b" + "c", "a" + "b_c" and the word "a_b_c" are one entry. Here they are one node.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import uint64

from ..jit import compiled, inlined, prefetch

ROOT, ABSENT = 0, -1
EDGE, COUNT, RANK = range(3)  # of a node: parent << 32 | part; its count; when it was first counted
NODES, ENTRIES, RANKS = range(3)  # of a trie: how many it has. An entry is a node with a count
MOST_NODES = 2**31 - 1
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_AHEAD = 16  # words: most pairs are rare, so their slots are in no cache


class Trie(NamedTuple):
    nodes: np.ndarray  # parents come first. The last row stays zeros, and so stands for ABSENT
    slots: np.ndarray  # half of an edge's hash, then its node; 0 if free
    sizes: np.ndarray


class Spellings(NamedTuple):
    """Word w's parts are `parts[offsets[w]:offsets[w + 1]]`."""

    offsets: np.ndarray
    parts: np.ndarray
    connects: np.ndarray  # whether it is a connector word


def empty_trie() -> Trie:
    return Trie(np.zeros((2, 3), np.int64), np.zeros(4, np.uint64), np.array([1, 0, 0], np.int64))


def with_room_for(trie: Trie, more: int) -> Trie:
    used = int(trie.sizes[NODES])
    if used + more < len(trie.nodes):
        return trie
    if used + more > MOST_NODES:
        raise ValueError(f"there are over {MOST_NODES:,} words and pairs: lower max_vocab_size")
    slots = 1 << (3 * (used + more + 1) // 2).bit_length()
    larger = Trie(np.zeros((2 * slots // 3 + 1, 3), np.int64), np.zeros(slots, np.uint64), trie.sizes)
    larger.nodes[:used] = trie.nodes[:used]
    _index(larger)
    return larger


@compiled
def walk(
    trie: Trie,
    words: Spellings,
    homes: np.ndarray,
    ids: np.ndarray,
    bounds: np.ndarray,
    grows: bool,
    found: np.ndarray,
) -> None:
    """At each word but a connector: its own node, and that of the phrase that it would end.

    `homes` remembers each word's own node, and is ROOT until then.
    """
    own, phrases = found[0], found[1]
    for at in range(len(ids)):
        word = uint64(ids[at])
        if homes[word] == ROOT:
            homes[word] = ABSENT if words.connects[word] else _follow(trie, ROOT, words, ids[at], grows)
        own[at] = homes[word]
    for sentence in range(len(bounds) - 1):
        node = ABSENT
        for at in range(bounds[sentence], bounds[sentence + 1]):
            if at + _AHEAD < len(ids):
                coming = own[at + _AHEAD - 1] << 32 | words.parts[words.offsets[ids[at + _AHEAD]]]
                prefetch(trie.slots, _home(trie, _hash(coming)))
            node = _follow(trie, node, words, ids[at], grows)
            phrases[at], node = (ABSENT, node) if words.connects[ids[at]] else (node, own[at])


@compiled
def count(trie: Trie, found: np.ndarray, bounds: np.ndarray, first: int, most: float) -> int:
    """Count sentences from `first` until there are more than `most` entries. Returns the next."""
    for sentence in range(first, len(bounds) - 1):
        for at in range(bounds[sentence], bounds[sentence + 1]):
            for kind in range(2):
                if found[kind, at] != ABSENT:
                    _add(trie, found[kind, at], 1, trie.sizes[RANKS])
                    trie.sizes[RANKS] += 1
        if trie.sizes[ENTRIES] > most:
            return sentence + 1
    return len(bounds) - 1


@compiled
def pour(source: Trie, target: Trie, homes: np.ndarray) -> None:
    """Add the entries of `source`, and only the nodes that they need. `homes` is zeros, one for each."""
    for node in range(source.sizes[NODES] - 1, ROOT, -1):
        if source.nodes[node, COUNT] or homes[node]:
            homes[node] = homes[source.nodes[node, EDGE] >> 32] = 1
    homes[ROOT] = ROOT
    for node in range(ROOT + 1, source.sizes[NODES]):
        if homes[node]:
            edge, times, rank = source.nodes[node]
            homes[node] = _child(target, homes[edge >> 32], edge & 0xFFFFFFFF, True)
            if times:
                _add(target, homes[node], times, target.sizes[RANKS] + rank)
    target.sizes[RANKS] += source.sizes[RANKS]


@inlined
def _add(trie: Trie, node: int, times: int, rank: int) -> None:
    row = trie.nodes[uint64(node)]
    trie.sizes[ENTRIES] += row[COUNT] == 0
    row[RANK] = row[RANK] if row[COUNT] else rank
    row[COUNT] += times


@inlined
def _follow(trie: Trie, node: Any, words: Spellings, word: int, grows: bool) -> Any:
    for at in range(words.offsets[uint64(word)], words.offsets[uint64(word + 1)]):
        if node != ABSENT:
            node = _child(trie, node, words.parts[uint64(at)], grows)
    return node


@inlined
def _child(trie: Trie, parent: int, part: int, grows: bool) -> Any:
    edge = np.int64(parent) << 32 | part
    hashed = _hash(edge)
    slot = _home(trie, hashed)
    tag = hashed << uint64(32)
    while trie.slots[uint64(slot)]:
        node = np.int64(trie.slots[uint64(slot)] ^ tag)
        if node >> 32 == 0 and trie.nodes[uint64(node), EDGE] == edge:
            return node
        slot = slot + 1 & len(trie.slots) - 1
    if not grows:
        return ABSENT
    node = trie.sizes[NODES]
    trie.nodes[node, EDGE], trie.slots[uint64(slot)], trie.sizes[NODES] = edge, tag | uint64(node), node + 1
    return node


@compiled
def _index(trie: Trie) -> None:
    for node in range(ROOT + 1, trie.sizes[NODES]):
        prefetch(trie.slots, _home(trie, _hash(trie.nodes[min(node + _AHEAD, len(trie.nodes) - 1), EDGE])))
        hashed = _hash(trie.nodes[node, EDGE])
        slot = _home(trie, hashed)
        while trie.slots[slot]:
            slot = slot + 1 & len(trie.slots) - 1
        trie.slots[slot] = hashed << uint64(32) | uint64(node)


@inlined
def _hash(edge: Any) -> Any:
    mixed = uint64(edge) * _GOLDEN
    return (mixed ^ mixed >> uint64(32)) * _GOLDEN


@inlined
def _home(trie: Trie, hashed: Any) -> Any:
    return np.int64(hashed >> uint64(32)) & len(trie.slots) - 1
