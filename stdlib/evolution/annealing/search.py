"""Simulated annealing that sets its own temperature, penalties, mix of moves and length."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from rulelang.stdlib.evolution.annealing.chain import ROUNDING, Chain, Climate, State
from rulelang.stdlib.evolution.annealing.moves import moves_of, neighbour_count
from rulelang.stdlib.evolution.genes import Array
from rulelang.stdlib.evolution.scores import Scores
from rulelang.stdlib.evolution.search import Search
from rulelang.stdlib.evolution.task import Formula, Task

SWEEPS = 6000  # A default budget tries each neighbour this often,
WORK = 9e10  # unless that takes more operations than this,
MOST_WORK = 2e11  # or than this, for a problem so large that it would get fewer than `FEW_SWEEPS`.
FEW_SWEEPS = 300
MOVE_COST = 600  # in operations, beside the score
SLICE_WORK, LONGEST_SLICE = 4e8, 32_768  # for one generation, in operations and in moves
SLICES = 20  # in a run, at least
FIRST_SWEEPS, GROWTH = 5, 3  # the length of the first run, and of each beside the last
LONG_SWEEPS, SLOW_GROWTH = 100, 1.25  # Once runs are this long, several are surer than one that is longer still.
SHORTER = 0.2  # the length of the kind of run that suits less, beside that of the other
TIES, FEW_TIES = 5, 3  # runs that must end on the best value for the search to converge: compiled, and not
FAR, NEARER = 10, 0.9  # A miss of so many small changes is far, and this share of it would be a gain.
BATCHES = 4, 32  # the fewest and the most neighbours in a generation, if they are scored outside the loop
SAMPLE = 8  # random rows in the first generation
EVEN_SHARE = 0.25  # of the moves, which is shared equally among their kinds
PLATEAU = 0.4  # An objective has plateaus if this share of the moves leave it level.
# Order sets in between warm and cool, so most of a run lies there. It starts far warmer, and ends far cooler.
STAGES = 0, 0.03, 0.15, 0.85, 0.97, 1
HOTTEST, WARM = 0.4, 0.007  # shares of the uphill moves that are kept
COOL = 3.5  # uphill moves that are kept, if each neighbour is tried once


class Annealing(Search):
    """Runs from hot to cold, each longer than the last, so an easy problem ends soon and a hard one has an early answer.

    Under requirements, two kinds of run take turns. One anneals the objective with penalties. The other *squeezes*: it
    holds the objective below the best so far, and anneals the misses. That finds a first feasible row, and serves an
    objective with wide plateaus, such as a count of bins. The kind that suits gets the longer runs.
    """

    name = "simulated annealing"
    remembered = (
        *("current", "run_best", "numbers", "travel", "tries", "shares"),
        *("length", "run_length", "done", "is_squeezing", "has_plateaus", "record", "ties_left"),
        *("nearest", "far_runs"),
    )

    def __init__(self, task: Task, formula: Formula | None) -> None:
        genome, stopping = task.genome, task.stopping
        self._neighbours, self._starts = neighbour_count(genome), task.starts
        self._is_compiled, self._has_requirements = formula is not None, task.has_requirements
        self._may_give_up = self._is_compiled and not task.plan.stopping.has_budget
        self._usual_budget, self._slice, misses = stopping.evaluations or 0, 2 * BATCHES[1], 1
        if formula:
            cost, misses = formula.kernel.program.cost + MOVE_COST, len(formula.kernel.program.outputs) - 1
            work = min(max(WORK, FEW_SWEEPS * self._neighbours * cost), MOST_WORK)
            self._usual_budget = max(int(min(SWEEPS * self._neighbours, work / cost)), 10_000)
            self._slice = max(1, min(int(SLICE_WORK / cost), LONGEST_SLICE, self._usual_budget // 100))
            if not task.plan.stopping.has_budget:
                stopping = replace(stopping, evaluations=self._usual_budget)
        super().__init__(genome, stopping, task.seed)
        moves, misses = moves_of(genome, task.row_lengths), misses * task.has_requirements
        self._chain = Chain(genome, moves, formula, misses, self._slice)
        self._listed = np.zeros(0, int)  # the moves whose rows are being scored outside the loop
        self.description = f"{len(moves)} kinds of move"

        self.current, self.run_best = np.zeros(genome.width), np.zeros(genome.width)
        self.numbers = np.array(State.first(misses).numbers)
        self.travel, self.tries = np.zeros(len(moves)), np.zeros(len(moves))  # of each kind of move, of late
        self.shares = np.array([0.5, 0.0, 0.5])  # of the latest moves: uphill, level and kept
        self.length = self.run_length = self.done = 0  # in evaluations: of the favoured kind of run, and of this one
        self.is_squeezing = self.has_plateaus = False
        self.record = math.inf  # the best feasible value when this run began
        self.ties_left = TIES  # runs that must still meet it
        self.nearest, self.far_runs = math.inf, 0  # the least miss in squeezing below it; the runs since that was set

    def restore(self, state: Mapping[str, Array]) -> None:
        first = {"nearest": np.array(self.nearest), "far_runs": np.array(self.far_runs)}
        super().restore({**first, **state})  # An older checkpoint lacks those two.

    def is_sound(self) -> bool:
        tallies = np.array([*self.travel, *self.tries, *self.shares])
        are_tallies = np.isfinite(tallies).all() and (tallies >= 0).all() and not np.isnan(self.numbers).any()
        are_rows = self.genome.allows(np.array([self.current, self.run_best])) and self.done < self.run_length
        return super().is_sound() and bool(are_tallies) and (are_rows or not self.generation)

    @property
    def _state(self) -> State:
        return State.of(self.numbers.tolist())._replace(evaluations=0.0, uphill=0.0, level=0.0, accepted=0.0)

    @property
    def _feasible_value(self) -> float:
        return math.inf if self.violation else self.value

    @property
    def _climate(self) -> Climate:
        # A short run has no time to climb far, and a run ends when hardly one neighbour in all is let through.
        cool = COOL / self._neighbours
        warm = max(min(WARM, self.run_length / self._neighbours / 1000), 2 * cool)
        shares = np.minimum([20 * warm, 3 * warm, warm, cool, cool / 5, cool / 50], HOTTEST)
        acceptance = math.exp(np.interp(self.done / self.run_length, STAGES, np.log(shares)))
        gain = 100 / max(acceptance * self.shares[0] * self.run_length, 300)
        return Climate(acceptance, gain, min(300 / self.run_length, 0.05), self.is_squeezing, self._feasible_value)

    def propose(self) -> Array:
        if not self.generation:
            return np.vstack([self._starts, self.genome.random(SAMPLE, self.generator)])
        chain = self._chain
        chain.current[:], chain.best[:] = self.current, self.run_best
        if not self._is_compiled:
            return self._neighbours_to_score()
        count = self._slice if self.stopping.generations else min(self._slice, max(self.run_length // SLICES, 50))
        count = int(min(count, self.allowance))
        self._deal(count)
        self.spend(self._advance(count))
        return self.run_best[None]

    def learn(self, rows: Array, scores: Scores) -> None:
        if self.generation == 1:
            self.current = self.best.copy()
            self._begin_run()
            return
        if not self._is_compiled:
            self._judge(scores)
        self.done += len(rows)
        if self.done >= self.run_length:
            self._end_run()
            self._begin_run()

    def _deal(self, count: int) -> None:
        """A kind of move is drawn more often the further it has moved the score for each try."""
        merits = ((self.travel + 1e-3) / (self.tries + 1)) ** 2
        shares = EVEN_SHARE / len(merits) + (1 - EVEN_SHARE) * merits / merits.sum()
        self._chain.deal(self.generator.multinomial(count, shares), self.generator)

    def _advance(self, count: int) -> int:
        """Gives the number of rows that were scored."""
        chain = self._chain
        state = chain.run(count, self._climate, self._state)
        self.current, self.run_best, self.numbers = chain.current.copy(), chain.best.copy(), np.array(state.numbers)
        scored = int(float(state.evaluations))
        fading = math.exp(-scored / max(self.run_length / 10, 500))
        tried = np.bincount(chain.kinds[chain.order[:count].astype(int)].astype(int), minlength=len(self.tries))
        self.travel, self.tries = fading * self.travel + chain.travel, fading * self.tries + tried
        self.shares = (100 * self.shares + np.array([state.uphill, state.level, state.accepted])) / (100 + scored)
        self.done += scored * self._is_compiled
        return scored

    def _neighbours_to_score(self) -> Array:
        """Those after the first that is kept are wasted, so there are few while many are kept."""
        chain, wanted = self._chain, int(np.clip(0.5 / max(self.shares[2], 1e-3), *BATCHES))
        while True:
            self._deal(2 * wanted)
            chain.rows[:], chain.scores[:] = self.current, np.nan
            chain.run(2 * wanted, self._climate, self._state._replace(value=0.0))
            cards = chain.order[: 2 * wanted].astype(int)
            self._listed = cards[(chain.rows[cards] != self.current).any(axis=1)][:wanted]
            if len(self._listed):
                return np.asarray(chain.rows[self._listed])

    def _judge(self, scores: Scores) -> None:
        chain, cards, state = self._chain, self._listed, self._state
        chain.scores[cards] = np.column_stack([scores.values, scores.violation])
        first = scores.order()[0]
        if (scores.violation[first], scores.values[first]) < (sum(state.misses), state.value):
            cards = np.roll(cards, -first)  # A gain that has been paid for must not be wasted.
        chain.order[: len(cards)] = cards
        self._advance(len(cards))

    @property
    def _favours_squeezing(self) -> bool:
        return self._has_requirements and self.generation > 1 and (self.violation > 0 or self.has_plateaus)

    @property
    def _is_long(self) -> bool:
        return self.length >= LONG_SWEEPS * self._neighbours

    def _end_run(self) -> None:
        state, best = self._state, self._feasible_value
        margin = ROUNDING * abs(best)
        if self.is_squeezing == self._has_requirements:  # The two kinds of run mix their moves differently.
            self.has_plateaus = bool(self.shares[1] > PLATEAU)
        if self._favours_squeezing:
            is_tie = self.is_squeezing and not self.violation
        else:
            is_tie = not self.is_squeezing and not state.best_miss and bool(state.best_value <= best + margin)
        if best < self.record - margin:  # If only a long run could find it, the problem is hard.
            self.ties_left = TIES * (1 + self._is_long) if self._is_compiled else FEW_TIES
        else:
            self.ties_left = max(self.ties_left - is_tie, 0)
        # On a plateau, runs that end level say less of whether anything is better.
        enough = self._usual_budget / (3 if self.has_plateaus else 10) * self._is_compiled
        if (not self.ties_left and self.evaluations >= enough) or self._is_out_of_reach(state, best < self.record):
            self.stopped = "converged"

    def _is_out_of_reach(self, state: State, has_gained: bool) -> bool:
        """Whether ever longer runs end equally far from the next plateau, as when one bin less can't hold the weight."""
        if has_gained:
            self.nearest, self.far_runs = math.inf, 0
        if not (self.is_squeezing and self.has_plateaus and self._may_give_up) or self.violation:
            return False
        misses, units = np.array([state.misses, state.units])
        is_far = (misses > FAR * units)[units > 0].any() and misses.sum() >= NEARER * self.nearest
        self.nearest, self.far_runs = min(self.nearest, float(misses.sum())), (self.far_runs + 1) * bool(is_far)
        return self.far_runs >= 2 and self._is_long

    def _begin_run(self) -> None:
        limits, self.record = self.stopping, self._feasible_value
        each = self._slice if self._is_compiled else BATCHES[0]
        left = min(self.allowance, ((limits.generations or math.inf) - self.generation) * each)
        self.is_squeezing = self._has_requirements and self.length > 0 and not self.is_squeezing
        if not self.is_squeezing:
            growth = SLOW_GROWTH if self._is_long else GROWTH
            self.length = int(self.length * growth) or (FIRST_SWEEPS if self._is_compiled else 1) * self._neighbours
            room = left / (1 + self._has_requirements * SHORTER)
            if room < (1 + growth / 2) * self.length:  # The next run would be cut short, so this one takes all.
                self.length = math.ceil(room)
        share = 1 if self.is_squeezing == self._favours_squeezing else SHORTER
        self.run_length, self.done = max(math.ceil(min(left, self.length * share)), 1), 0
        # Each kind of run has its own scale of temperature, and finds it anew.
        state = self._state._replace(temperature=0.0, best_value=math.inf, best_miss=math.inf)
        state = state._replace(penalties=[1.0] * len(state.misses))
        if self.generation == 1:
            state = state._replace(value=self.record)
        self.run_best, self.numbers = self.current.copy(), np.array(state.numbers)
