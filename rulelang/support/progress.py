"""The line on a terminal that shows what long work is under way, and how far it has come."""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Event, Lock, Thread
from typing import Any

from rulelang.stdlib.progress import WATCHED, Stage, share_done, stage
from rulelang.support.source import printable

PATIENCE = 1.0  # seconds, so quick work shows nothing and does not import tqdm
REDRAWING = 0.2  # seconds


class _Line(Thread):
    """A thread draws it, so its clock runs on while a solver or a compiler reports nothing."""

    def __init__(self, name: str) -> None:
        super().__init__(daemon=True)
        self.stages, self.finished, self.lock = [Stage(name)], Event(), Lock()
        self.bar: Any = None

    def run(self) -> None:
        if self.finished.wait(PATIENCE):
            return
        from multiprocessing import current_process

        from tqdm import tqdm

        if current_process().name != "MainProcess":  # Workers share the terminal, and would draw over each other.
            return
        with self.lock:
            self.bar = tqdm(total=1.0, leave=False, bar_format="{desc}", dynamic_ncols=True)
        while not self.finished.is_set():
            with self.lock:
                self._draw([*self.stages])
            self.finished.wait(REDRAWING)
        self.bar.close()

    def _draw(self, stages: Sequence[Stage]) -> None:
        bar, now, share = self.bar, time.monotonic(), share_done(stages)
        times = bar.format_interval(now - stages[0].started)
        counted = next((each for each in stages if each.done is not None), None)
        if counted and share:
            times += f"<{bar.format_interval((now - counted.started) * (1 - share) / share)}"
        bar.n, bar.bar_format = share, "{desc} " + "{percentage:3.0f}%|{bar}| " * bool(counted) + times + "{postfix}"
        bar.set_description_str(printable(stages[0].note), refresh=False)
        bar.set_postfix_str(printable(", ".join(each.note for each in stages[1:] if each.note)))


_LINE: ContextVar[_Line | None] = ContextVar("line", default=None)


@contextmanager
def working(name: str) -> Iterator[None]:
    """Shows the work inside, if it takes long and standard error is a terminal. Work within work shares the line."""
    if _LINE.get() or not (sys.stderr and sys.stderr.isatty()):
        with stage(name):
            yield
        return
    line = _Line(name)
    line.start()
    outer_line, outer_stages = _LINE.set(line), WATCHED.set(line.stages)
    try:
        yield
    finally:
        _LINE.reset(outer_line)
        WATCHED.reset(outer_stages)
        line.finished.set()
        line.join()


@contextmanager
def line_cleared() -> Iterator[None]:
    """Takes the line away while something is printed in the middle of work."""
    line = _LINE.get()
    with line.lock if line else Lock():
        if line and line.bar is not None:
            line.bar.clear()
        yield
