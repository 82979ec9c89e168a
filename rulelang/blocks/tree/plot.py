"""A tree, from left to right, so that long tests and names have room."""

import re
from dataclasses import dataclass, field
from itertools import accumulate

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rulelang.blocks.learning.plot import learner_plot
from rulelang.blocks.tree.regions import branch_regions
from rulelang.blocks.tree.writer import condition_text
from rulelang.drawing.diagrams import box, extent, sheet, write
from rulelang.drawing.layout import GREY, shortened, tint, wrapped
from rulelang.drawing.request import Request
from rulelang.stdlib.data.table import Column
from rulelang.stdlib.digits import significant
from rulelang.stdlib.learning import Fitted
from rulelang.stdlib.learning.trees.learners import TreePredictor
from rulelang.stdlib.learning.trees.tree import Leaf, Split, Tree
from rulelang.stdlib.limits import MOST_DEPTH_DRAWN, MOST_ENDS, MOST_PATH
from rulelang.support.wording import number_text

MOST_CLASSES = 3  # counted in a box
_SIGNS = {"<=": "≤", ">=": "≥", "==": "="}


@dataclass
class _Node:
    place: int | None  # in the tree; None for branches that are left out
    depth: int
    test: list[str]
    heading: list[str] = field(default_factory=list)
    details: list[str] = field(default_factory=list)
    children: list["_Node"] = field(default_factory=list)
    y: float = 0.0

    @property
    def lines(self) -> list[str]:
        return self.heading + self.details


def plot_tree(request: Request) -> Figure:
    fitted = request.value.fitted
    tree, notes, taken = fitted.predictor.tree, [], set()
    if request.inputs:
        explanation, call = request.explained()
        taken = {place for path in explanation["paths"] for place in _places(fitted, tree, path["steps"])}
        notes.append(f"The thick path is that of {call}.")
    depth = _depth_that_fits(tree)
    nodes = _shown(fitted, tree, depth, taken)
    if any(_is_cut(tree, node) for node in nodes):
        notes.append(f"Cut at depth {depth} of {tree.depth:,}; the whole tree has {tree.leaf_count:,} leaves.")
    # A written `< x` is kept as the float just below x.
    if any(
        abs(_rounded(cut) - cut) > 1e-14 * abs(cut) + 1e-300
        for _, each in tree.splits()
        for cut in each.test.cuts or ()
    ):
        notes.append("Thresholds are rounded.")
    if fitted.transforms:
        notes.append("The tests are of the inputs as prepared.")

    height = 0.0
    for node in nodes:  # each comes before its children, from the top down
        if not node.children:
            room = max(extent(node.lines)[1], 2 * extent(node.test)[1] - 0.2) + 0.12
            node.y, height = height + room / 2, height + room
    for node in reversed(nodes):
        node.y = (node.children[0].y + node.children[-1].y) / 2 if node.children else node.y
    levels = [[node for node in nodes if node.depth == each] for each in range(1 + max(node.depth for node in nodes))]
    tests = [max(extent(node.test)[0] for node in level) + 0.2 if level[0].depth else 0.0 for level in levels]
    widths = [max(extent(node.lines)[0] for node in level) for level in levels]
    ends = list(accumulate(test + width for test, width in zip(tests, widths, strict=True)))
    lefts = [end - width for end, width in zip(ends, widths, strict=True)]

    picture, axes = sheet(ends[-1], height, *notes)
    for node in nodes:
        _box(axes, tree, node, lefts[node.depth], node.place in taken)
        for child in node.children:
            fork, is_taken = ends[node.depth] + 0.15, child.place in taken
            x, y = [lefts[node.depth], fork, fork, lefts[child.depth]], [node.y, node.y, child.y, child.y]
            axes.plot(
                x, y, color="black" if is_taken else GREY, linewidth=2.6 if is_taken else 0.9, zorder=1 + is_taken
            )
            write(axes, fork + 0.06, child.y - 0.03, child.test, ha="left", va="bottom")
    return picture


def _tests(fitted: Fitted, split: Split) -> list[str]:
    column = fitted.features[split.test.column]
    return [condition_text(column, region, "and", "or") for region in branch_regions(split.test)]


def _places(fitted: Fitted, tree: Tree, steps: list[dict[str, str]]) -> list[int]:
    places = [0]
    for step in steps:
        split = tree.nodes[places[-1]]
        assert isinstance(split, Split)
        places.append(split.children[_tests(fitted, split).index(step["test"])])
    return places


def _depth_that_fits(tree: Tree) -> int:
    ends = [tree.nodes[0]]
    for depth in range(MOST_DEPTH_DRAWN):
        ends = [
            part
            for end in ends
            for part in ([tree.nodes[each] for each in end.children] if isinstance(end, Split) else [end])
        ]
        if len(ends) > MOST_ENDS:
            return max(depth, 1)
    return MOST_DEPTH_DRAWN


def _shown(fitted: Fitted, tree: Tree, depth: int, taken: set[int]) -> list[_Node]:
    """The nodes to draw, in the order of reading.

    A path goes on past the cut, unless missing values have shared it among many.
    """
    nodes, pending = [], [_Node(0, 0, [""])]
    has_counts = isinstance(fitted.predictor, TreePredictor) and fitted.predictor.has_counts
    deepest = MOST_PATH if len(taken) <= 2 * MOST_PATH or len(taken) <= tree.depth + 1 else depth
    while pending:
        nodes.append(node := pending.pop())
        if node.place is None:
            continue
        own = tree.nodes[node.place]
        if isinstance(own, Split) and node.depth < (deepest if node.place in taken else depth):
            tests = dict(zip(own.children, _tests(fitted, own), strict=True))
            kept = sorted(tests, key=lambda each: (each not in taken, -tree.counts[each].sum()))[:MOST_ENDS]
            for child in sorted(kept, key=own.children.index):
                test = _brief(tests[child], fitted.features[own.test.column])
                node.children.append(_Node(child, node.depth + 1, wrapped(test, 22)))
            if left := len(tests) - len(kept):
                node.children.append(_Node(None, node.depth + 1, [""], [f"and {left:,} more"]))
            pending += reversed(node.children)
        node.heading = _heading(fitted, tree, node.place, bool(node.children))
        node.details = _counts(fitted, tree, node.place, bool(node.children)) if has_counts else []
    return nodes


def _rounded(number: float) -> float:
    return round(number, 2) if abs(number) >= 1e4 else significant(number, 6)


def _brief(test: str, column: Column) -> str:
    """The test without the name, which is in the box before it."""
    if column.labels:
        return test.removeprefix(f"{column.name} ")

    def comparison(found: re.Match[str]) -> str:
        operator, number = found[1], float(found[2])
        if column.is_date and abs(number) < 1e6:
            text = str(np.datetime64(round(number * 1440), "m")).removesuffix("T00:00")
        else:
            text = number_text(_rounded(number))
        return f"{_SIGNS.get(operator, operator)}\xa0{text}"

    return re.sub(rf"{re.escape(column.name)} ([<>=]=?) ([-+.e\d]+)", comparison, test)


def _heading(fitted: Fitted, tree: Tree, place: int, is_open: bool) -> list[str]:
    node, labels = tree.nodes[place], fitted.target.labels
    if isinstance(node, Leaf):
        return wrapped(labels[int(node.answer)] if labels else f"{node.answer:.6g}", 26)
    return wrapped(
        f"{fitted.features[node.test.column].name}?" if is_open else f"… {_leaves_below(tree, place):,} leaves", 20
    )


def _counts(fitted: Fitted, tree: Tree, place: int, is_open: bool) -> list[str]:
    """They are fractions where rows with a missing value were shared among the branches."""
    node, labels, counts = tree.nodes[place], fitted.target.labels, tree.counts[place]

    def amount(rows: float) -> str:
        return f"{round(float(rows), 1):,.10g}"

    present = [each for each in np.argsort(-counts, kind="stable") if counts[each]]
    if is_open or not labels or not present or (isinstance(node, Leaf) and present == [node.answer]):
        return [f"{amount(counts.sum())} row{'s' * (amount(counts.sum()) != '1')}"]
    parts = [f"{amount(counts[each])} × {shortened(labels[each], 24)}" for each in present[:MOST_CLASSES]]
    parts += [f"{amount(counts[present[MOST_CLASSES:]].sum())} others"] * (len(present) > MOST_CLASSES)
    return wrapped(", ".join(each.replace(" ", "\xa0") for each in parts), 40, MOST_CLASSES + 1)


def _leaves_below(tree: Tree, place: int) -> int:
    count, pending = 0, [place]
    while pending:
        node = tree.nodes[pending.pop()]
        count += isinstance(node, Leaf)
        pending += node.children if isinstance(node, Split) else ()
    return count


def _is_cut(tree: Tree, node: _Node) -> bool:
    return node.place is not None and not node.children and isinstance(tree.nodes[node.place], Split)


def _box(axes: Axes, tree: Tree, node: _Node, left: float, is_taken: bool) -> None:
    x, own = left + extent(node.lines)[0] / 2, None if node.place is None else tree.nodes[node.place]
    width = 2.4 if is_taken else 0.9
    if isinstance(own, Leaf):
        fill = tint(int(own.answer) if tree.class_count else 0)
        box(axes, x, node.y, node.lines, len(node.heading), 0.09, facecolor=fill, linewidth=width)
    else:
        box(axes, x, node.y, node.lines, len(node.heading), linestyle="-" if node.children else "--", linewidth=width)


TREE = learner_plot(plot_tree, 48)
