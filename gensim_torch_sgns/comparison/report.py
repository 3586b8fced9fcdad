"""A comparison as one HTML page that needs no other file, no script and no network."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

from . import plots
from .neighbours import printable, telling_words
from .results import OUR_NAME, Comparison

SHOWN_WORDS = 12
SHOWN_NEIGHBOURS = 6

STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2128; max-width: 60rem; margin: 2rem auto;
       padding: 0 1rem; overflow-wrap: break-word }
h2 { margin: 2.2rem 0 .3rem }
p { color: #57606a; margin: .3rem 0 }
svg { width: 100%; height: auto }
div { overflow-x: auto }
table { border-collapse: collapse; width: 100%; margin: 1rem 0 }
th, td { text-align: left; vertical-align: top; padding: .35rem .7rem; border-bottom: 1px solid #d8dee4 }
.figures :is(th, td):is(:nth-child(2), :nth-child(3)) { text-align: right; white-space: nowrap }
.figures td:last-child { color: #57606a; padding-left: 2rem }
mark { background: #dcefdc }
"""


def page(comparison: Comparison) -> str:
    parts = [
        f"<h1>{OUR_NAME}: {comparison.speed_up:.1f}&times; the speed of gensim</h1>",
        *map(_paragraph, comparison.heading()),
        _table("figures", [[_text(cell) for cell in row] for row in comparison.rows()]),
        *map(_paragraph, comparison.notes()),
        _section("Speed and memory", "The whole constructor call, each trainer in a process of its own."),
        plots.speed(comparison),
    ]
    if comparison.ours.loss_by_epoch:
        parts += [
            _section(
                "Loss by epoch", "One formula on the same examples for both, in runs that were not timed."
            ),
            plots.loss_by_epoch(comparison),
        ]
    parts += [
        _section(
            "Map of the vectors", "The most frequent words, on two principal axes that both maps share."
        ),
        plots.vector_map(comparison),
        _section("Nearest neighbours", "Words that both models find are marked."),
        _table("neighbours", [["word", OUR_NAME, "gensim"], *_neighbour_rows(comparison)]),
    ]
    return "\n".join(
        [
            '<!doctype html><html lang="en"><meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f"<title>{OUR_NAME} beside gensim: {_text(comparison.corpus)}</title>",
            f"<style>{STYLE}</style>",
            *parts,
            "</html>\n",
        ]
    )


def _neighbour_rows(comparison: Comparison) -> Iterable[list[str]]:
    for word in telling_words(comparison.gensim.wv, SHOWN_WORDS):
        ours, theirs = (
            [near for near, _ in trainer.wv.most_similar([(word, 1.0)], topn=SHOWN_NEIGHBOURS)]
            for trainer in (comparison.ours, comparison.gensim)
        )
        yield [_text(word), _marked(ours, theirs), _marked(theirs, ours)]


def _marked(words: list[Any], shared: list[Any]) -> str:
    tags = ("mark" if word in shared else "bdi" for word in words)
    return ", ".join(f"<{tag}>{_text(word)}</{tag}>" for word, tag in zip(words, tags, strict=True))


def _table(kind: str, rows: Sequence[Sequence[str]]) -> str:
    head = "".join(f"<th>{cell}</th>" for cell in rows[0])
    body = "\n".join("<tr>" + "".join(f"<td>{cell}</td>" for cell in row) + "</tr>" for row in rows[1:])
    return f'<div><table class="{kind}"><tr>{head}</tr>\n{body}</table></div>'


def _section(title: str, explanation: str) -> str:
    return f"<h2>{title}</h2>{_paragraph(explanation)}"


def _paragraph(text: str) -> str:
    return f"<p>{_text(text)}</p>"


def _text(token: object) -> str:
    return escape(printable(token))
