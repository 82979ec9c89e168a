"""The centroid of a union of clipped, known terms of any shape, from tables that are made as it is traced.

The terms cut the plane into regions, each of which lies under one set of terms. The union holds a region up to the
greatest strength in its set. So its mass is a sum of functions of one level each, and polynomials are fitted to those.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from rulelang.stdlib.fuzzy.defuzzify.flanks import NODES, TO_CHEBYSHEV, TO_POWERS, Array, Flank, Flanks
from rulelang.stdlib.fuzzy.defuzzify.layers import WIDEST
from rulelang.stdlib.fuzzy.defuzzify.output import Mass, OutputSet
from rulelang.stdlib.fuzzy.precision import is_single
from rulelang.stdlib.fuzzy.shapes import Shape
from rulelang.stdlib.graph import (
    Buffer,
    LookupTable,
    Number,
    carrying,
    indexable,
    log,
    loop,
    maximum,
    minimum,
    select,
    some,
    total,
)
from rulelang.stdlib.graph.nodes import active_graph
from rulelang.stdlib.graph.splines import Splines

DEGREE = 7
TOLERANCE = 2e-10  # of one function, as a share of the area of the least term that can decide its level
LOOSEST = 5e-8  # where rounding in a shape's own formula leaves no smooth function to fit
MANY_PIECES = 200  # of one function, which shows that
SHORTEST = 1e-11  # of the pieces, in depth
MOST_PIECES = 60_000
MOST_TERMS = 32
MOST_RIVALS = 11  # of one term, if there is to be a function for each set of them that can be stronger
MOST_FUNCTIONS = 300  # of that kind
AT_ONCE = 4  # regions in a turn of the loop
DEEPEST = 700  # of the levels in a table


def _total(table: Splines, choices: Sequence[Number], levels: Sequence[Number], depths: Sequence[Number]) -> Mass:
    """The table has each mass over its level, as a function of the level's depth, which is minus its logarithm."""
    return Mass.sum(
        Mass(*table(choice, depth)).times(level) for choice, level, depth in zip(choices, levels, depths, strict=True)
    )


class ByTerm(NamedTuple):
    """A term fills the regions in which no rival is stronger. So one function serves for all of those."""

    table: Splines  # Its choices go by term, and then by the bits of the stronger rivals.
    rivals: list[list[int]]  # of each term

    def mass(self, levels: Sequence[Number], depths: Sequence[Number]) -> Mass:
        def bit(rival: int, term: int, value: float) -> Number:
            """Of two equals, the first counts as the stronger."""
            is_later_stronger = levels[min(rival, term)] < levels[max(rival, term)]
            return select(is_later_stronger, *((value, 0.0) if rival > term else (0.0, value)))

        firsts = accumulate((2.0 ** len(each) for each in self.rivals), initial=0.0)
        choices = [
            first + total(bit(rival, term, 2.0**k) for k, rival in enumerate(rivals))
            for term, (rivals, first) in enumerate(zip(self.rivals, firsts, strict=False))
        ]
        return _total(self.table, choices, levels, depths)


class ByRegion(NamedTuple):
    """A function for each region, where too many terms overlap for the other way."""

    table: Splines
    regions: list[int]  # the terms over each, as bits
    tops: LookupTable  # the level at which each is full
    wholes: list[LookupTable]  # its area and moment then

    def mass(self, levels: Sequence[Number], depths: Sequence[Number]) -> Mass:
        # A region's terms are those of an earlier one and one more. Place 0 is for the region under no term.
        places = {bits: place for place, bits in enumerate([0, *self.regions])}
        steps = [next((places[x ^ 1 << k], k) for k in _members(x) if x ^ 1 << k in places) for x in self.regions]
        earlier, added = (LookupTable(column) for column in zip(*steps, strict=True))
        own = indexable(levels), indexable(depths)
        strongest = Buffer(len(places) + AT_ONCE, 0.0), Buffer(len(places) + AT_ONCE, float(DEEPEST))

        def add(turn: Number, *so_far: Number) -> Mass:
            regions = [turn * AT_ONCE + k for k in range(AT_ONCE)]
            for region in regions:
                for found, given, pick in zip(strongest, own, (maximum, minimum), strict=True):
                    found.store(region + 1, pick(found[earlier[region]], given[added[region]]), region < len(steps))
            levels, depths = ([found[region + 1] for region in regions] for found in strongest)
            functions = [minimum(region, len(steps) - 1.0) for region in regions]  # Past the last, the level is 0.
            parts = list(zip(functions, levels, strict=True))
            whole = Mass.sum([select(level > 0, each[at], 0.0) for each in self.wholes] for at, level in parts)
            is_cut = some((level > 0) & (level < self.tops[at]) for at, level in parts)

            # Most regions are empty or full. What the table needs is carried in, or it would be read before the branch.
            start = whole, (functions, levels, depths)
            part, _ = carrying(1, lambda _, x: (_total(self.table, *x[1]), x[1]), start, lambda _: is_cut)
            return Mass.sum([so_far, part])

        return Mass(*loop(-(-len(steps) // AT_ONCE), add, (0.0, 0.0)))


def mass(output: OutputSet) -> Mass | None:
    """None if the set is not of this kind, or the program is for export: a board has no room for the tables."""
    if active_graph().is_printed or is_single():
        return None
    if not (output.is_known and output.is_clipped_union and len(output.shapes) <= MOST_TERMS and output.span < WIDEST):
        return None
    if output.is_straight or not (plan := _plan(tuple(output.shapes), output.low, output.high)):
        return None
    levels = [minimum(1.0, conclusion.strength) for conclusion in output.conclusions]
    return plan.mass(levels, [0.0 - log(maximum(level, math.exp(-DEEPEST))) for level in levels])


def _members(bits: int) -> list[int]:
    return [k for k in range(bits.bit_length()) if bits >> k & 1]


@lru_cache(maxsize=8)  # A block is traced anew for each way of calling it.
def _plan(shapes: tuple[Shape, ...], low: float, high: float) -> ByTerm | ByRegion | None:
    flanks = Flanks.of(shapes, low, high)
    if not flanks or not flanks.listed:
        return None
    aboves = np.array([flank.above for flank in flanks.listed])
    withins = np.array([flank.above | 1 << flank.term for flank in flanks.listed])
    regions = np.array(sorted(set(withins.tolist()), key=lambda bits: (bits.bit_count(), bits)))
    # A region lies under the lowest of its terms, and over the next.
    signs = (regions[:, None] == withins).astype(float) - (regions[:, None] == aboves)
    least = _mean_widths(flanks)

    owns = [regions >> term & 1 == 1 for term in range(len(shapes))]
    rivals = [_members(int(np.bitwise_or.reduce(regions[own])) & ~(1 << term)) for term, own in enumerate(owns)]
    if max(map(len, rivals)) <= MOST_RIVALS:
        choices: list[Array] = []
        owners: list[int] = []
        functions: list[int] = []
        for term, (own, others) in enumerate(zip(owns, rivals, strict=True)):
            bits = np.arange(1 << len(others))[:, None] >> np.arange(len(others)) & 1
            filled = own & (regions & (bits @ (1 << np.array(others, int)))[:, None] == 0)
            distinct = {row.tobytes(): row for row in filled}
            numbers = {key: number for number, key in enumerate(distinct, len(choices))}
            functions += [numbers[row.tobytes()] for row in filled]
            choices += distinct.values()
            owners += [term] * len(distinct)
        if len(choices) <= MOST_FUNCTIONS:
            table = _fitted(flanks, np.array(choices) @ signs, least[owners], high - low)
            return ByTerm(replace(table, curves=np.array(functions)), rivals) if table else None
    least = np.array([least[_members(bits)].min(axis=0) for bits in regions.tolist()])
    table = _fitted(flanks, signs, least, high - low)
    *_, sides, firsts, lasts = np.transpose(flanks.listed)
    tops, wholes = (
        (signs * flanks.highest[lasts]).max(axis=1),
        signs @ flanks.below(sides, firsts, lasts, np.ones(len(sides))),
    )
    return ByRegion(table, regions.tolist(), LookupTable(tops), list(map(LookupTable, wholes.T))) if table else None


def _mean_widths(flanks: Flanks) -> Array:
    """About each term's clipped area over the level, at each whole depth."""
    levels, rows = np.exp(-np.arange(1 + DEEPEST)), []
    for means in flanks.means:
        order = np.argsort(means)
        under = np.searchsorted(means[order], levels)
        areas = np.r_[0, np.cumsum((means * flanks.widths)[order])]
        widths = np.r_[np.cumsum(flanks.widths[order][::-1])[::-1], 0]
        rows.append(areas[under] / levels + widths[under])
    return np.array(rows)


def _joined(flanks: Sequence[Flank], weights: Array) -> list[list[int]]:
    """A function's flanks as side, first panel, last panel and weight. Those that go on from each other become one."""
    joined: list[list[int]] = []
    for index in np.flatnonzero(weights).tolist():
        *_, side, first, last = flanks[index]
        if joined and (joined[-1][0], joined[-1][2] + 1, joined[-1][3]) == (side, first, weights[index]):
            joined[-1][2] = last
        else:
            joined.append([side, first, last, int(weights[index])])
    return joined or [[*flanks[0][2:], 0]]


def _knots(flanks: Flanks, joined: Array) -> Array:
    """A function bends at the level of each end of a flank. Toward the faintest levels it changes ever more slowly."""
    ends = np.r_[flanks.lowest[joined[:, 1]], flanks.highest[joined[:, 2]]]
    knots = np.unique(np.r_[abs(np.log(np.clip(ends, math.exp(-DEEPEST), 1))), 0, 2, 8, 32, DEEPEST])
    result: Array = knots[np.diff(knots, prepend=-np.inf) > np.clip(2e-5 * knots, 10 * SHORTEST, 2e-5)]
    return result


def _fitted(flanks: Flanks, weights: Array, least: Array, span: float) -> Splines | None:
    """Each row of weights adds up flanks to a function. Pieces are halved until they fit. None if that takes too many."""
    joined = [np.array(_joined(flanks.listed, row)) for row in weights]
    counts, parts = np.array([len(each) for each in joined]), np.concatenate(joined)
    knots = [_knots(flanks, each) for each in joined]
    functions = np.repeat(np.arange(len(knots)), [len(each) - 1 for each in knots])
    starts, ends = np.concatenate([each[:-1] for each in knots]), np.concatenate([each[1:] for each in knots])
    tried, done = np.zeros(len(knots), int), []
    while len(functions):
        tried += np.bincount(functions, minlength=len(knots))
        if tried.sum() > 2 * MOST_PIECES or tried.max() > 10 * MANY_PIECES or min(ends - starts) < SHORTEST:
            return None
        levels = np.exp(-starts[:, None] - (ends - starts)[:, None] * NODES)
        masses = _masses(flanks, parts, (np.cumsum(counts) - counts)[functions], counts[functions], levels)
        series = np.moveaxis(masses, 2, 0) / levels @ TO_CHEBYSHEV
        errors = np.max(abs(series[:, :, DEGREE + 1 :]).sum(axis=2) / [[1], [span]], axis=0)
        tolerance = np.where(
            (tried[functions] > 2 * MANY_PIECES) | (ends - starts < 100 * SHORTEST), LOOSEST, TOLERANCE
        )
        fits = errors <= tolerance * least[functions, starts.astype(int)]
        powers = series[:, fits, : DEGREE + 1] @ TO_POWERS[: DEGREE + 1, : DEGREE + 1]
        powers /= (ends - starts)[fits, None] ** np.arange(DEGREE + 1)
        done.append((functions[fits], starts[fits], np.moveaxis(powers, 0, 2)))
        middles = (starts + ends)[~fits] / 2
        functions, starts, ends = (
            np.tile(functions[~fits], 2),
            np.r_[starts[~fits], middles],
            np.r_[middles, ends[~fits]],
        )
    functions, starts, coefficients = map(np.concatenate, zip(*done, strict=True))
    order = np.lexsort((starts, functions))
    return Splines(np.arange(len(knots)), functions[order], starts[order], coefficients[order])


def _masses(flanks: Flanks, parts: Array, firsts: Array, counts: Array, levels: Array) -> Array:
    """For each row of levels, the weighted sum of the clipped masses of a run of the parts."""
    offsets = np.cumsum(counts) - counts
    chosen = parts[np.arange(counts.sum()) + np.repeat(firsts - offsets, counts)]
    side, first, last, weight = np.repeat(chosen, len(NODES), axis=0).T
    masses = flanks.below(side, first, last, np.repeat(levels, counts, axis=0).ravel()) * weight[:, None]
    return np.add.reduceat(masses.reshape(-1, len(NODES), 2), offsets)
