"""The report's plots, as SVG in which words stay text."""

import io
import warnings

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator
from scipy.linalg import orthogonal_procrustes

from .neighbours import frequent_words, printable, unit_vectors
from .results import OUR_NAME, Comparison

COLOURS = {OUR_NAME: "#0b6bcb", "gensim": "#c2570c"}
MAP_WORDS = 2_000
LONGEST_LABEL = 14
LABEL_BOX = np.array([0.17, 0.045])  # a label's width and height, as shares of the map's


def speed(comparison: Comparison) -> str:
    figure = Figure((10, 1.9), layout="constrained")
    trainers = comparison.ours, comparison.gensim
    panels = {
        "Words per second": ([trainer.words_per_second for trainer in trainers], ""),
        "Peak memory": ([trainer.peak_memory for trainer in trainers], "B"),
    }
    for axes, (title, (values, unit)) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        bars = axes.barh(list(COLOURS), values, color=list(COLOURS.values()))
        axes.bar_label(bars, [EngFormatter(unit, places=1)(value) for value in values], padding=4)
        axes.set(title=title, xticks=[], xlim=(0, 1.25 * max(values)))
        axes.invert_yaxis()
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    return _svg(figure)


def loss_by_epoch(comparison: Comparison) -> str:
    figure = Figure((10, 3.2), layout="constrained")
    axes = figure.subplots()
    for trainer, (name, colour) in zip((comparison.ours, comparison.gensim), COLOURS.items(), strict=True):
        losses = trainer.loss_by_epoch
        axes.plot(range(1, len(losses) + 1), losses, "o-", color=colour, label=name)
    axes.set(xlabel="epoch", ylabel="loss")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    return _svg(figure)


def vector_map(comparison: Comparison) -> str:
    """Both models on gensim's two principal axes, ours first rotated onto gensim's."""
    words = frequent_words(comparison.gensim.wv, MAP_WORDS)
    ours, theirs = (unit_vectors(trainer.wv, words) for trainer in (comparison.ours, comparison.gensim))
    ours, theirs = (np.pad(unit - unit.mean(axis=0), ((0, 0), (0, 1))) for unit in (ours, theirs))
    plane = np.linalg.eigh(theirs.T @ theirs)[1][:, :-3:-1]  # the padding gives size 1 a second axis
    maps = ours @ orthogonal_procrustes(ours, theirs)[0] @ plane, theirs @ plane
    labelled = _apart(np.stack(maps, axis=1))
    figure = Figure((10, 5.4), layout="constrained")
    panels = figure.subplots(1, 2, sharex=True, sharey=True)
    for axes, points, (name, colour) in zip(panels, maps, COLOURS.items(), strict=True):
        axes.plot(*points.T, ".", color=colour, alpha=0.2, markeredgewidth=0)
        for row in labelled:
            label = printable(words[row])
            label = label if len(label) <= LONGEST_LABEL else label[: LONGEST_LABEL - 1] + "…"
            axes.text(*points[row], label, ha="center", va="center", size=9, parse_math=False, usetex=False)
        axes.set(title=name, xticks=[], yticks=[])
        axes.margins(0.08)
    return _svg(figure)


def _apart(points: np.ndarray) -> list[int]:
    """Rows of `points[row, map, axis]` whose labels overlap on neither map."""
    box = LABEL_BOX * np.ptp(points, axis=(0, 1))
    chosen: list[int] = []
    for row, point in enumerate(points):
        if not (abs(points[chosen] - point) <= box).all(axis=2).any():
            chosen.append(row)
    return chosen


def _svg(figure: Figure) -> str:
    svg = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")  # the browser draws
        figure.savefig(svg, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    return "<svg" + svg.getvalue().partition("<svg")[2]
