"""Shares work out among the cores."""

import os
import threading
from collections.abc import Callable
from contextvars import copy_context
from time import perf_counter

from rulelang.stdlib.progress import counting

PIECE_SECONDS = 4e-3  # Ctrl-C is noticed between pieces
THREAD_SECONDS = 5e-4  # the least work that repays starting a thread
LONG_SECONDS = 0.5  # Ctrl-C does not wait for a row that may take longer.


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def repeat_in_threads(step: Callable[[], bool], threads: int, may_be_long: bool = False) -> None:
    """Until `step` gives False, or fails in any thread. There is no pool, so a fork has nothing to break.

    Machine code is deaf to Ctrl-C. So if a step `may_be_long`, the caller only waits, and Ctrl-C leaves that step behind.
    """
    errors: list[BaseException] = []

    def work() -> None:
        try:
            while not errors and step():
                pass
        except BaseException as error:  # noqa: BLE001 (raised below, in the calling thread)
            errors.append(error)

    count = threads if may_be_long else threads - 1
    helpers = [threading.Thread(target=copy_context().run, args=[work], daemon=True) for _ in range(count)]
    try:
        for helper in helpers:
            helper.start()
        for helper in helpers if may_be_long else ():
            while helper.is_alive():
                helper.join(0.1)  # On Windows, a wait with no end is deaf too.
    except RuntimeError:  # the system allows no more threads, so those that we have do the work
        pass
    except KeyboardInterrupt as interrupt:
        errors.append(interrupt)
    work()
    for helper in helpers:
        if helper.is_alive() and not (errors and may_be_long):  # it may be, even if Ctrl-C cut its `start` short
            helper.join()
    if errors:
        errors.append(Exception())  # A thread that is left behind must still find one.
        raise errors.pop(0)


def for_each(action: Callable[[int], None], items: range, may_be_long: bool = False) -> None:
    """Threads take turns at Python's lock, so they are started only if the first item shows that each is long."""
    left, lock = counting("batch", items), threading.Lock()

    def take_next() -> bool:
        with lock:
            item = next(left, None)
        if item is not None:
            action(item)
        return item is not None

    def take_first() -> bool:
        take_next()
        return False

    started = perf_counter()
    repeat_in_threads(take_first, 1, may_be_long)
    seconds = perf_counter() - started
    pieces = int((len(items) - 1) * seconds / PIECE_SECONDS) if seconds > THREAD_SECONDS / 5 else 1
    repeat_in_threads(take_next, min(usable_cores(), len(items) - 1, pieces), may_be_long)
