"""The epoch loop: a corpus's words, in batches, to an engine."""

import warnings
from contextlib import ExitStack, closing

from ..corpus import Corpus
from ..distributed import Solo
from ..engines.contract import Batch, Engine
from ..engines.selection import open_engine
from ..subwords.engine import SubwordEngine
from .contract import Job, Supervisor
from .divergence import Probe, are_finite
from .epoch import Epoch


class Loop:
    """One run. It may be trained in several stretches, and the job may change between them."""

    def __init__(self, corpus: Corpus, team: Solo, supervisor: Supervisor) -> None:
        self._corpus, self._team, self._supervisor = corpus, team, supervisor
        self._probe: Probe | None = None

    def train(self, job: Job, epochs: range) -> None:
        engine: Engine

        def set_probe(batch: Batch) -> None:
            self._probe = Probe(batch, engine.layout, job.task, job.weights)

        task, team = job.task, self._team
        team.share_weights([*job.weights._replace(locks=None), *(job.parts or ())[:2]])  # type: ignore[arg-type]
        with ExitStack() as stack:
            undo = stack.enter_context(ExitStack())  # after the copy back, which may fail too
            engine = stack.enter_context(closing(open_engine(task, job.weights, job.engine, job.device)))
            engine = stack.enter_context(team.replica(engine, task))
            if job.parts:
                engine = subwords = SubwordEngine(engine, task, job.parts, team)
                undo.push(subwords.undo_if_lost)
            for number in epochs:
                epoch = Epoch(number, job, self._corpus, engine, team, self._supervisor)
                epoch.train(None if self._probe else set_probe)

    def check_health(self, job: Job, is_last: bool, alpha: float) -> None:
        """The loss is judged at the end only: a run can recover as its learning rate falls."""
        advice = f"Use a lower alpha than {alpha:g}"
        if job.task.epoch_words >= len(job.weights.inputs) and not are_finite(job.weights):
            raise FloatingPointError(f"training diverged: the weights are not finite. {advice}")
        if not is_last:
            return
        # Each rank with words has its own probe. Half of them decide for all.
        verdict = (True, *self._probe.verdict(job.weights)) if self._probe else (False, False, False)
        probes, unstable, diverged = self._team.total(verdict)
        symptom = "the loss is far above an untrained model's"
        if diverged and 2 * diverged >= probes:
            raise FloatingPointError(f"training diverged: {symptom}. {advice}")
        if unstable and 2 * unstable >= probes:
            warnings.warn(f"training was unstable: {symptom}. {advice}", RuntimeWarning, stacklevel=5)
