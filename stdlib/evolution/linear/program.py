"""A problem as a mixed-integer linear program, and what the solver says of it."""

import math
import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from rulelang.stdlib.evolution.genes import Array
from rulelang.stdlib.evolution.linear import highs
from rulelang.stdlib.evolution.linear.forms import Builder, Form, NotLinear
from rulelang.stdlib.evolution.linear.ranges import Inequalities, Ranges, Sparse
from rulelang.stdlib.limits import MOST_HELPERS, MOST_LOOSE, MOST_LOOSE_AMOUNTS

WIDEST = 1e9  # the ratio of a row's coefficients, beyond which the solver's tolerances hide the small ones
LARGEST = 1e15
# The solver takes what is within 1e-6 of a whole number for whole. Beyond the first steepness that spoils some of its
# points, and beyond the second its bounds too.
GENTLE, STEEPEST = 1e5, 1e6
ROOM = 1e-3  # how far inside an inequality a safe point lies, as a share of its terms
BLENDS = (1e-11, 1e-9, 1e-7, 1e-5, 1e-2)  # shares of the way from the optimum to that point
MARGIN = 1e-4  # of a scaled row: well above the solver's tolerance

# Rows, the sign of each one's slack, and its greatest size. It is to be small, or large if that size is negative.
Slacks = tuple[Array, Array, Array]


class Answer(NamedTuple):
    point: Array | None  # all the variables
    bound: float  # Nothing is better than this. It is infinite if nothing is feasible.
    nodes: int
    is_final: bool  # No larger tree is to follow.


class LinearProgram:
    """The least of `costs @ x`, where `matrix @ x` equals `limits` or is at most that. It is scaled by powers of 2."""

    def __init__(
        self, builder: Builder, objective: Form, width: int, required: Sequence[int], is_schedule: bool
    ) -> None:
        """The genes are the first `width` variables. The `required` rows are the user's own."""
        self._width, self._required = width, np.array(required, int)
        forms = [objective, *(form for form, _ in builder.rows)]
        keys = np.array([key for form in forms for key in form.terms], int)
        used = np.union1d(np.arange(width), keys)  # A helper is left over where a known truth has settled an `or`.
        self._is_schedule, most = is_schedule, MOST_LOOSE_AMOUNTS if is_schedule else MOST_LOOSE
        self.is_too_large = builder.helpers > MOST_HELPERS or (builder.is_loose and len(used) > most)  # for a tree
        if self.is_too_large and not is_schedule:
            raise NotLinear
        low, high, self.is_whole = map(np.array, zip(*(builder.variables[key][:3] for key in used), strict=True))
        self._is_branched = self.is_whole & ~np.isin(used, builder.implied)
        sizes = np.maximum(abs(low), abs(high))
        self._units = np.where(self.is_whole | (sizes == 0), 1.0, _power_of_two(np.minimum(sizes, 1.0)))
        self._low, self._high = low / self._units, high / self._units
        rows = np.arange(len(forms)).repeat([len(form.terms) for form in forms])
        columns = np.searchsorted(used, keys)
        entries = np.array([each for form in forms for each in form.terms.values()]) * self._units[columns]
        scales = _scales(rows, abs(entries), len(forms))
        entries, first = entries / scales[rows], len(objective.terms)
        self._costs = np.bincount(columns[:first], entries[:first], len(low)).astype(float)
        self._matrix = Sparse(rows[first:] - 1, columns[first:], entries[first:])
        self._limits = np.array([-form.offset for form in forms[1:]]) / scales[1:]
        self._is_equality = np.array([each for _, each in builder.rows], bool)
        self._may_round = np.array([not builder.is_whole(form) for form in forms[1:]])
        self._offset, self._unit, self.size = objective.offset, float(scales[0]), len(entries)
        if not (sizes < LARGEST).all() or not (abs(self._limits) < LARGEST).all():
            raise NotLinear

    def tolerance(self, value: float) -> float:
        """Within which the solver takes values for equal."""
        return 2e-6 * self._unit + 1e-9 * abs(value - self._offset) + 1e-14 * abs(self._offset)

    def is_met(self, bound: float, value: float) -> bool:
        """The solver's tolerance would be a large share of a value that is tiny in the genes' units."""
        share = max(1e-4 * abs(value), 1e-10 * self._unit) if value else math.inf
        return value - bound <= min(self.tolerance(value), share)

    def first_plan(self, seconds: float) -> Array | None:
        """A point of a schedule, for which the solver's own heuristics may hunt for minutes. Booking the genes one
        by one decides the conditions, and the solver then finds the best point that keeps those."""
        end, ranges = time.monotonic() + seconds, Ranges(self._low, self._high)
        if not (self._is_schedule and (booked := self._inequalities(math.inf).settled(ranges, self._width, end))):
            return None
        is_condition = self.is_whole & (self._high - self._low <= 1)
        low, high = np.where(is_condition, booked, ranges)
        return self._answer(Ranges(low, high), self._is_branched, 1, max(0.01, end - time.monotonic()), 0.0).point

    def solve(self, nodes: int, seconds: float, margins: Array | float = 0.0, start: Array | None = None) -> Answer:
        """A range that is far too wide makes a steep program, so the ranges are narrowed to where good points lie."""
        end, ranges, rows = time.monotonic() + seconds, Ranges(self._low, self._high), self._inequalities(math.inf)

        def within(ranges: Ranges, is_whole: Array = self._is_branched) -> Answer:
            return self._answer(ranges, is_whole, nodes, max(0.01, end - time.monotonic()), margins, start)

        if rows.steepness(ranges) <= GENTLE or rows.steepness(ranges := rows.narrowed(ranges)) <= GENTLE:
            return within(ranges)
        bound = within(ranges, np.zeros_like(self.is_whole)).bound
        if math.isfinite(bound) and (found := self._gentle_part(ranges, bound)):
            ceiling, narrow = found
            answer = within(narrow)
            if answer.point is not None and self._costs @ answer.point * self._unit + self._offset <= ceiling:
                return answer
            bound = max(bound, min(answer.bound, ceiling))
        answer = within(ranges)
        # Where every real amount is large, as sums of money are, a leak of a few units changes nothing.
        amounts = np.zeros(0) if answer.point is None else abs(answer.point[~self.is_whole])
        grain = max(1.0, min(amounts[amounts > MARGIN], default=0.0) / 100)
        return answer if rows.steepness(ranges, grain) <= STEEPEST else answer._replace(bound=bound)

    def _inequalities(self, ceiling: float) -> Inequalities:
        """The rows, and one that keeps the objective under a ceiling."""
        (rows, columns, entries), count, paid = self._matrix, len(self._limits), np.flatnonzero(self._costs)
        opposites = Sparse(*(each[self._is_equality[rows]] for each in (rows + count, columns, -entries)))
        matrix = self._matrix.joined(opposites, Sparse(np.full(len(paid), 2 * count), paid, self._costs[paid]))
        limits = [*self._limits, *-self._limits, (ceiling - self._offset) / self._unit]
        return Inequalities(matrix, np.array(limits), self.is_whole)

    def _gentle_part(self, ranges: Ranges, bound: float) -> tuple[float, Ranges] | None:
        """A high ceiling on the objective, and gentle ranges that hold every point under it."""
        rows = self._inequalities(math.inf)
        for power in range(8, 0, -1):
            ceiling = bound + self._unit * 10**power
            if rows.steepness(narrow := self._inequalities(ceiling).narrowed(ranges)) <= GENTLE:
                return ceiling, narrow
        return None

    def _answer(
        self,
        ranges: Ranges,
        is_whole: Array,
        nodes: int,
        seconds: float,
        margins: Array | float,
        start: Array | None = None,
    ) -> Answer:
        answer = self._milp(*ranges, is_whole, None, margins, start, mip_max_nodes=nodes, time_limit=seconds)
        return answer._replace(bound=answer.bound * self._unit + self._offset)

    def _terms(self, point: Array) -> Array:
        return np.asarray(self._matrix.entries * point[self._matrix.columns])

    def _sums(self, terms: Array) -> Array:
        """Of each row."""
        return np.bincount(self._matrix.rows, terms, len(self._limits))

    def margins(self, point: Array) -> Array:
        """What would keep a point off those of the user's limits that this one is on, and that rounding can break."""
        rows = self._required[self._may_round[self._required] & ~self._is_equality[self._required]]
        margins = np.zeros(len(self._limits))
        margins[rows] = MARGIN * ((self._limits - self._sums(self._terms(point)))[rows] < MARGIN / 2)
        return margins

    def nearest_miss(self, seconds: float) -> Array | None:
        """A point that misses the user's rows by little."""
        rows = np.concatenate([self._required, self._required[self._is_equality[self._required]]])
        signs = np.where(np.arange(len(rows)) < len(self._required), -1.0, 1.0)
        slacks = rows, signs, np.full(len(rows), np.inf)
        point = self._milp(self._low, self._high, self._is_branched, slacks, mip_max_nodes=1, time_limit=seconds).point
        return None if point is None else np.asarray(point[: len(self._low)])

    def rows_near(self, point: Array) -> Iterator[Array]:
        """The genes at this point, and then ever further inside its inequalities, where rounding can't break them."""
        point = np.where(self.is_whole, np.round(point), point)
        if self.is_whole[: self._width].all():
            yield self._genes(point)
            return
        low, high = (np.where(self.is_whole, point, each) for each in (self._low, self._high))
        if self.is_whole.any():  # The other variables must suit the rounded ones.
            point = self._solved(low, high, None, point)
        exact = self._genes(point)
        short = np.array([float(f"{each:.9g}") for each in exact])  # The solver's 2.9999999999999996 is most likely 3.
        is_short = ~self.is_whole[: self._width] & (abs(short - exact) <= 1e-14 * abs(exact))
        yield self._genes(np.where(is_short, short, exact) / self._units[: self._width])
        yield exact
        rows = np.flatnonzero(~self._is_equality)
        room = ROOM * self._sums(abs(self._terms(np.maximum(abs(point), ROOM))))[rows]
        safe = self._solved(low, high, (rows, np.ones(len(rows)), -room), point)
        yield from (self._genes(point + share * (safe - point)) for share in BLENDS)

    def _genes(self, point: Array) -> Array:
        own = slice(self._width)
        return np.asarray(point[own].clip(self._low[own], self._high[own]) * self._units[own] + 0.0)

    def _solved(self, low: Array, high: Array, slacks: Slacks | None, otherwise: Array) -> Array:
        point = self._milp(low, high, np.zeros_like(self.is_whole), slacks).point
        return otherwise if point is None else np.where(low == high, low, point[: len(otherwise)])

    def _milp(
        self,
        low: Array,
        high: Array,
        is_whole: Array,
        slacks: Slacks | None,
        margins: Array | float = 0.0,
        start: Array | None = None,
        **limits: float,
    ) -> Answer:
        """With slacks, they are the objective."""
        costs, matrix = self._costs, self._matrix
        if slacks and len(slacks[0]):
            rows, signs, most = slacks
            matrix = matrix.joined(Sparse(rows, len(costs) + np.arange(len(rows)), signs))
            costs, is_whole = np.append(0 * costs, np.sign(most)), np.pad(is_whole, (0, len(rows)))
            low, high = np.append(low, np.zeros(len(rows))), np.append(high, abs(most))
        sides = np.where(self._is_equality, self._limits, -np.inf), self._limits - margins
        order = matrix.rows.argsort(kind="stable")
        starts = np.searchsorted(matrix.rows[order], np.arange(len(self._limits)))
        by_rows = *sides, starts, matrix.columns[order], matrix.entries[order]
        found = Answer(
            **highs.solve(columns=(costs, low, high), rows=by_rows, is_whole=is_whole, start=start, options=limits)
        )
        return found if found.point is None else found._replace(point=np.array(found.point))


def _power_of_two(sizes: Any) -> Any:
    return np.ldexp(0.5, np.frexp(sizes)[1])


def _scales(rows: Array, sizes: Array, count: int) -> Array:
    """Dividing by these brings each row's smallest coefficient near 1, unless that makes its largest huge."""
    least, most = np.full(count, np.inf), np.zeros(count)
    np.minimum.at(least, rows, sizes)
    np.maximum.at(most, rows, sizes)
    if not (most / WIDEST < least).all():
        raise NotLinear
    return np.where(most > 0, _power_of_two(np.maximum(least, most / 1e6)), 1.0)
