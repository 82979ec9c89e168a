"""The search for a controller: the simplest law first, and then larger ones for as long as they pay.

Each stage is CMA-ES, started from the last. Each generation meets a new draw of cases, so there are none to overfit.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rulelang.stdlib.control.design.laws import Arrays, Axis, Law, Layout, Regulator
from rulelang.stdlib.evolution.covariance import Covariance, fold
from rulelang.stdlib.evolution.genes import Array
from rulelang.stdlib.evolution.scores import Scores
from rulelang.stdlib.evolution.violations import Weighing

POPULATION = 32
REACH = 60.0  # the width of the range of a gene, which is CMA-ES's unit cube
WORTHWHILE = 0.005  # the share of the cost that a larger law must save
FINEST = 1e-3  # a change of a gene that rounding would undo
SHORTEST = -1.5  # the logarithm of a filter's time, in periods, below which the cost is too flat to find the way back
NEURONS = 6
MOST_TRIED = 2  # signals for a new axis. More than these share the same generations.
OWN_DRAW, FIRST_DRAW = 0, 2  # Draw 1 has the fresh cases, which the search never meets.

# From a layout, a row of numbers for each candidate and its draw, to the cost and then the miss of each requirement.
Score = Callable[[Layout, Array, Array], Array]


class Candidate(NamedTuple):
    law: Law
    genes: Arrays
    violation: float = math.inf  # on the simulation's own cases; infinite if it has no answer there
    cost: float = math.inf  # on the draws that judge the stages

    @property
    def rank(self) -> tuple[float, float]:
        return self.violation, self.cost

    @property
    def numbers(self) -> Arrays:
        return {name: each[0] for name, each in self.law.numbers(_stacked([self.genes])).items()}

    def pays_over(self, smaller: "Candidate") -> bool:
        if self.violation or smaller.violation:
            return self.violation < smaller.violation
        return self.cost < smaller.cost - WORTHWHILE * abs(smaller.cost)


def _stacked(genes: list[Arrays]) -> Arrays:
    return {name: np.stack([each[name] for each in genes]) for name in genes[0]}


def blank(law: Law) -> Arrays:
    return {name: np.zeros_like(each) for name, each in law.spreads().items()}


class Design:
    """`effort` scales the generations of every stage. `judges` is how many draws compare one stage with another.

    `baseline` and `best` are always the best so far, so a design that is interrupted has something to show.
    """

    usual_generations = 1400  # about what all the stages take together
    usual_steps = 200e6  # samples that a design simulates, unless it says otherwise

    def __init__(self, score: Score, seed: int, effort: float, judges: int, misses: int, is_constrained: bool) -> None:
        self._score, self._effort, self._is_constrained = score, effort, is_constrained
        self._generator, self._weighing = np.random.default_rng(seed), Weighing(misses)
        self._judges = FIRST_DRAW + np.arange(judges)
        self._draw = FIRST_DRAW + judges
        self.baseline: Candidate | None = None
        self.best: Candidate | None = None
        self.evaluations = 0

    def run(self, law: Law, form: str, most_rules: int) -> None:
        assert isinstance(law, Regulator)
        best = self.baseline = self.best = self._pid(law)
        if form == "pid":
            return
        best = self._keep(self._improved(self._widened(best), 120 * min(len(law.pairing), 3), 0.6))
        if form == "network":
            self._keep(self._grown(best, [Layout(neurons=NEURONS)], 450))
        while form == "fuzzy" and (layouts := list(self._larger(best.law, most_rules))):
            is_last = not any(self._larger(replace(best.law, layout=layouts[0]), most_rules))
            larger = self._grown(best, layouts, 450 if is_last else 150)
            if larger is best or not larger.pays_over(self.best):
                break
            best = self.best = larger
        if self.best is not self.baseline:
            self.best = self._improved(self.best, 120, 0.15, draws=2)

    def _keep(self, candidate: Candidate) -> Candidate:
        assert self.best
        if candidate.pays_over(self.best):
            self.best = candidate
        return candidate

    def _pid(self, law: Regulator) -> Candidate:
        """Nothing is known of the plant, so pairings, signs, gains and times are first tried at random."""
        generator, outputs, starts = self._generator, len(law.pairing), []
        longest, count, draw = math.log(law.duration / law.period), 8 * POPULATION, self._new_draws(1)
        wirings = {
            (
                tuple((generator.permutation(max(outputs, law.loops))[:outputs] % law.loops).tolist()),
                tuple(generator.choice([-1.0, 1.0], outputs).tolist()),
            ): None
            for _ in range(64)
        }
        for pairing, signs in wirings:
            wired = replace(law, pairing=pairing, signs=signs)
            genes = _stacked([blank(wired)] * count)
            extents = {"gain": (-5, 5), "reset": (0, longest), "derivative": (-2, longest / 2), "start": (-1, 1)}
            genes |= {name: generator.uniform(*ends, genes[name].shape) for name, ends in extents.items()}
            scores = self._scores(wired, genes, draw)
            for place in scores.order()[:2]:
                chosen = {name: each[place] for name, each in genes.items()}
                starts.append(Candidate(wired, chosen, scores.violation[place], scores.values[place]))
        starts.sort(key=lambda each: each.rank)
        tried = [self._improved(each, 30, 3.0) for each in starts[: 1 + 2 * min(outputs, 2)]]
        return self._improved(min(tried, key=lambda each: each.rank), 60, draws=2)

    def _widened(self, pid: Candidate) -> Candidate:
        """With every term of the linear law free. Its new filters start between the PID's fast and slow times."""
        assert isinstance(pid.law, Regulator)
        between = (pid.genes["reset"][:, 0] + np.maximum(pid.genes["derivative"], 0)) / 2
        genes = pid.genes | {"fading": between, "easing": np.full(pid.law.loops, between.mean())}
        return pid._replace(law=replace(pid.law, is_pid=False), genes=genes)

    def _larger(self, law: Law, most_rules: int) -> Iterator[Layout]:
        layout = law.layout
        unasked = [each for each in range(len(law.signals.half)) if each not in dict(layout.axes)]
        room = most_rules // layout.rules
        terms = 2 if room in (4, 5) and len(unasked) > 1 else min(room, 3)
        for signal in unasked if terms > 1 else ():
            yield Layout((*layout.axes, Axis(signal, terms)))

    def _grown(self, smaller: Candidate, layouts: list[Layout], generations: float) -> Candidate:
        """Each layout has a short trial, and the best of them a long one, unless it has gained nothing."""
        tried = [self._enlarged(smaller, replace(smaller.law, layout=each)) for each in layouts]
        # A step in many genes at once must be shorter in each, or it undoes what the smaller law had found.
        spread = 0.35 / len(smaller.law.outputs.half)
        if len(tried) > 1:
            tried = [self._improved(each, 50 * min(1, MOST_TRIED / len(tried)), spread) for each in tried]
            if not smaller.violation and not any(each.rank < smaller.rank for each in tried):
                return smaller
        return self._improved(min(tried, key=lambda each: each.rank), generations, spread)

    def _enlarged(self, smaller: Candidate, law: Law) -> Candidate:
        """It does much what the smaller one does."""
        genes = blank(law)
        genes["hidden"] = self._generator.normal(0, law.spreads()["hidden"])  # Neurons must differ to be of use.
        for name, old in smaller.genes.items():
            is_time = name in ("smoothing", "easing", "fading", "derivative", "tracking")
            genes[name][tuple(map(slice, old.shape))] = np.maximum(old, SHORTEST) if is_time else old
        return smaller._replace(law=law, genes=genes)

    def _improved(self, start: Candidate, generations: float, spread: float = 1.0, draws: int = 1) -> Candidate:
        law, spreads = start.law, start.law.spreads()
        origin, widths = (np.concatenate([each[name].ravel() for name in spreads]) for each in (start.genes, spreads))
        free, ends = np.flatnonzero(widths), np.cumsum([each.size for each in spreads.values()])

        def genes_of(points: Array) -> Arrays:
            rows = np.tile(origin, (len(points), 1))
            rows[:, free] = (points - 0.5) * REACH
            parts = zip(spreads.items(), np.split(rows, ends[:-1], axis=1), strict=True)
            return {name: part.reshape(len(rows), *like.shape) for (name, like), part in parts}

        search, count = Covariance(np.zeros(len(free))), max(4, round(generations * self._effort))
        finalists, means = [origin[free] / REACH + 0.5], []
        search.begin(finalists[0].clip(0, 1), spread * widths[free] / REACH, POPULATION)
        own: list[tuple[float, float, int]] = []
        for generation in range(count):
            # Requirements must hold on the simulation's own cases, so the last generations meet those.
            is_own = self._is_constrained and generation >= 0.75 * count
            points = search.propose(self._generator)
            met = np.array([OWN_DRAW]) if is_own else self._new_draws(draws)
            scores = self._scores(law, genes_of(points), met)
            search.learn(scores)
            means.append(fold(search.mean))
            if is_own:
                first = scores.order()[0]
                own.append((scores.violation[first], scores.values[first], len(finalists)))
                finalists.append(points[first])
            if (
                not REACH * search.sigma * search.scales.max() > FINEST
            ):  # Its own test of a stall would trust the noise.
                break
        # The mean wanders with the draws, and its average over the last generations is steadier.
        averages = [np.mean(means[-max(1, len(means) // share) :], axis=0) for share in (3, 10, count)]
        chosen = [finalists[0], *averages, *(finalists[place] for *_, place in sorted(own)[:4])]
        return self._judged(law, genes_of(np.array(chosen)))

    def _judged(self, law: Law, genes: Arrays) -> Candidate:
        """The best of these. One that has no answer in some draw loses to any that has."""
        violation = self._scores(law, genes, np.array([OWN_DRAW])).violation
        costs = self._scores(law, genes, self._judges).values
        best = np.lexsort((costs, violation))[0]
        return Candidate(law, {name: each[best] for name, each in genes.items()}, violation[best], costs[best])

    def _new_draws(self, count: int) -> Array:
        self._draw += count
        return np.arange(self._draw - count, self._draw)

    def _scores(self, law: Law, genes: Arrays, draws: Array) -> Scores:
        """The means over these draws."""
        count = len(genes["peaks"])
        rows = np.hstack([each.reshape(count, -1) for each in law.numbers(genes).values()])
        scores = self._score(law.layout, np.tile(rows, (len(draws), 1)), np.repeat(draws, count))
        self.evaluations += len(scores)
        with np.errstate(all="ignore"):
            means = scores.reshape(len(draws), count, -1).mean(axis=0)
        return Scores.of(means[:, 0], self._weighing.totals(means[:, 1:]))


def template(law: Law) -> Arrays:
    """Numbers of the right shapes, with which its equations are sound."""
    return Candidate(law, blank(law)).numbers
