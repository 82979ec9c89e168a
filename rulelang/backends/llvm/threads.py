"""Shares work out among the cores."""

import os
import threading
from collections.abc import Callable
from time import perf_counter

from rulelang.stdlib.progress import counting

PIECE_SECONDS = 4e-3  # Ctrl-C is noticed between pieces
THREAD_SECONDS = 5e-4  # the least work that repays starting a thread


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def repeat_in_threads(step: Callable[[], bool], threads: int) -> None:
    """Until `step` gives False, or fails in any thread. There is no pool, so a fork has nothing to break."""
    errors: list[BaseException] = []

    def work() -> None:
        try:
            while not errors and step():
                pass
        except BaseException as error:  # noqa: BLE001 (raised below, in the calling thread)
            errors.append(error)

    helpers = [threading.Thread(target=work) for _ in range(threads - 1)]
    try:
        for helper in helpers:
            helper.start()
    except RuntimeError:  # the system allows no more threads, so those that we have do the work
        pass
    except KeyboardInterrupt as interrupt:
        errors.append(interrupt)
    work()
    for helper in helpers:
        if helper.is_alive():  # it may be, even if Ctrl-C cut its `start` short
            helper.join()
    if errors:
        raise errors.pop(0)


def for_each(action: Callable[[int], None], items: range) -> None:
    """Threads take turns at Python's lock, so they are started only if the first item shows that each is long."""
    left, lock = counting("batch", items), threading.Lock()

    def take_next() -> bool:
        with lock:
            item = next(left, None)
        if item is not None:
            action(item)
        return item is not None

    started = perf_counter()
    take_next()
    seconds = perf_counter() - started
    pieces = int((len(items) - 1) * seconds / PIECE_SECONDS) if seconds > THREAD_SECONDS / 5 else 1
    repeat_in_threads(take_next, min(usable_cores(), len(items) - 1, pieces))
