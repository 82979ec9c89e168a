"""Genetic algorithms: the textbook's, an elitist one that restarts, and NSGA-II."""

import math
from typing import ClassVar

import numpy as np

from rulelang.stdlib.evolution.genes import Array, Structure
from rulelang.stdlib.evolution.pareto import front_of, survivors
from rulelang.stdlib.evolution.plan import POPULATION
from rulelang.stdlib.evolution.scores import Scores
from rulelang.stdlib.evolution.search import Search
from rulelang.stdlib.evolution.selection import Selection, Tournament
from rulelang.stdlib.evolution.task import Task
from rulelang.stdlib.evolution.variation import Variation, repeats

MIGRATION_INTERVAL = 10


class Genetic(Search):
    """Children replace all but the elite. Islands lie one after another in `codes`, each sorted from best to worst."""

    name = "genetic algorithm"
    default_selection: Selection = Tournament(3)
    remembered: ClassVar[tuple[str, ...]] = ("codes", "scores", "run_best", "run_improved_at", "run_started_at")

    def __init__(self, task: Task) -> None:
        genome, objective_count, plan = task.genome, task.objective_count, task.plan
        super().__init__(genome, task.stopping, task.seed, objective_count)
        self.starts, self.encoding, self.may_converge = task.starts, plan.encoding, task.may_converge
        self.coded = plan.encoding.coded(genome) if plan.encoding else genome
        self.islands = plan.islands or 1
        usual = max(POPULATION, 2 * (plan.elite or 0), 2 * (plan.migrants or 0))
        self.size = plan.population or min(usual, plan.most_individuals(genome, objective_count) // self.islands)
        self.elite = min(1 if plan.elite is None else plan.elite, self.size - 1)
        self.migration_interval = plan.migration_interval or MIGRATION_INTERVAL
        self.migrants = min(math.ceil(self.size / 50) if plan.migrants is None else plan.migrants, self.size - 1)
        self.selection = plan.selection or self.default_selection
        self.variation = Variation(self.coded, plan.crossover, plan.mutation)
        self.codes, self.scores = np.zeros((0, self.coded.width)), Scores.worst(0, objective_count)
        self.run_best, self.run_improved_at, self.run_started_at = Scores.worst(1, objective_count), 0, 0
        self._children = self.codes
        parts = [f"population {self.size}", f"selection {self.selection}", str(self.variation)]
        parts += [f"encoding {self.encoding}"] if self.encoding else []
        parts += [f"elite {self.elite}"] if self.brood < self.size else []
        if self.islands > 1:
            parts += [
                f"{self.islands} islands that pass on {self.migrants} every {self.migration_interval} generations"
            ]
        self.description = ", ".join(parts)

    @property
    def brood(self) -> int:
        """How many children an island has."""
        return self.size - self.elite

    @property
    def staying(self) -> int:
        """How many of an island's best may outlive a generation."""
        return self.elite

    def is_sound(self) -> bool:
        is_whole = len(self.codes) == len(self.scores) and not len(self.codes) % self.islands
        return super().is_sound() and is_whole and self.coded.allows(self.codes)

    def propose(self) -> Array:
        if len(self.codes):
            self._children = self.breed()
        else:
            each = max(self.size, math.ceil(len(self.starts) / self.islands))
            self._children = self.coded.random(each * self.islands, self.generator)
        if self.generation or not len(self.starts):
            return self.decoded(self._children)
        coded = self.encoding.encode(self.starts, self.genome) if self.encoding else self.starts
        self._children[: len(coded)] = coded
        if not self.encoding:
            return self._children
        return np.vstack([self.starts, self.decoded(self._children)])  # a start may lie between the code's steps

    def decoded(self, codes: Array) -> Array:
        return self.encoding.decode(codes, self.genome) if self.encoding else codes

    def breed(self) -> Array:
        chosen = [
            island.start + self.selection.choose(self.costs(self.scores[island]), 2 * self.brood, self.generator)
            for island in self._each_island(len(self.codes))
        ]
        first, second = self.codes[np.concatenate(chosen).reshape(-1, 2).T]
        return self.variation.mutate(self.variation.cross(first, second, self.generator), self.generator)

    def costs(self, scores: Scores) -> Array:
        """One number for each, in which any violation is worse than the worst feasible value."""
        is_feasible = scores.violation == 0
        worst = scores.values[is_feasible].max() if is_feasible.any() else 0
        return np.where(is_feasible, scores.values, worst + scores.violation)

    def learn(self, rows: Array, scores: Scores) -> None:
        self._admit(self._children, scores[-len(self._children) :], self.staying)
        if self.islands > 1 and self.migrants and self.generation % self.migration_interval == 0:
            movers = (np.roll(np.arange(self.islands), 1)[:, None] * self.size + np.arange(self.migrants)).ravel()
            self._admit(self.codes[movers], self.scores[movers], self.size - self.migrants)
        self.review()

    def _admit(self, codes: Array, scores: Scores, staying: int) -> None:
        """Each island becomes the best of its share of the newcomers and its first `staying`."""
        next_codes, next_scores = [], []
        for new, old in zip(self._each_island(len(codes)), self._each_island(len(self.codes)), strict=True):
            pool = np.vstack([codes[new], self.codes[old][:staying]])  # newcomers win ties, and so cross plateaus
            pool_scores = Scores.joined(scores[new], self.scores[old][:staying])
            kept = self.ranking(pool, pool_scores)[: self.size]
            next_codes.append(pool[kept])
            next_scores.append(pool_scores[kept])
        self.codes, self.scores = np.vstack(next_codes), Scores.joined(*next_scores)

    def ranking(self, codes: Array, scores: Scores) -> Array:
        return scores.order(self.coded.size(codes))

    def review(self) -> None:
        if self.is_stuck(patience=200 + self.genome.width) and self.may_converge:
            self.stopped = "converged"

    def is_stuck(self, patience: int) -> bool:
        """Whether the population has gone without progress for `patience`, and for half as long as it made any."""
        leader = self.scores[self.scores.order()[:1]]
        if leader.beats(self.run_best)[0]:
            self.run_best, self.run_improved_at = leader, self.generation
        return self.generation - self.run_improved_at > max(patience, (self.run_improved_at - self.run_started_at) / 2)

    def _each_island(self, total: int) -> list[slice]:
        each = total // self.islands
        return [slice(island * each, (island + 1) * each) for island in range(self.islands)]


class Merging(Genetic):
    """Parents compete with their children, and no evaluation is knowingly spent on a copy."""

    default_selection = Tournament(2)

    @property
    def brood(self) -> int:
        return self.size

    @property
    def staying(self) -> int:
        return self.size

    def breed(self) -> Array:
        children = super().breed()
        for _ in range(2):
            is_copy = repeats(np.vstack([self.codes, children]))[len(self.codes) :]
            if is_copy.any():
                children[is_copy] = self.variation.mutate(children[is_copy], self.generator)
        return children


class Elitist(Merging):
    name = "elitist genetic algorithm with restarts"
    remembered = ("agreements", "record")
    agreements = 0  # runs that ended at `record`, the best that any did
    record = Scores.worst(1)

    def ranking(self, codes: Array, scores: Scores) -> Array:
        order = super().ranking(codes, scores)
        # Formulas that score alike nearly always mean the same, and would crowd out all others.
        identity = np.column_stack([scores.values, scores.violation]) if self.genome.has(Structure) else codes
        return np.asarray(order[repeats(identity[order]).argsort(kind="stable")])

    def review(self) -> None:
        if not self.is_stuck(patience=30 + 100 * self.genome.width // self.size):
            return
        if self.run_best.beats(self.record)[0]:
            self.record, self.agreements = self.run_best, 0
        self.agreements += not (self.record.beats(self.run_best)[0] or self.violation)
        if self.agreements >= 3 and self.may_converge:
            self.stopped = "converged"
        self.codes, self.scores, self.run_best = self.codes[:0], self.scores[:0], Scores.worst(1)
        self.run_started_at = self.run_improved_at = self.generation


class Nsga2(Merging):
    """Deb and others, 2002."""

    name = "NSGA-II"

    def costs(self, scores: Scores) -> Array:
        return np.where(np.isfinite(scores.violation), np.arange(len(scores)), np.inf)

    def ranking(self, codes: Array, scores: Scores) -> Array:
        order = self.coded.size(codes).argsort(kind="stable")
        is_copy = repeats(np.column_stack([scores.objectives, scores.violation])[order])
        distinct = order[~is_copy]
        return np.concatenate([distinct[self.survivors(scores[distinct])], order[is_copy]])

    def survivors(self, scores: Scores) -> Array:
        return survivors(scores, self.size)

    def review(self) -> None:
        """A front has no one value to watch, so only a limit ends the search."""

    def _admit(self, codes: Array, scores: Scores, staying: int) -> None:
        before = self.scores
        super()._admit(codes, scores, self.size)
        if self.stopping.stall is not None and len(before):
            known = Scores.joined(before, self.scores)
            if (front_of(known) >= len(before)).any():
                self.improved_at = self.generation

    @property
    def front(self) -> tuple[Array, Scores]:
        if self.violation:
            return super().front
        rows, scores = np.vstack([self.decoded(self.codes), self.best]), Scores.joined(self.scores, self.best_scores)
        members = front_of(scores)
        return rows[members], scores[members]
