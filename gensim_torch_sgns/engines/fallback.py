"""An engine on a GPU that nobody named. Until a batch has trained there, the CPU can take over."""

import itertools
import logging
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from functools import cache
from typing import Any

from .contract import DeviceError, Engine, Layout, Maker, first_line

logger = logging.getLogger(__name__)


class Fallback:
    def __init__(self, open_gpu: Callable[[], Engine], open_cpu: Callable[[], Engine]) -> None:
        self._open_cpu, self._may_switch = open_cpu, True
        try:
            self.engine = open_gpu()
        except Exception as error:  # a broken install, an old driver, a full or faulty GPU
            self._switch(error)

    @property
    def layout(self) -> Layout:
        return self.engine.layout

    def train(self, makers: Iterable[Maker]) -> Generator[float, None, None]:
        makers, untrained = iter(makers), []

        def noted() -> Iterator[Maker]:
            for maker in makers:
                if self._may_switch:
                    untrained.append(maker)
                yield maker

        try:
            with closing(self.engine.train(noted())) as losses:
                for loss in losses:
                    self._may_switch = False
                    untrained.clear()
                    yield loss
        except DeviceError as error:
            if not self._may_switch:
                raise
            self.engine.close()
            self._switch(error.__cause__ or error)
            yield from self.engine.train(itertools.chain(untrained, makers))

    def tables(self) -> dict[str, Any]:
        self._may_switch = False  # the caller would go on editing the old ones
        return self.engine.tables()

    def close(self) -> None:
        self.engine.close()

    def _switch(self, cause: BaseException) -> None:
        _say_once(first_line(cause))
        self.engine, self._may_switch = self._open_cpu(), False


@cache
def _say_once(cause: str) -> None:
    """With callbacks an engine is opened for each epoch."""
    logger.warning("training on the CPU, as the GPU cannot be used: %s", cause)
