"""Whether some values meet several conditions at once, by backtracking with unit propagation (DPLL).

Each quantity's values are cut into cells in which no comparison changes, and a set of cells is the bits of an integer.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import and_, or_
from typing import NamedTuple, TypeAlias

from rulelang.stdlib.limits import MOST_RULE_TESTS


class Within(NamedTuple):
    """The quantity lies in one of these cells."""

    quantity: Hashable
    cells: int


class Junction(NamedTuple):
    """Any of the parts holds, or else all of them do."""

    is_any: bool
    parts: tuple["Claim", ...]


Claim: TypeAlias = Within | Junction
Cells: TypeAlias = dict[Hashable, int]


def opposite(claim: Claim) -> Claim:
    if isinstance(claim, Within):
        return Within(claim.quantity, ~claim.cells)
    return Junction(not claim.is_any, tuple(map(opposite, claim.parts)))


def extents(claim: Claim) -> Cells:
    """For each quantity that it reads, cells outside of which it surely fails."""
    if isinstance(claim, Within):
        return {claim.quantity: claim.cells}
    parts = list(map(extents, claim.parts))
    return {
        quantity: reduce(or_ if claim.is_any else and_, (each.get(quantity, ~0) for each in parts))
        for quantity in set[Hashable]().union(*parts)
    }


class TooHard(Exception):
    """The search has used up its tests."""


@dataclass
class Solver:
    """`domains` has the cells in which each quantity can lie. All its searches share one allowance of tests."""

    domains: Mapping[Hashable, int]
    tests_left: int = MOST_RULE_TESTS

    def example(self, claims: Sequence[Claim]) -> Cells | None:
        """Cells in which all the claims hold, for the quantities that matter. None if there are none."""
        branches: list[Iterator[tuple[Cells, list[Claim]]]] = [iter([({}, list(claims))])]
        while branches:
            if (branch := next(branches[-1], None)) is None:
                branches.pop()
            elif (choices := self._propagated(*branch)) == []:
                return branch[0]
            elif choices:
                branches.append(_ways(branch[0], choices))
        return None

    def culprits(self, claim: Claim, earlier: Sequence[Claim]) -> list[int]:
        """Of earlier claims that together cover this one, the places of some that do so with none to spare."""
        kept = [place for place, each in enumerate(earlier) if self.example([claim, each]) is not None]
        failing = {place: opposite(earlier[place]) for place in kept}
        for place in reversed(kept):
            if self.example([claim, *(each for other, each in failing.items() if other != place)]) is None:
                del failing[place]
        return list(failing)

    def _propagated(self, cells: Cells, pending: list[Claim]) -> list[Junction] | None:
        """Narrows the cells by all that is forced, and gives the choices that remain. None at a contradiction."""
        while True:
            choices, has_narrowed = [], False
            while pending:
                match self._reduced(pending.pop(), cells):
                    case False:
                        return None
                    case Within(quantity, within):
                        cells[quantity], has_narrowed = within, True
                    case Junction(False, parts):
                        pending += parts
                    case Junction() as choice:
                        choices.append(choice)
            if not has_narrowed:
                return choices
            pending += choices

    def _reduced(self, claim: Claim, cells: Cells) -> Claim | bool:
        """What is left of the claim within these cells."""
        if isinstance(claim, Within):
            self.tests_left -= 1
            if self.tests_left < 0:
                raise TooHard
            possible = cells.get(claim.quantity) or self.domains[claim.quantity]
            both = possible & claim.cells
            return bool(both) and (both == possible or Within(claim.quantity, both))
        parts = []
        for part in claim.parts:
            left = self._reduced(part, cells)
            if left is claim.is_any:
                return left
            if not isinstance(left, bool):
                parts.append(left)
        return Junction(claim.is_any, tuple(parts)) if len(parts) > 1 else parts[0] if parts else not claim.is_any


def _ways(cells: Cells, choices: list[Junction]) -> Iterator[tuple[Cells, list[Claim]]]:
    """Each way to meet the narrowest choice. They exclude each other, so no values are searched twice."""
    narrowest = min(choices, key=lambda each: len(each.parts))
    others: list[Claim] = [each for each in choices if each is not narrowest]
    for part in narrowest.parts:
        yield dict(cells), [*others, part]
        others.append(opposite(part))
