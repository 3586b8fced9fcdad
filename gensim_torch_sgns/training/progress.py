"""A progress bar that costs a short job nothing."""

import sys
import time
from typing import Any, Self

from numba.core import event

_PATIENCE_SECONDS = 2.0  # a job that is over sooner shows no bar
_LONG_COMPILE_SECONDS = 1.0
_COMPILING = "numba:run_pass"  # some event of this kind comes every few milliseconds of a compile


class Bar(event.Listener):
    """`wanted` is the model's `progress`: None means a long job that someone is watching."""

    def __init__(self, wanted: bool | None, title: str, total: float | None = None) -> None:
        watched = "ipykernel" in sys.modules or getattr(sys.stderr, "isatty", bool)()
        delay = 0.0 if wanted else _PATIENCE_SECONDS if wanted is None and watched else float("inf")
        self._started = time.monotonic()
        self._due = self._started + delay
        self._title, self._total = title, total
        self._bar: Any = None
        self._compiling_since: float | None = None

    def __enter__(self) -> Self:
        if self._due < float("inf"):
            event.register(_COMPILING, self)
        return self

    def __exit__(self, *error: object) -> None:
        if self._due < float("inf"):
            event.unregister(_COMPILING, self)
        if self._bar is not None:
            self._bar.close()

    def on_start(self, compiler_pass: object) -> None:
        self._compiling_since = self._compiling_since or time.monotonic()

    def on_end(self, compiler_pass: object) -> None:
        if self._compiling_since and time.monotonic() > self._compiling_since + _LONG_COMPILE_SECONDS:
            self._bar = self._open(0) if self._bar is None else self._bar
            self._bar.set_postfix_str("compiling, the first time only", refresh=False)
            self._bar.update(0)

    def show(self, words: int, done: float = 0.0) -> None:
        """`done` is out of `total`."""
        now, self._compiling_since = time.monotonic(), None
        if now < self._due and self._bar is None:
            return
        done = min(done, self._total or 0)
        if self._bar is None:
            self._bar = self._open(done)
        speed = words / max(now - self._started, 1e-3)
        self._bar.set_postfix_str(f"{words / 1e6:,.1f}M words, {speed / 1e6:.1f}M/s", refresh=False)
        self._bar.update(done - self._bar.n)

    def _open(self, done: float) -> Any:
        from tqdm import tqdm

        threadless = type("tqdm", (tqdm,), {"monitor_interval": 0})
        meter = "{percentage:3.0f}%|{bar}| {remaining} left" if self._total else "{elapsed}"
        form = "{desc}: " + meter + "{postfix}"
        return threadless(desc=self._title, total=self._total, initial=done, bar_format=form, miniters=0)
