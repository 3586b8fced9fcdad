"""A progress bar that costs a short job nothing."""

import sys
import time
from typing import Any

_PATIENCE_SECONDS = 2.0  # a job that is over sooner shows no bar


class Bar:
    """`wanted` is the model's `progress`: None means a long job that someone is watching."""

    def __init__(self, wanted: bool | None, title: str, total: float | None = None) -> None:
        watched = "ipykernel" in sys.modules or getattr(sys.stderr, "isatty", bool)()
        delay = 0.0 if wanted else _PATIENCE_SECONDS if wanted is None and watched else float("inf")
        self._started = time.monotonic()
        self._due = self._started + delay
        self._title, self._total = title, total
        self._bar: Any = None

    def show(self, words: int, done: float = 0.0) -> None:
        """`done` is out of `total`."""
        now = time.monotonic()
        if now < self._due:
            return
        done = min(done, self._total or 0)
        if self._bar is None:
            self._bar = self._open(done)
        speed = words / max(now - self._started, 1e-3)
        self._bar.set_postfix_str(f"{words / 1e6:,.1f}M words, {speed / 1e6:.1f}M/s", refresh=False)
        self._bar.update(done - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()

    def _open(self, done: float) -> Any:
        from tqdm import tqdm

        threadless = type("tqdm", (tqdm,), {"monitor_interval": 0})
        meter = "{percentage:3.0f}%|{bar}| {remaining} left" if self._total else "{elapsed}"
        form = "{desc}: " + meter + "{postfix}"
        return threadless(desc=self._title, total=self._total, initial=done, bar_format=form, miniters=0)
