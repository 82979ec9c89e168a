"""For real genes whose range is vast, as it is when -1e16..1e16 stands for "any number"."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rulelang.stdlib.evolution.genes import Array, Gene, Genome, Real
from rulelang.stdlib.evolution.memory import Unfit
from rulelang.stdlib.evolution.scores import Scores
from rulelang.stdlib.evolution.search import Search
from rulelang.stdlib.evolution.task import Task

VAST = 1e9  # times the least size that a gene can have, or times 1 if that is less
ROOM = 100  # A narrowed range reaches at least this many times as far from 0 as the value that it is made for.
TOO_WIDE = 1e6  # times a value, for a range in which to search for it
GLANCE, PATIENCE = 0.05, 1 / 3  # the share of a budget that the first stage gets, and that a later one is sure of
IDLE = 0.1  # of a stage's generations
LEAST_BUDGET, LEAST_EACH = 600, 100  # evaluations: in all, and for a stage


def _is_vast(gene: Gene) -> bool:
    return isinstance(gene, Real) and gene.high - gene.low > VAST * max(1.0, gene.low, -gene.high)


def zooming_search(task: Task, choose: Callable[[Task], Search]) -> "Zooming | None":
    limits = task.plan.stopping
    if task.is_zoomed or not task.is_single or limits.generations or not any(map(_is_vast, task.genome.genes)):
        return None
    return None if limits.evaluations and limits.evaluations < LEAST_BUDGET else Zooming(task, choose)


class Zooming(Search):
    """Methods draw and measure in shares of a range. In a vast one they never try an ordinary number, and can't tell
    3 from 4. So the usual method first has a glance near 0, or at the scale of the known rows. Then it searches the
    whole ranges with all that is left. Only while the best row is of another scale does it start again, at that scale.
    """

    remembered = ("stage", "start", "given", "time_given", "inner")

    def __init__(self, task: Task, choose: Callable[[Task], Search]) -> None:
        super().__init__(task.genome, replace(task.plan.stopping, stall=None), task.seed)
        self._task, self._choose = replace(task, is_zoomed=True), choose
        reals = [gene for gene in task.genome.genes if isinstance(gene, Real)]
        self._is_vast = np.repeat([_is_vast(gene) for gene in reals], [gene.width for gene in reals])
        self.stage, self.start = 0, task.starts  # the rows that this stage starts from
        self._begin()

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.inner.name

    @property
    def description(self) -> str:  # type: ignore[override]
        return self.inner.description + "; vast ranges were searched at several scales" * (self.stage > 1)

    @property
    def has_few_rows(self) -> bool:
        return self.inner.has_few_rows

    @property
    def progress(self) -> float:
        return super().progress or self.inner.progress

    def _narrowed(self, rows: Array) -> Genome:
        genes: list[Gene] = []
        for gene, values in zip(self.genome.genes, self.genome.split(abs(rows).max(axis=0, initial=0.0)), strict=True):
            if isinstance(gene, Real) and _is_vast(gene):
                sizes = np.maximum(values, max(1.0, gene.low, -gene.high))
                reaches = ROOM * 10 ** np.ceil(np.log10(sizes))
                genes += [Real(max(gene.low, -each), min(gene.high, each)) for each in reaches.tolist()]
            else:
                genes.append(gene)
        return Genome(tuple(genes))

    def _begin(self) -> None:
        limits = self.stopping
        if self.stage:
            self.given = int(self.allowance + 1) if limits.evaluations else 0
        else:
            self.given = max(LEAST_EACH, int(GLANCE * (self._task.stopping.evaluations or 0)))
        self.time_given = (
            max((limits.time - self.seconds) * (1 if self.stage else GLANCE), 1e-3) if limits.time else 0.0
        )
        self.rebuild()

    def rebuild(self) -> None:
        is_allowed = self.genome.allows(self.start) if len(self.start) else self.stage < 2
        if not (is_allowed and self.given <= (self._task.stopping.evaluations or 0) and self.time_given >= 0):
            raise Unfit("start")
        genome = self.genome if self.stage == 1 else self._narrowed(self.start)
        limits = replace(self._task.plan.stopping, evaluations=self.given or None, time=self.time_given or None)
        self.inner = self._choose(replace(self._task.planned(stopping=limits), genome=genome, known=self.start))

    def _has_wrong_scale(self) -> bool:
        """Whether a gene of the best row is lost in this stage's range, or is near an end that is not its own."""
        own, box = self.genome.box(Real), self.inner.genome.box(Real)
        values = self.best[self.genome.columns(Real)]
        is_lost = self._is_vast & (box.span > TOO_WIDE * np.maximum(abs(values), 1.0))
        is_high, is_low = (box.high < own.high) & (values > box.high / 2), (box.low > own.low) & (values < box.low / 2)
        return bool((is_lost | is_high | is_low).any())

    def _is_stuck(self) -> bool:
        """Whether to look at the scale before this stage has ended. While it still gains, the scale is no obstacle."""
        spent = max(self.inner.progress, self.inner.seconds / (self.time_given or math.inf))
        is_idle = self.generation - self.improved_at > IDLE * self.inner.generation
        return self.stage > 0 and spent >= PATIENCE and is_idle and self.allowance >= LEAST_EACH

    def prepare(self) -> None:
        self.inner.prepare()

    def propose(self) -> Array:
        return self.ask_of(self.inner)

    def learn(self, rows: Array, scores: Scores) -> None:
        self.inner.tell(scores)
        if not (self.inner.stopped or self._is_stuck()):
            return
        if self.stage and ((self.inner.is_sure and self.stage == 1) or not self._has_wrong_scale()):
            self.stopped = self.inner.stopped.replace("proved", "converged")  # A proof is for those ranges alone.
        elif self.allowance >= 0:
            # What the glance found would only mislead the search of the whole ranges.
            self.stage, self.start = self.stage + 1, self.best[None] if self.stage else self.start
            self._begin()
