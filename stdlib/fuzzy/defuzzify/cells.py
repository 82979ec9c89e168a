"""An output's range, cut into cells in which its terms are simple. That does not depend on the rules' strengths.

In a cell each term only rises or only falls, and one Gauss rule integrates it. A sum needs no more than that.
In a union of clipped terms, no two cross in a cell. In a union of scaled terms, the ratio of any two only rises or only
falls, so they cross at most once.

Known terms are cut as the program is traced. Traced ones are cut by the program, outside the loops that don't move them:
in tuning, that is once for a whole simulation.
"""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import combinations
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.polynomial.legendre import Legendre, leggauss

from rulelang.backends.engines import compile_program
from rulelang.stdlib.fuzzy.defuzzify.output import Mass, OutputSet, rounding
from rulelang.stdlib.fuzzy.defuzzify.pieces import State
from rulelang.stdlib.fuzzy.shapes import Shape
from rulelang.stdlib.fuzzy.shapes.base import edge
from rulelang.stdlib.graph import (
    Buffer,
    LookupTable,
    Number,
    Truth,
    carrying,
    clamp,
    divide,
    equal,
    fold,
    hoisted,
    indexable,
    loop,
    maximum,
    minimum,
    negation,
    select,
    times,
    total,
    trace,
    when,
)
from rulelang.stdlib.graph.derivatives import forward
from rulelang.stdlib.graph.rewrite import Subgraph

ORDER = 8  # of the Gauss rule
NEGLIGIBLE = 1e-38  # A lower degree is not followed, or the far tails would take most of the cells.
FAINT = 1e14 * NEGLIGIBLE  # Beside a lower degree, what is neglected may count.


class Part(NamedTuple):
    """What a term has in a cell."""

    lowest: Number
    highest: Number
    mean: Number
    tilt: Number  # the mean of the degree times the way from the cell's middle, in widths; above 0 if the term rises


class Cells(NamedTuple):
    terms: int
    size: Number  # the number of cells
    is_whole: Truth  # There was room for all the cells that are needed.
    blur: Number  # Joints and crossings that are this near to each other count as one.
    edges: Buffer | LookupTable
    parts: Buffer | LookupTable  # by cell, term and field
    has_faint_tails: bool = True  # Traced terms are taken to have them.

    @classmethod
    def of(cls, output: OutputSet, tolerance: float) -> "Cells":
        is_union = output.aggregation.name == "max"
        job = _Job(tuple(output.shapes), output.low, output.high, is_union, output.is_scaled, tolerance)
        return _tabulated(job) if output.is_known else hoisted(_cut, job, needs=output.parameters)

    @property
    def most(self) -> int:
        return len(self.edges) - 1

    def ends(self, cell: Number) -> tuple[Number, Number]:
        return self.edges[cell], self.edges[cell + 1]

    def inside(self, cell: Number) -> tuple[Number, Number]:
        return _inside(*self.ends(cell), self.blur)

    def mass(self, cell: Number, mean: Number, tilt: Number) -> Mass:
        start, end = self.ends(cell)
        return Mass(mean, mean * ((start + end) / 2) + tilt * (end - start)).times(end - start)

    def wholes(self) -> list[Mass]:
        """The mass of each term over the whole range."""

        def add(cell: Number, *so_far: Number) -> State:
            own = (x for term in range(self.terms) for x in self.mass(cell, *self.part(cell, term)[2:]))
            return [a + b for a, b in zip(so_far, own, strict=True)]

        sums = times(self.size, self.most, add, *[0.0] * (2 * self.terms))
        return list(map(Mass, sums[::2], sums[1::2]))

    def part(self, cell: Number, term: Number) -> Part:
        size = len(Part._fields)
        return Part(*(self.parts[cell * (self.terms * size) + (term * size + k)] for k in range(size)))


def _blur_at(blur: Number, *places: Number) -> Number:
    result: Number = fold(maximum, [blur, *(2**-50 * abs(x) for x in places)])
    return result


def _inside(start: Number, end: Number, blur: Number) -> tuple[Number, Number]:
    """A cell's ends, moved in past any joint that counts as being at one."""
    inset = minimum(1.5 * _blur_at(blur, start, end), (end - start) / 2)
    return start + inset, end - inset


def gauss_mass(degree: Callable[[Number], Number], start: Number, end: Number) -> Mass:
    """Of a stretch within a cell. Its ends may come in either order."""
    nodes, weights = (LookupTable(each[ORDER // 2 :] / 2) for each in leggauss(ORDER))
    middle, width = (start + end) / 2, abs(end - start)

    def add(index: Number, mean: Number, lever: Number) -> State:
        away = nodes[index] * width
        left, right = degree(middle - away), degree(middle + away)
        return mean + weights[index] * (left + right), lever + weights[index] * away * (right - left)

    mean, lever = loop(ORDER // 2, add, (0.0, 0.0))
    return Mass(mean, mean * middle + lever).times(width)


class _Job(NamedTuple):
    shapes: tuple[Shape, ...]
    low: float
    high: float
    is_union: bool
    is_scaled: bool
    tolerance: float  # of a term's mean degree in a cell, as a fraction of it


@lru_cache(maxsize=8)  # A block is traced anew for each way of calling it.
def _tabulated(job: _Job) -> Cells:
    program = trace(lambda: cast(Sequence[Any], _cut(job)[1:-1]), 0)
    outputs, _, (edges, parts) = compile_program(program, "native").filled(np.empty((0, 1)))
    size, is_whole, blur = outputs[:, 0].tolist()
    edges, parts = edges[: int(size) + 1], parts[: int(size) * len(job.shapes) * len(Part._fields)]
    tops = parts[Part._fields.index("highest") :: len(Part._fields)]
    has_faint_tails = bool(np.any((tops > 0) & (tops < FAINT)))
    return Cells(len(job.shapes), size, bool(is_whole), blur, LookupTable(edges), LookupTable(parts), has_faint_tails)


class _Progress(NamedTuple):
    size: Number
    start: Number
    stride: Number  # the width to try
    crossing: Number  # where the last try found that the cell must end, or else infinity


def _cut(job: _Job) -> Cells:
    """Each turn tries a cell. It is kept, or tried again: narrower if a term is too rough, or up to the first crossing."""
    count, low, high = len(job.shapes), job.low, job.high
    joints = {shape: shape.joints() for shape in job.shapes}
    places = indexable(list(dict.fromkeys(x for own in joints.values() for x in own)))
    scales = [_scale(own + shape.landmarks(), high - low) for shape, own in joints.items()]
    most = 64 + 16 * (count + len(places)) + 2 * count**2
    edges, parts = Buffer(most + 1, None), Buffer(most * count * len(Part._fields), None)
    finest = fold(minimum, scales)
    blur = job.tolerance * finest
    edges.store(0, low)

    def attempt(_: Number, now: _Progress) -> _Progress:
        size, start, stride, crossing = now
        near = _blur_at(blur, start)

        def nearer(index: Number, limit: Number) -> State:
            return [select((places[index] > start + near) & (places[index] < limit), places[index], limit)]

        (limit,) = loop(len(places), nearer, [high])
        is_cut = crossing < math.inf
        end = select(is_cut, crossing, select(stride < 0.99 * (limit - start), start + stride, limit))
        trial = _Trial(job, start, end, blur)
        roughness = maximum(trial.integrate(indexable(scales), parts, size), trial.grazing(finest))
        is_smooth = (roughness <= 1) | (end - start <= 4 * near)
        (crossing,) = when(is_smooth & negation(is_cut) & trial.has_crossing, trial.first_crossing, math.inf)
        is_kept = is_smooth & equal(crossing, math.inf)
        edges.store(size + 1, end)
        growth = select(roughness < 1e-4, 4.0, 1.5)
        shrinking = select(roughness > 1e6, 0.25, select(roughness > 1e3, 0.5, 0.75))
        stride = select(is_smooth, maximum(stride, growth * (end - start)), shrinking * (end - start))
        return _Progress(size + select(is_kept, 1.0, 0.0), select(is_kept, end, start), stride, crossing)

    first = _Progress(0.0, low, high - low, math.inf)
    last = carrying(8 * most, attempt, first, lambda now: (now.start < high) & (now.size < most))
    return Cells(count, last.size, last.start >= high, blur, edges, parts)


def _scale(marks: Sequence[Number], span: float) -> Number:
    """About the width of a term's bends, from its joints and landmarks. A narrower cell may be less exact."""
    extent = fold(maximum, marks) - fold(minimum, marks)
    return select(extent > 0, minimum(extent, span), span) / 16


@lru_cache
def _rules() -> list[LookupTable]:
    """Gauss's and Lobatto's nodes on 0..1, which alternate, and each rule's weights. Their errors have opposite signs."""
    legendre = Legendre.basis(ORDER)
    nodes, weights = np.zeros(2 * ORDER + 1), np.zeros((2, 2 * ORDER + 1))
    nodes[1::2], weights[0, 1::2] = leggauss(ORDER)
    nodes[::2] = np.r_[-1, legendre.deriv().roots(), 1]
    weights[1, ::2] = 2 / (ORDER * (ORDER + 1) * legendre(nodes[::2]) ** 2)
    return list(map(LookupTable, [(1 + nodes) / 2, *weights / 2]))


class _Trial:
    """A cell, with every term sampled at the nodes of both rules."""

    def __init__(self, job: _Job, start: Number, end: Number, blur: Number) -> None:
        self._job, self._width, self._blur = job, end - start, _blur_at(blur, start, end)
        self._sample = Subgraph.of(self._degrees_and_keys, 1)
        count, nodes = len(job.shapes), _rules()[0]
        self._start, self._inside = start, _inside(start, end, blur)
        self._degrees, self._margins = Buffer(len(nodes) * count, None), Buffer(len(nodes), None)

        def note(index: Number, form: Number, alike: Number) -> State:
            sample = self._sample(self._place(index))
            for term in range(count):
                self._degrees.store(index * count + term, sample[term])
            self._margins.store(index, _margin(sample[count:]))
            own = _ranking(sample[count:])
            form = select(index > 0, form, own)
            return form, alike + select(equal(own, form) & equal(alike, index), 1.0, 0.0)

        self._form, self._alike = loop(len(nodes), note, (0.0, 0.0))  # how many nodes rank the terms as the first does
        self.has_crossing = self._alike < len(nodes)

    def _place(self, node: Number) -> Number:
        return clamp(self._start + _rules()[0][node] * self._width, *self._inside)

    def _degrees_and_keys(self, x: Number) -> State:
        """No two keys may cross in a cell. For scaled terms those are the slopes of the degrees' logarithms."""
        function = Subgraph.of(lambda x: [shape.membership(x) for shape in self._job.shapes], 1)
        if not self._job.is_union:
            return function(x)
        if not self._job.is_scaled:
            return *function(x), *(maximum(degree, NEGLIGIBLE) for degree in function(x))
        degrees, (slopes,) = forward(function, [x], [[1.0]])
        keys = (select(y > NEGLIGIBLE, divide(dy, y), math.nan) for y, dy in zip(degrees, slopes, strict=True))
        return *degrees, *keys

    def first_crossing(self) -> State:
        def has_crossed(x: Number) -> Truth:
            return negation(equal(_ranking(self._sample(x)[len(self._job.shapes) :]), self._form))

        return [edge(has_crossed, self._place(self._alike), self._place(self._alike - 1), 20)]

    def integrate(self, scales: Buffer | LookupTable, parts: Buffer, cell: Number) -> Number:
        """Stores each term's part. Gives the greatest of their errors, as a multiple of what is allowed."""
        count, (nodes, *rules) = len(self._job.shapes), _rules()

        def one(term: Number, worst: Number) -> State:
            def add(index: Number, *sums: Number) -> State:
                areas = [weights[index] * self._degrees[index * count + term] for weights in rules]
                return [a + b for a, b in zip(sums, [*areas, *(x * (nodes[index] - 0.5) for x in areas)], strict=True)]

            mean, other_mean, tilt, other_tilt = loop(len(nodes), add, [0.0] * 4)
            ends = self._degrees[term], self._degrees[(len(nodes) - 1) * count + term]
            for k, value in enumerate(Part(minimum(*ends), maximum(*ends), mean, tilt)):
                parts.store((cell * count + term) * len(Part._fields) + k, value)
            allowed = self._job.tolerance * mean * maximum(1.0, divide(scales[term], self._width)) + NEGLIGIBLE
            allowed += abs(ends[1] - ends[0]) * divide(self._blur, self._width)  # No sample's place is more exact.
            return [maximum((abs(mean - other_mean) + abs(tilt - other_tilt) / 4) / allowed, worst)]

        return loop(count, one, [0.0])[0]

    def grazing(self, scale: Number) -> Number:
        """As `integrate`, for two keys that come so near that they may cross twice between two nodes."""

        def deeper(index: Number, deepest: Number) -> State:
            before, margin, after = (self._margins[index + k] for k in range(3))
            depth = (before + after) / 2 - 2 * margin
            is_dip = (margin < minimum(before, after)) & (maximum(before, after) < 1)
            return [select(is_dip, maximum(depth, deepest), deepest)]

        (depth,) = times(self._alike - 2, len(self._margins), deeper, 0.0)
        return minimum(divide(depth * self._width, 1e-8 * scale), 1e3)


def _ranking(keys: Sequence[Number]) -> Number:
    """A signature of their order, in which rounding plays no part. No sum of these marks equals another."""
    pairs = enumerate(combinations(keys, 2))
    return total(select(a > b + rounding() * abs(b), 1 / (k + math.pi), 0.0) for k, (a, b) in pairs)


def _margin(keys: Sequence[Number]) -> Number:
    """The least relative difference between two that do differ."""
    gaps = (divide(abs(a - b), abs(a) + abs(b)) for a, b in combinations(keys, 2))
    result: Number = fold(minimum, (select(gap > rounding(), gap, 1.0) for gap in gaps), 1.0)
    return result
