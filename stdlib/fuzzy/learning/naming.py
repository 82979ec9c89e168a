"""The search's edges as terms with plain names and round numbers."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from rulelang.stdlib.fuzzy.learning.rule_sets import Edge, Rule, Side, edges_of
from rulelang.stdlib.fuzzy.learning.systems import edge_names
from rulelang.stdlib.fuzzy.shapes import Ramp, Trapezoid
from rulelang.stdlib.fuzzy.system import Condition, Hedge, Proposition, Term

FINENESS = 8  # an edge's width is at least this many steps of its rounding


def round_edges(edges: Sequence[Edge]) -> dict[Edge, Edge]:
    """Rounds the edges so that each column's feet, and its tops, stay in order."""
    moved, last = {}, Edge(-1, 0.0, 0.0)
    for edge in sorted(edges):
        foot, top = (round_to(end, (edge.top - edge.foot) / FINENESS) for end in edge[1:])
        if last.column == edge.column:
            foot, top = max(foot, last.foot), max(top, last.top)
        moved[edge] = last = Edge(edge.column, foot, top) if foot < top else edge
    return moved


def round_to(number: float, step: float) -> float:
    """To the largest of 1, 2 and 5 times a power of ten that is no more than the step."""
    digits = -math.floor(math.log10(step))
    unit = max(each for each in (1, 2, 5) if each == 1 or each * 10.0**-digits <= step)
    return round(round(float(number) / unit, digits) * unit, digits) + 0.0


class Vocabulary:
    """`columns` has a variable's name for a column with edges, and for a fixed one what its two sides say."""

    def __init__(self, columns: Sequence[str | tuple[Condition, Condition]], rules: Sequence[Rule]) -> None:
        self._columns, self._used = columns, {side for rule in rules for side in rule.sides}
        self._edges: dict[int, list[Edge]] = defaultdict(list)
        for edge in edges_of(rules):
            self._edges[edge.column].append(edge)
        spans = Counter(
            (first.edge, second.edge)
            for rule in rules
            for first, second in zip(rule.sides, rule.sides[1:], strict=False)
            if first.edge.column == second.edge.column
            and first.is_above
            and not second.is_above
            and first.edge.top <= second.edge.foot
        )
        # A column's commonest pair of bounds becomes one term, in the place of two conditions.
        self._middles = {pair[0].column: pair for pair, _ in reversed(spans.most_common())}
        self._terms: dict[str, dict[str, tuple[float, Term]]] = defaultdict(dict)

    def conditions(self, rule: Rule) -> list[Condition]:
        sides, parts = list(rule.sides), list[Condition]()
        while sides:
            side = sides.pop(0)
            column, middle = self._columns[side.edge.column], self._middles.get(side.edge.column)
            if not isinstance(column, str):
                parts.append(column[side.is_above])
            elif middle and [side, *sides[:1]] == [Side(middle[0], True), Side(middle[1], False)]:
                corners = *side.edge[1:], *sides.pop(0).edge[1:]
                place = sum(map(self._edges[side.edge.column].index, middle)) / 2
                parts.append(self._said(column, "medium", place, Trapezoid(*corners)))
            else:
                parts.append(self._side(column, side))
        return parts

    @property
    def terms(self) -> Mapping[str, Mapping[str, Term]]:
        """The terms of the conditions so far, by variable and from left to right."""
        return {
            variable: {name: own[name][1] for name in sorted(own, key=lambda name: own[name][0])}
            for variable, own in self._terms.items()
        }

    def _side(self, variable: str, side: Side) -> Condition:
        edges = self._edges[side.edge.column]
        place, (_, foot, top) = edges.index(side.edge), side.edge
        names = edge_names(len(edges))[place]
        is_above = side.is_above if names[side.is_above] else not side.is_above
        shape = Ramp(foot, top) if is_above else Ramp(top, foot)
        name = names[is_above]
        if len(edges) == 3 and Side(edges[1], is_above) not in self._used:  # no term is very low unless one is low
            name = name.removeprefix("very_")
        said = self._said(variable, name, place + (0.1 if is_above else -0.1), shape)
        return said if is_above == side.is_above else Hedge("not", said)

    def _said(self, variable: str, name: str, place: float, shape: Term) -> Proposition:
        self._terms[variable][name] = place, shape
        return Proposition(variable, name)
