"""The search for a policy, which has no PID to start from.

Its cost has many local optima and wide plateaus, where the outputs are at their limits. So each size of law is a race
of many starts, in which the better half goes on, for longer and on more cases (successive halving).
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rulelang.stdlib.control.design.growth import NEURONS, Candidate, Design, blank
from rulelang.stdlib.control.design.laws import Law, Layout, Policy
from rulelang.stdlib.evolution.genes import Array

STARTS = 16
FINALISTS = 8
FIRST_GENERATIONS = 40
NEAR = 0.15  # the spread of a search that stays close to a good law
WIDER = 1.0  # Terms that span their input make a smooth curve of the rules, which narrow ones seldom grow into.


class Entrant(NamedTuple):
    candidate: Candidate
    spread: float


class PolicyDesign(Design):
    usual_generations, usual_steps = 3000, 400e6

    _hard: tuple[int, ...] = ()  # the draws that every generation meets again

    def run(self, law: Law, form: str, most_rules: int) -> None:
        finalists = self._raced(Candidate(law, blank(law)), [law.layout], 4)
        best = self.baseline = self.best = finalists[0]
        if form == "network":
            finalists = self._raced(best, [Layout(neurons=NEURONS)], 2 * STARTS)
            self._keep(finalists[0])
        while form == "fuzzy" and (layouts := list(self._larger(best.law, most_rules))):
            field = self._raced(best, layouts, STARTS * len(layouts[0].axes))
            if (best := self._keep(field[0])) is self.best:
                finalists = field
            elif len(best.law.layout.axes) > 1:  # A policy may gain nothing until it can ask about two things at once.
                break
        if self.best is not self.baseline:
            self._harden(finalists)

    def _harden(self, field: list[Candidate]) -> None:
        """A policy may fail from one start in hundreds, which few generations meet. So its worst draws are replayed."""
        many = len(self._judges) * max(1, round(16 * self._effort))
        self._judges = super()._new_draws(many)
        for generations, spread in ((80, 0.3), (200, 0.3), (120, 0.1)):
            draws, row = super()._new_draws(many), np.concatenate([x.ravel() for x in field[0].numbers.values()])
            costs = self._score(field[0].law.layout, np.tile(row, (many, 1)), draws)[:, 0]
            self.evaluations += many
            self._hard += (draws[np.argmax(costs)],)
            field = [self._improved(each, generations, spread, draws=6) for each in field]
            field.sort(key=lambda each: each.rank)
            self.best, field = field[0], field[: (len(field) + 1) // 2]

    def _new_draws(self, count: int) -> Array:
        return np.array([*super()._new_draws(count), *self._hard])

    def _raced(self, smaller: Candidate, layouts: list[Layout], starts: int) -> list[Candidate]:
        """The finalists, best first."""
        rounds = max(2, round(starts * min(1, self._effort) ** 0.5 / len(layouts)))
        entrants = [self._start(smaller, layout, place) for layout in layouts for place in range(rounds)]
        field = [Entrant(self._improved(each, FIRST_GENERATIONS, spread), spread) for each, spread in entrants]
        draws = 1
        while draws == 1 or len(field) > FINALISTS:
            # Starts that got no further than the smaller law are all the same, and would crowd out the others.
            distinct = {each.candidate.rank: each for each in field}
            field = [distinct[rank] for rank in sorted(distinct)[: max(1, len(distinct) // 2)]]
            draws = min(draws + 1, 4)
            field = [
                Entrant(self._improved(each, FIRST_GENERATIONS * draws / 1.5, spread / draws, draws), spread)
                for each, spread in field
            ]
        return sorted((each.candidate for each in field), key=lambda each: each.rank)

    def _start(self, smaller: Candidate, layout: Layout, place: int) -> Entrant:
        """A quarter carry on from the smaller law, and the rest start anywhere. Mirroring halves the genes of half."""
        assert isinstance(smaller.law, Policy)
        law = replace(smaller.law, layout=layout, is_mirrored=place % 4 in (1, 2))
        if place % 4 == 0:
            return Entrant(self._enlarged(smaller, law), NEAR if place % 8 == 0 else 1.0)
        genes = {name: self._generator.normal(0, each) for name, each in law.spreads().items()}
        genes["peaks"][:, 1] += WIDER * (place % 4 == 1)
        return Entrant(Candidate(law, genes), 1.0)
