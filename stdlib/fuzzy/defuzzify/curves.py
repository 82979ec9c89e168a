"""The centroid and the bisector of curved terms, known or traced, from cells that are cut once for many rows."""

from collections.abc import Callable, Sequence
from typing import Any

from rulelang.stdlib.fuzzy.defuzzify.cells import FAINT, Cells
from rulelang.stdlib.fuzzy.defuzzify.output import Mass, OutputSet
from rulelang.stdlib.fuzzy.defuzzify.pieces import State, curved_bisector, newton_step
from rulelang.stdlib.fuzzy.defuzzify.quadrature import Quadrature
from rulelang.stdlib.fuzzy.defuzzify.terms import Terms, kind_of
from rulelang.stdlib.fuzzy.defuzzify.union import ClippedUnion, ScaledUnion, Sum, Union
from rulelang.stdlib.fuzzy.precision import is_single
from rulelang.stdlib.fuzzy.shapes.base import zero_between
from rulelang.stdlib.graph import (
    Buffer,
    Number,
    Truth,
    fold,
    hoisted,
    is_invariant,
    loop,
    maximum,
    negation,
    rarely,
    times,
    when,
)
from rulelang.stdlib.graph.nodes import active_graph

MOST_TERMS = 16  # The table grows with their cube, and the time to compile its cutting with their square.
MOST_KINDS = 6
TOLERANCE = 2e-9
FINE_TOLERANCE = 1e-12  # The bisector moves far for a small error of area where the set is low.


def mass(output: OutputSet) -> Mass | None:
    """None if the set is not of this kind."""
    if not (cells := _cells(output, TOLERANCE)):
        return None
    if output.is_scaled and output.aggregation.name == "sum":
        wholes = hoisted(Cells.wholes, cells, needs=output.parameters)
        mass = Mass.sum(wholes[int(term)].times(strength) for term, strength in _members(output))
    else:
        mass = _aggregate(output, cells).mass(lambda *_: None)
    return Mass(*_checked(output, cells, mass.area, mass, lambda: Quadrature(output, fine=False).mass()))


def bisector(output: OutputSet) -> Sequence[Any] | None:
    """The value and whether it exists, or None if the set is not of this kind."""
    if not (cells := _cells(output, FINE_TOLERANCE)):
        return None
    aggregate, areas = _aggregate(output, cells), Buffer(cells.most, None)
    times(cells.size, cells.most, lambda cell: areas.store(cell, 0.0))
    area = aggregate.mass(lambda cell, part: areas.store(cell, areas[cell] + part.area)).area

    def height(x: Number) -> Number:
        implied = (implication(strength, shape.membership(x)) for shape, strength, implication in output.conclusions)
        degree: Number = fold(output.aggregation, implied)
        return degree

    def reaching(target: Number, slack: Number) -> Number:
        def use_up(cell: Number, _: Number, lacking: Number) -> State:
            return cell, lacking - areas[cell]

        def is_short(cell: Number, _: Number, lacking: Number) -> Truth:
            return (lacking > slack) & (cell < cells.size)

        cell, lacking = loop(cells.most, use_up, (0.0, target), is_short)
        (start, end), wanted, up_to = cells.ends(cell), lacking + areas[cell], aggregate.area_in(cell)
        place = zero_between(lambda x: up_to(x) / wanted - 1, (start, -1.0), (end, -lacking / wanted), 1e-11)
        result: Number = when(lacking >= -slack, lambda: [newton_step(output, end, lacking, height(end))], place)[0]
        return result

    found = curved_bisector(output, area, FINE_TOLERANCE, reaching, height)
    return _checked(output, cells, area, found, lambda: Quadrature(output, fine=True).bisector())


def _cells(output: OutputSet, tolerance: float) -> Cells | None:
    """An export has no room for the cells, and to cut them for a single row is slower than a walk."""
    is_suited = (
        not (active_graph().is_printed or is_single() or output.is_straight)
        and (output.is_known or is_invariant(output.parameters))
        and output.aggregation.name in ("max", "sum")
        and output.implications in ({"min"}, {"product"})
        and len(output.shapes) <= MOST_TERMS
        and len(set(map(kind_of, output.shapes))) <= MOST_KINDS
    )
    cells = Cells.of(output, tolerance) if is_suited else None
    return cells if cells and cells.is_whole is not False else None


def _members(output: OutputSet) -> list[tuple[float, Number]]:
    return [(float(output.shapes.index(shape)), strength) for shape, strength, _ in output.conclusions]


def _aggregate(output: OutputSet, cells: Cells) -> Union | Sum:
    terms = hoisted(Terms, *output.shapes, needs=output.parameters)
    if output.aggregation.name == "sum":
        return Sum(cells, terms, _members(output), output.is_scaled)
    return (ScaledUnion if output.is_scaled else ClippedUnion)(cells, terms, _members(output))


def _checked(
    output: OutputSet, cells: Cells, area: Number, found: Sequence[Any], walk: Callable[[], Sequence[Any]]
) -> Sequence[Any]:
    """The walk takes over if the cells ran out, or if the set lies wholly in the tails that they neglect."""
    if not cells.has_faint_tails:
        return found
    strongest = fold(maximum, (conclusion.strength for conclusion in output.conclusions))
    is_faint = area < FAINT * output.span * (strongest if output.is_scaled else 1.0)
    return rarely(negation(cells.is_whole) | (is_faint & (strongest > 0)), walk, *found)
