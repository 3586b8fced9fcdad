"""Doc2Vec's part in a batch: a centre's further inputs, which are its document's tags."""

from typing import NamedTuple

import numpy as np
from numba import uint64

from ..engines.contract import Batch, Extras
from ..jit import inlined


class Tagging(NamedTuple):
    first_tag: int  # the rows of the tags follow the words'
    has_windows: bool  # if not, a centre has only its extras
    places: int = 0  # with dm_concat, the extras of each centre: its tags, then its whole window
    tags: int = 0  # of those places
    null_word: int = 0  # fills a window's places outside the document

    def room(self, tokens: int) -> Extras:
        """The tags are listed in the last `tokens` rows."""
        return Extras(np.empty(tokens * (1 + self.places), np.int32), *np.empty((2, tokens), np.int32))


@inlined
def read_tags(
    tokens: np.ndarray, at: int, stop: int, tagging: Tagging, rows: np.ndarray, listed: int
) -> tuple[int, int, int]:
    """List the tags of the document at `at`. Returns where its words start and stop, and the list's end."""
    end = at + 1
    while end < stop and not tokens[uint64(end)] & 1:
        end += 1
    while at < end and not 0 <= tokens[at] >> 1 < tagging.first_tag:
        rows[listed] = tokens[at] >> 1
        listed += tokens[at] >= 0
        at += 1
    return at, end, listed


def close_windows(tagging: Tagging, room: Batch, kept: int, window: int) -> None:
    """With places, what was in a window becomes extras, each in the place that its distance gives it."""
    rows, starts, stops = room.extras
    for centre in range(0 if tagging.has_windows else kept):
        if tagging.places:
            place = centre * tagging.places
            for at in range(starts[centre], stops[centre]):
                rows[place] = rows[at]
                place += 1
            for at in range(centre - window, centre + window + 1):
                if at != centre:
                    is_inside = room.starts[centre] <= at < room.stops[centre]
                    rows[place] = room.words[at] if is_inside else tagging.null_word
                    place += 1
            starts[centre], stops[centre] = centre * tagging.places, place
        room.starts[centre], room.stops[centre] = centre, centre + 1
