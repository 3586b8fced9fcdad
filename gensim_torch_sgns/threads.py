"""Plain threads, for work that releases the GIL."""

import functools
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _allowed_cores())


@functools.cache
def _allowed_cores() -> int:
    """Within a container's CPU quota."""
    from loky import cpu_count

    return cpu_count()


@contextmanager
def thread_pool(threads: int) -> Iterator[ThreadPoolExecutor]:
    """A pool that leaves no thread, even if Ctrl-C comes while one is started or joined."""
    name = f"{__package__}-{os.urandom(4).hex()}"
    pool = ThreadPoolExecutor(threads, thread_name_prefix=name)
    try:
        yield pool
        pool.shutdown()
    finally:
        pool.shutdown(cancel_futures=True)
        for thread in threading.enumerate():
            if thread.name.startswith(name):
                time.sleep(0.05)  # it cannot be joined until it has begun
                with suppress(RuntimeError):
                    thread.join()


def ordered_map[Item, Result](
    work: Callable[[Item], Result],
    items: Iterable[Item],
    threads: int,
    ahead: int = 0,
    abort: Callable[[], None] = lambda: None,
) -> Generator[Result, None, None]:
    """`map` on `threads` threads (0: in the caller's), at most `ahead` items ahead, or two a thread.

    `items` is iterated in the caller's thread. On an error or an early close, `abort` is called
    to cut short the work that is running; no thread outlives the generator.
    """
    if not threads:
        yield from map(work, items)
        return
    pending: deque[Future[Result]] = deque()
    with thread_pool(threads) as pool:
        try:
            for item in items:
                pending.append(pool.submit(work, item))
                while pending and (len(pending) > max(ahead, 2 * threads) or pending[0].done()):
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        except BaseException:
            abort()
            raise
