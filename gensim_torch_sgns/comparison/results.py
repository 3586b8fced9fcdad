"""What a comparison found, as attributes, a table and JSON."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from statistics import fmean
from typing import Any

from gensim.models import KeyedVectors

from ..evaluation import Score

OUR_NAME = "gensim-torch-sgns"


@dataclass(frozen=True)
class Run:
    """One timed call of the constructor."""

    seed: int
    seconds: float
    words_per_second: float  # the corpus's words times the epochs, over the whole call
    peak_memory: int  # bytes
    loss: float | None
    scores: dict[str, Score]
    wv: KeyedVectors

    def to_dict(self) -> dict[str, Any]:
        figures = {name: value for name, value in vars(self).items() if name != "wv"}
        return figures | {"scores": {name: asdict(score) for name, score in self.scores.items()}}


@dataclass(frozen=True)
class Trainer:
    """One trainer's runs, and their means."""

    runs: list[Run]
    loss_by_epoch: list[float] = field(default_factory=list)

    @property
    def wv(self) -> KeyedVectors:
        return self.runs[0].wv

    @property
    def seconds(self) -> float:
        return fmean(run.seconds for run in self.runs)

    @property
    def words_per_second(self) -> float:
        return self.runs[0].words_per_second * self.runs[0].seconds / self.seconds

    @property
    def peak_memory(self) -> float:
        return fmean(run.peak_memory for run in self.runs)

    @property
    def loss(self) -> float | None:
        losses = [run.loss for run in self.runs if run.loss is not None]
        return fmean(losses) if losses else None

    @property
    def scores(self) -> dict[str, float]:
        return {name: fmean(run.scores[name].points for run in self.runs) for name in self.runs[0].scores}

    def to_dict(self) -> dict[str, Any]:
        means = ("seconds", "words_per_second", "peak_memory", "loss", "scores", "loss_by_epoch")
        return {name: getattr(self, name) for name in means} | {"runs": [run.to_dict() for run in self.runs]}


@dataclass(frozen=True, repr=False)
class Comparison:
    corpus: str
    words: int
    way_in: str  # the constructor's argument that took the corpus
    parameters: dict[str, Any]
    ours: Trainer
    gensim: Trainer
    warm_up_seconds: float
    compile_seconds: float
    agreement: float | None  # percent of nearest neighbours, ours with gensim's
    gensim_agreement: float | None  # the same for two seeds of gensim
    not_covered: list[str]

    @property
    def speed_up(self) -> float:
        return self.gensim.seconds / self.ours.seconds

    def to_dict(self) -> dict[str, Any]:
        trainers = {"ours": self.ours.to_dict(), "gensim": self.gensim.to_dict()}
        return vars(self) | trainers | {"speed_up": self.speed_up}

    def heading(self) -> list[str]:
        settings = ", ".join(f"{name}={value!r}" for name, value in self.parameters.items())
        seeds = ", ".join(str(run.seed) for run in self.ours.runs)
        return [
            f"{self.corpus}: {self.words:,} words, {len(self.gensim.wv):,} in the vocabulary",
            f"Both through {self.way_in}=, with {settings or 'the defaults'}; "
            + (f"means of seeds {seeds}" if len(self.ours.runs) > 1 else f"seed {seeds}"),
        ]

    def rows(self) -> list[tuple[str, str, str, str]]:
        """The table: a label, our figure, gensim's, and a remark."""

        def row(label: str, show: Callable[[Trainer], str], remark: str = "") -> tuple[str, str, str, str]:
            return label, show(self.ours), show(self.gensim), remark

        rows = [
            ("", OUR_NAME, "gensim", ""),
            row("time", lambda t: f"{t.seconds:,.2f} s", f"{self.speed_up:.1f}x gensim's speed"),
            (
                "first-run compiling",
                f"{self.compile_seconds:,.2f} s",
                "",
                "once on a machine; not in the time",
            ),
            row("words/s", lambda t: f"{t.words_per_second:,.0f}"),
            row("peak memory", lambda t: f"{t.peak_memory / 1e6:,.0f} MB"),
        ]
        if self.ours.loss is not None:
            rows.append(row("loss", lambda t: f"{t.loss:.3f}", "lower is better"))
        for name, score in self.gensim.runs[0].scores.items():
            points = (f"{trainer.scores[name]:.1f}" for trainer in (self.ours, self.gensim))
            rows.append((name, next(points), next(points), f"on {score.covered:,} of {score.total:,}"))
        if self.agreement is not None:
            remark = "with gensim at another seed" if self.gensim_agreement is not None else "with gensim"
            baseline = "" if self.gensim_agreement is None else f"{self.gensim_agreement:.1f}%"
            rows.append(("neighbours shared", f"{self.agreement:.1f}%", baseline, remark))
        return rows

    def notes(self) -> list[str]:
        notes = [f"Not timed: a warm-up of {self.warm_up_seconds:.1f} s for {OUR_NAME}, with the compiling."]
        if self.agreement is not None:
            notes.append(
                "Neighbours shared: how many of a frequent word's 10 nearest a gensim model also finds."
                + " gensim's own figure is what a change of seed alone leaves."
                * (self.gensim_agreement is not None)
            )
        if self.not_covered:
            notes.append(
                f"Left out, as the vocabulary covers too little of them: {', '.join(self.not_covered)}."
            )
        return notes

    def __repr__(self) -> str:
        rows = self.rows()
        width = max(len(row[0]) for row in rows)
        table = [f"{a:<{width}}  {b:>{len(OUR_NAME)}}  {c:>12}   {d}".rstrip() for a, b, c, d in rows]
        return "\n".join([*self.heading(), "", *table, "", *self.notes()])
