"""For real genes whose range is vast, as it is when -1e16..1e16 stands for "any number"."""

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
STAGES, LEAST_EACH = 3, 200  # A budget is shared by so many stages, if it gives each so many evaluations.


def _is_vast(gene: Gene) -> bool:
    return isinstance(gene, Real) and gene.high - gene.low > VAST * max(1.0, gene.low, -gene.high)


def zooming_search(task: Task, choose: Callable[[Task], Search]) -> "Zooming | None":
    limits = task.plan.stopping
    if task.is_zoomed or not task.is_single or limits.generations or not any(map(_is_vast, task.genome.genes)):
        return None
    return None if limits.evaluations and limits.evaluations < STAGES * LEAST_EACH else Zooming(task, choose)


class Zooming(Search):
    """Methods draw and measure in shares of a range. In a vast one they never try an ordinary number, and can't tell
    3 from 4. So unless the usual method is sure of what it finds in the whole ranges, it searches again near 0, and
    then at the scale of the best row, until that scale stays the same.
    """

    remembered = ("stage", "start", "given", "time_given", "inner")

    def __init__(self, task: Task, choose: Callable[[Task], Search]) -> None:
        super().__init__(task.genome, replace(task.plan.stopping, stall=None), task.seed)
        self._task, self._choose = replace(task, is_zoomed=True), choose
        self.stage, self.start = 0, task.starts  # the best rows when this stage began
        self._begin()

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.inner.name

    @property
    def description(self) -> str:  # type: ignore[override]
        return self.inner.description + "; vast ranges were searched at several scales" * bool(self.stage)

    @property
    def has_few_rows(self) -> bool:
        return self.inner.has_few_rows

    def _narrowed(self, row: Array) -> Genome:
        genes: list[Gene] = []
        for gene, values in zip(self.genome.genes, self.genome.split(row), strict=True):
            if isinstance(gene, Real) and _is_vast(gene):
                sizes = np.maximum(abs(values.clip(gene.low, gene.high)), 1.0)
                reaches = ROOM * 10 ** np.ceil(np.log10(sizes))
                genes += [Real(max(gene.low, -each), min(gene.high, each)) for each in reaches.tolist()]
            else:
                genes.append(gene)
        return Genome(tuple(genes))

    def _begin(self) -> None:
        """The stage gets its share of the evaluations and of the time that are left."""
        limits, stages = self.stopping, max(1, STAGES - self.stage)
        self.given = int(self.allowance + 1) // stages if limits.evaluations else 0
        self.time_given = max((limits.time - self.seconds) / stages, 1e-3) if limits.time else 0.0
        self.rebuild()

    def rebuild(self) -> None:
        is_allowed = self.genome.allows(self.start) if len(self.start) else not self.stage
        if not (is_allowed and self.given <= (self.stopping.evaluations or 0) and self.time_given >= 0):
            raise Unfit("start")
        scale = self.start[0] if self.stage > 1 else np.zeros(self.genome.width)
        genome = self._narrowed(scale) if self.stage else self.genome
        limits = replace(self._task.plan.stopping, evaluations=self.given or None, time=self.time_given or None)
        known = [row for row in self.start if genome.allows(row[None])]
        self.inner = self._choose(replace(self._task.planned(stopping=limits), genome=genome, known=known))

    def prepare(self) -> None:
        self.inner.prepare()

    def propose(self) -> Array:
        return self.ask_of(self.inner)

    def learn(self, rows: Array, scores: Scores) -> None:
        self.inner.tell(scores)
        if not self.inner.stopped:
            return
        is_settled = self.stage > 1 and self._narrowed(self.best) == self.inner.genome
        if is_settled or (self.inner.is_sure and not self.stage):
            self.stopped = self.inner.stopped.replace("proved", "converged")  # A proof is for those ranges alone.
        elif self.allowance >= 0:
            self.stage, self.start = self.stage + 1, self.best[None]
            self._begin()
