"""What all searches share: asking and telling, the best so far, the history, and when to stop."""

import math
import time
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import ClassVar

import numpy as np

from rulelang.stdlib.evolution.genes import Array, Genome, Structure
from rulelang.stdlib.evolution.memory import Remembering
from rulelang.stdlib.evolution.scores import TOLERANCE, Scores
from rulelang.stdlib.limits import MOST_ENTRIES

AGREED = 1e-5  # Runs that end further apart than this share of a search's whole gain have found different things.


@dataclass(frozen=True)
class Stopping:
    """A search ends at the first of these that it meets."""

    evaluations: int | None = None
    generations: int | None = None  # the first, random one counts
    target: float | None = None  # a feasible value this low or lower
    stall: int | None = None  # generations in a row that found nothing better
    time: float | None = None  # seconds

    @property
    def has_budget(self) -> bool:
        return self.evaluations is not None or self.generations is not None

    def or_evaluations(self, usual: int) -> "Stopping":
        """With this budget, unless it has one or a time."""
        return self if self.has_budget or self.time is not None else replace(self, evaluations=usual)


def _stride(generations: int) -> int:
    """The least power of two that keeps a history of so many within its limit."""
    return 1 << (max(generations - 1, 0) // MOST_ENTRIES).bit_length()


@lru_cache(maxsize=64)
def _equal_shares(count: int) -> Array:
    """Weights for a mean, which is then quick and can't overflow."""
    return np.full(count, 1 / count)


class Search(Remembering, ABC):
    """Used as `while not search.stopped: search.tell(score(search.ask()))`. Take its `state` after a `tell`.

    A subclass writes `propose` and `learn`, draws only from `generator`, and lists what it changes in `remembered`.
    One that scores rows for itself, as in a compiled loop, does so in `propose`: it keeps within `allowance`, says how
    many with `spend`, and proposes the best of them. Ctrl-C waits for `propose`, so it should take well under a second.
    """

    method = ""  # its key in `METHODS`
    is_single_pass = False  # It tries each row once, and so leaves no trail of nearly best rows to fall back on.
    is_sure = False  # It has just stopped on an exact fit, or on the optimum of a convex problem.
    name: str  # of the method, for the report
    description: str  # its operators and sizes, as a phrase

    remembered: ClassVar[tuple[str, ...]] = (
        *("generator", "evaluations", "generation", "improved_at", "seconds", "stopped"),
        *("best", "best_scores", "evaluation_history", "best_history", "mean_history"),
    )

    def __init__(self, genome: Genome, stopping: Stopping, seed: int, objective_count: int = 1) -> None:
        self.genome, self.stopping = genome, stopping
        self.generator = np.random.default_rng(seed)
        self.evaluations = self.generation = self.improved_at = 0
        self.seconds = 0.0
        self.stopped = ""  # why: a field of `Stopping`, "converged", or "proved" to be the best
        self.best = np.zeros(genome.width)  # the best row so far; the nearest miss if none was feasible
        self.best_scores = Scores.worst(1, objective_count)
        # An entry for each generation, of the first objective; NaN where nothing was feasible.
        self.evaluation_history: list[int] = []
        self.best_history: list[float] = []
        self.mean_history: list[float] = []
        self._proposed = np.zeros((0, genome.width))
        self._has_sizes = genome.has(Structure)
        self._clock: float | None = None

    def is_sound(self) -> bool:
        entries = -(-self.generation // _stride(self.generation))
        histories = self.evaluation_history, self.best_history, self.mean_history
        is_ended_well = self.stopped in ("", "converged", "proved", *vars(self.stopping)) and (
            self.stopped or not self._limit_met()
        )
        has_best = not self.generation or self.genome.allows(self.best[None])
        return bool(is_ended_well) and has_best and all(len(each) == entries for each in histories)

    @property
    def has_few_rows(self) -> bool:
        """Whether it now proposes too few rows to repay compiling their score."""
        return False

    def prepare(self) -> None:
        """Long work for the next `propose`. Ctrl-C ends it at once, so it must change nothing that is remembered."""

    @abstractmethod
    def propose(self) -> Array:
        """The next generation's candidates: at least one row."""

    @abstractmethod
    def learn(self, rows: Array, scores: Scores) -> None:
        """Take in what was proposed. Rows beyond the budget have the worst score. It may set `stopped`."""

    @property
    def allowance(self) -> float:
        """How many rows `propose` may score for itself, and leave one evaluation for what it proposes."""
        return (self.stopping.evaluations or math.inf) - self.evaluations - 1

    def spend(self, count: int) -> None:
        """Count rows that `propose` has scored for itself."""
        assert count <= self.allowance
        self.evaluations += count

    def ask_of(self, inner: "Search") -> Array:
        """For `propose`, while another search does the work."""
        before, rows = inner.evaluations, inner.ask()
        self.spend(inner.evaluations - before)
        return rows

    def ask(self) -> Array:
        """Rows to score. Don't change them."""
        self._clock = self._clock or time.monotonic()
        self._proposed = self.propose()
        limit = self.stopping.evaluations
        return self._proposed if limit is None else self._proposed[: limit - self.evaluations]

    def tell(self, scores: Scores) -> None:
        count = len(scores)
        self.evaluations += count
        self.generation += 1
        self._record(self._proposed, scores)
        if unscored := len(self._proposed) - count:
            scores = Scores.joined(scores, Scores.worst(unscored, scores.objectives.shape[1]))
        self.learn(self._proposed, scores)
        now = time.monotonic()
        self.seconds += now - (self._clock or now)
        self._clock = now
        limit = self._limit_met()
        self.stopped = "proved" if self.stopped == "proved" and limit != "target" else limit or self.stopped

    @property
    def value(self) -> float:
        """The first objective of `best`."""
        return float(self.best_scores.objectives.item(0))

    @property
    def violation(self) -> float:
        """Of `best`: 0 if anything feasible was found, infinite if nothing had a score."""
        return float(self.best_scores.violation.item(0))

    def matches_best(self, value: float, share: float) -> bool:
        """Whether a run has ended as low as the best. What the search has gained sets a scale too, or all runs would
        seem to agree on an objective that is tiny, or has a large constant term."""
        usual = max(filter(math.isfinite, self.mean_history), default=self.value)
        most = max(AGREED * abs(usual - self.value), 4 * TOLERANCE * abs(self.value))
        return math.isclose(value, self.value, rel_tol=share, abs_tol=1e-12) and abs(value - self.value) <= most

    @property
    def front(self) -> tuple[Array, Scores]:
        """The rows that no other beats in every objective, in the order of the first, and their scores."""
        return self.best[None], self.best_scores

    @property
    def by_size(self) -> tuple[Array, Scores]:
        """Formulas of other sizes that the best was chosen from."""
        return self.best[None][:0], self.best_scores[:0]

    @property
    def progress(self) -> float:
        """The share of the budget that is spent. Time is left out, so that it can't change a search's course."""
        limits = self.stopping
        return max(
            self.evaluations / (limits.evaluations or math.inf), self.generation / (limits.generations or math.inf)
        )

    @property
    def generation_history(self) -> list[int]:
        """The generations that the history has entries for."""
        stride = _stride(self.generation)
        return [*range(stride, self.generation, stride), self.generation] if self.generation else []

    def _thin_history(self) -> None:
        """Before a new entry. The latest is always kept, whatever the stride."""
        previous = self.generation - 1
        for entries in (self.evaluation_history, self.best_history, self.mean_history):
            if previous % _stride(previous):
                entries.pop()
            if _stride(self.generation) > _stride(previous):
                del entries[::2]

    def _record(self, rows: Array, scores: Scores) -> None:
        values, sizes = scores.values, self.genome.size(rows[: len(scores)]) if self._has_sizes else None
        are_feasible = scores.are_feasible
        tie_breakers = () if sizes is None else (sizes,)
        first = values.argmin() if are_feasible and not tie_breakers else scores.order(*tie_breakers)[0]
        found, held = (scores.violation.item(first), values.item(first)), (self.violation, self.value)
        if found < held:
            self.improved_at = self.generation
        is_smaller = sizes is not None and found == held and sizes[first] < self.genome.size(self.best[None])[0]
        if found < held or is_smaller or self.generation == 1:
            self.best, self.best_scores, held = rows[first].astype(float), scores[first : first + 1], found
        feasible = values if are_feasible else values[scores.violation == 0]
        if self.generation > MOST_ENTRIES:
            self._thin_history()
        self.evaluation_history.append(self.evaluations)
        self.best_history.append(math.nan if held[0] else held[1])
        self.mean_history.append(float(feasible.dot(_equal_shares(len(feasible)))) if len(feasible) else math.nan)

    def _limit_met(self) -> str:
        limits = self.stopping
        if limits.target is not None and not self.violation and self.value <= limits.target:
            return "target"
        if limits.evaluations is not None and self.evaluations >= limits.evaluations:
            return "evaluations"
        if limits.generations is not None and self.generation >= limits.generations:
            return "generations"
        if limits.stall is not None and self.generation - self.improved_at >= limits.stall:
            return "stall"
        return "time" if limits.time is not None and self.seconds >= limits.time else ""
