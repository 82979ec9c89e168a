"""For real genes when each evaluation counts: methods take turns, and those that do best get most of the budget."""

import math
from typing import Protocol

import numpy as np
from numpy.random import Generator

from rulelang.stdlib.evolution.covariance import Covariance, least_population, levels_off
from rulelang.stdlib.evolution.genes import Array, Real
from rulelang.stdlib.evolution.lines import Lines
from rulelang.stdlib.evolution.quadratic import HUGE, Quadratic, star
from rulelang.stdlib.evolution.scores import Scores
from rulelang.stdlib.evolution.search import Search
from rulelang.stdlib.evolution.task import Task

MOST_GENES = 100  # Fitting a model takes time as the cube of the genes.
SMALL_EACH, SMALL = 100, 1000  # A budget is small if it is no more than this for each gene, and this in all.
DESCENT, RESTART, LINES, CMA, STARTS, STAR = range(6)  # whose turn it is
NAMES = {DESCENT: "a quadratic model", LINES: "line searches", CMA: "CMA-ES"}
RADIUS = 0.25  # of the first steps, as a share of each gene's range. From a known design they are half as long.
SPREADS = (0.2, 0.1, 0.02, 0.1)  # of CMA-ES's runs in rotation: from anywhere, and then about the best row
FAIR_TRIES = 25  # Beyond so many, restarts that have only come near the best row soon lose their share.
CHOSEN = 0.005  # a spread so small that a run has chosen its valley
NEARBY, CRAWLING = 0.01, 1e-3  # distances, as such shares
LONGEST_DESCENT, CLOSING = 0.4, 0.12  # shares of the budget: for the descent before CMA-ES, and for it at the end
# A run is given up if, over so many generations, it has gained less than this share of what it lags the best row by.
HOPELESS = {RESTART: (8, 0.2), CMA: (8, 0.04)}


class Run(Protocol):
    """One method's search of the unit cube."""

    @property
    def is_finished(self) -> bool: ...
    def propose(self, generator: Generator) -> Array: ...
    def learn(self, scores: Scores) -> None: ...


def relay_search(task: Task) -> "Relay | None":
    width, budget = task.genome.width, task.stopping.evaluations or 0
    if not task.is_free or task.has_requirements or not len(task.genome.columns(Real)) == width <= MOST_GENES:
        return None
    is_scarce = task.is_costly or budget <= min(SMALL, SMALL_EACH * width)
    return Relay(task) if is_scarce and budget >= 3 * (width + 1) + len(task.starts) else None


class Relay(Search):
    """A star of points about the middle, or about the best known design, shows whether the objective is a sum of one
    term for each gene. If so, line searches go first. Then a quadratic model descends, and then these share the rest:

    - CMA-ES with a large population, which sees the broad lie of the land beneath small valleys;
    - the model again from anywhere, for land that has no such lie;
    - line searches through each new best row, for genes that hardly interact.
    """

    description = "in turn, to make the most of each evaluation"
    remembered = (
        *("descent", "restart", "lines", "covariance", "turn", "recent", "turns", "spent", "lowest"),
        *("usual", "anchor", "anchored_at", "agreements", "agreed"),
    )

    def __init__(self, task: Task) -> None:
        super().__init__(task.genome, task.stopping, task.seed)
        self.starts, self.may_converge = task.starts, task.may_converge
        self.box, self.width, self.budget = task.genome.box(Real), task.genome.width, task.stopping.evaluations or 0
        self.descent, self.restart, self.lines = Quadratic(self.width), Quadratic(self.width), Lines(self.width)
        self.covariance = Covariance(np.zeros(self.width))
        self._runs: tuple[Run, ...] = self.descent, self.restart, self.lines, self.covariance
        self.turn = STARTS if len(self.starts) else STAR
        self.recent: list[float] = []  # the best value of each generation of this turn
        # For each method: how many turns it has ended, their evaluations, and the best value that they reached.
        self.turns, self.spent, self.lowest = np.zeros(4, int), np.zeros(4, int), np.full(4, HUGE)
        self.usual = 0.0  # the median value of the star
        self.anchor, self.anchored_at = np.zeros(self.width), 0  # where the best row last moved far to, and when
        self.agreements, self.agreed = 0, HUGE  # how many runs have ended at this value

    @property
    def name(self) -> str:  # type: ignore[override]
        *others, last = [name for turn, name in NAMES.items() if self.spent[turn]] or [NAMES[DESCENT]]
        return f"{', '.join(others)} and {last}" if others else last

    @property
    def _left(self) -> int:
        return self.budget - self.evaluations

    @property
    def _point(self) -> Array:
        return np.asarray(np.clip(self.box.to_unit(self.best), 0, 1))

    def is_sound(self) -> bool:
        has_turn = self.turn <= STAR and (self.turn != STARTS or len(self.starts) > 0)
        has_lines = self.turn != LINES or len(self.lines.places) > 0
        return super().is_sound() and has_turn and has_lines and self.covariance.size <= 50 * self.width

    def propose(self) -> Array:
        if self.turn == STARTS:
            return self.starts
        if self.turn != STAR:
            return self.box.from_unit(self._runs[self.turn].propose(self.generator))
        centre, radius = (self._point, RADIUS / 2) if len(self.starts) else (np.full(self.width, 0.5), RADIUS)
        self.descent.begin(centre, radius * self.generator.uniform(0.8, 1.2))
        points = star(centre, self.descent.radius)
        self._star = np.vstack([points, points[1 : self.width + 1].diagonal()])  # The last takes all the first steps.
        return self.box.from_unit(self._star)

    def learn(self, rows: Array, scores: Scores) -> None:
        if self.turn == STARTS:
            self.turn = STAR
        elif self.turn == STAR:
            self._open(np.clip(scores.values, -HUGE, HUGE))
        else:
            self.covariance.is_accelerated = not self.turns[CMA]
            self._runs[self.turn].learn(scores)
            self.spent[self.turn] += len(rows)
            self.recent.append(float(np.clip(scores.values.min(), -HUGE, HUGE)))
            if self.turn == CMA:
                self._thin_population()
            is_hopeless = self.turn in HOPELESS and levels_off(self.recent, *HOPELESS[self.turn], self.value)
            if self._runs[self.turn].is_finished or is_hopeless or self._must_yield():
                self._end_turn()

    def _open(self, values: Array) -> None:
        width, rises = self.width, values[1 : self.width + 1] - values[0]
        self.usual = float(np.median(values))
        is_sum = abs(values[-1] - values[0] - rises.sum()) < 1e-9 * np.abs(rises).sum() and values.max() < HUGE
        if is_sum:
            self.turn = LINES
            self.lines.begin(self._star[0], values[0], patience=int(np.clip(self._left // (5 * width), 10, 150)))
            for arms in (slice(1, width + 1), slice(width + 1, -1)):
                self.lines.keep(self._star[arms].diagonal(), values[arms])
        else:
            self.turn = DESCENT
            self.descent.keep(self._star, values)
            if self.descent.is_finished:  # Too few of them have a value.
                self._end_turn()

    def _thin_population(self) -> None:
        """So that CMA-ES converges in time, and spends little on a valley that it has already chosen."""
        run, least = self.covariance, least_population(self.width)
        if not run.hasten(self._left, least) and run.size > 6 * least and run.sigma * run.scales.max() < CHOSEN:
            run.size = max(6 * least, run.size * 2 // 3)

    @property
    def _descent_leads(self) -> bool:
        return not self.descent.is_finished and self.value in self.descent.values[:1]

    def _must_yield(self) -> bool:
        """The descent pauses for CMA-ES once it only crawls, and goes on in the end if nothing has beaten it."""
        if self.turn == CMA:
            return self._left < CLOSING * self.budget and self._descent_leads
        if self.turn != DESCENT or self.turns[CMA] or self._left < 300 * self.width:
            return False
        if np.abs(self._point - self.anchor).max() > CRAWLING:
            self.anchor, self.anchored_at = self._point, self.evaluations
        is_crawling = self.evaluations - self.anchored_at > 30 * self.width
        return is_crawling or self.evaluations > LONGEST_DESCENT * self.budget

    def _end_turn(self) -> None:
        ending, self.recent = min(self.recent, default=HUGE), []
        self.turns[self.turn] += 1
        self.lowest[self.turn] = min(self.lowest[self.turn], ending)
        if not self._is_best(self.agreed):
            self.agreements, self.agreed = 0, min(self.value, HUGE)
        self.agreements += self.turn in (RESTART, CMA) and self._is_best(ending)
        is_one_valley = self.agreements > self.turns[RESTART]  # Otherwise every spread must have had its try.
        if self.may_converge and self.agreements >= 4 and (is_one_valley or self.turns[CMA] > len(SPREADS)):
            self.stopped = "converged"
        self.turn = self._next_turn()
        if self.turn == DESCENT and not len(self.descent.points):
            self.descent.begin(self._point, NEARBY)
        elif self.turn == RESTART:
            self.restart.begin(self.generator.uniform(0.05, 0.95, self.width), RADIUS / 2)
        elif self.turn == LINES:
            self.lines.begin(self._point, self.value, patience=20)
        elif self.turn == CMA:
            self._begin_covariance()

    def _is_best(self, value: float) -> bool:
        return self.matches_best(value, 1e-9)

    def _next_turn(self) -> int:
        suits_covariance = self.descent.is_blocked or self._left > (100 if self.turns[CMA] else 40) * self.width
        if not self.turns[DESCENT] or (self._descent_leads and self.turns[CMA]):
            return DESCENT
        if suits_covariance and not self.turns[CMA]:
            return CMA
        shares = {RESTART: self._restarts_share()}
        if suits_covariance:
            shares[CMA] = 1
        if np.abs(self._point - self.lines.centre).max() > NEARBY and self._left > 40 * self.width:
            shares[LINES] = 1 if self.lowest[LINES] == self.value else 0.02
        return min(shares, key=lambda turn: self.spent[turn] / shares[turn])

    def _restarts_share(self) -> float:
        """Beside that of CMA-ES. They get a few tries in any case, and more the nearer they have come to the best row."""
        tries, gain = int(self.turns[RESTART]) + 1, self.usual - self.value if self.value < HUGE else 0.0
        lag = float(self.lowest[RESTART]) - self.value
        nearness = gain / lag if lag > 0 else math.inf
        return max(min(2, 0.02 * nearness * min(1, FAIR_TRIES / tries) ** 4), 1.5 / tries)

    def _begin_covariance(self) -> None:
        """The first run is small enough to finish. Most later ones look about the best row, for a better valley."""
        least, turns = least_population(self.width), self.turns[CMA]
        if not turns:
            size, centre = min(6 * least, self._left // (24 * self.width)), (self._point + 0.5) / 2
        else:
            size = min(20 * self.width * (1 + turns // 4), 50 * self.width, self._left // (70 + 8 * self.width))
            centre = self._point if turns % len(SPREADS) else self.generator.uniform(0.3, 0.7, self.width)
        self.covariance.begin(centre, np.full(self.width, SPREADS[turns % len(SPREADS)]), max(least, size))
