"""Checks the `split`s of a hand-written tree: every value that can come to one has exactly one branch."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from rulelang.blocks.data.computed import date
from rulelang.blocks.tree.regions import EVERYTHING, Interval, Region, before, common, complement, labelled, union
from rulelang.blocks.tree.writer import ALWAYS, SUBTREE, condition_text
from rulelang.check.scope import Scope
from rulelang.check.settings import label_of
from rulelang.ir import accepts
from rulelang.ir.types import BadValue
from rulelang.stdlib.data.table import Column
from rulelang.stdlib.learning.trees.rows import Recursion, recurse
from rulelang.stdlib.learning.trees.tree import Leaf, Split, SplitTest, Tree
from rulelang.support.source import Span
from rulelang.support.wording import counted, suggestion
from rulelang.syntax import tree
from rulelang.syntax.words import keyword

OTHERWISE = "otherwise"
_USAGE = "split INPUT { ... }"
_FAULTY = Leaf(0.0, ())


class SplitReader:
    """`ranges` has those that numeric inputs declare. A value outside goes the way of the nearer end."""

    def __init__(
        self, inputs: Sequence[Column], output: Column, ranges: Mapping[str, tuple[float, float]], scope: Scope
    ) -> None:
        self.inputs, self.output, self.scope = inputs, output, scope
        self.columns = {column.name: place for place, column in enumerate(inputs)}
        self.domains = [_domain(column, ranges.get(column.name)) for column in inputs]
        self.answers = _domain(output, ranges.get(output.name))
        self.reachable = list(self.domains)  # on the way to the branch that is being read
        self.nodes: list[Split | Leaf] = []
        self.subtrees: dict[str, tree.Declaration] = {}
        self.used: dict[str, Span] = {}
        self.first_leaves: dict[bool, Span] = {}  # by whether they have counts
        self.labels = {
            column.name: {label: index for index, label in enumerate(column.labels)}
            for column in (*inputs, output)
            if column.labels
        }

    @property
    def has_counts(self) -> bool:
        return True in self.first_leaves

    def read(self, statements: Sequence[tree.Statement], name: tree.Name) -> Tree:
        """The tree is of use only if no error was reported."""
        roots: list[tree.Declaration | tree.Branch] = []
        declared: dict[str, Span] = {}
        for statement in statements:
            match statement:
                case tree.Declaration(tree.Name("split")):
                    roots.append(statement)
                case tree.Branch((tree.Test(None, tree.Name(word)),)) if keyword(word) == ALWAYS:
                    roots.append(statement)
                case tree.Declaration(tree.Name(word)) if word == SUBTREE:
                    has_form = self.scope.has_form(statement, f"{SUBTREE} NAME {{ {_USAGE} }}", "body")
                    if has_form and self.scope.is_new(statement.name, declared):
                        self.subtrees[statement.name.text] = statement
                case _:
                    hint = f"A tree has inputs, an output and one `{_USAGE}`."
                    self.scope.misplaced(statement, "in a tree", ("input", "output", "split", SUBTREE), hint)
        for extra in roots[1:]:
            self.scope.error(extra.span, "A tree has only one first split.", "Put this one after a branch's `->`.")
        if roots:
            recurse(self._outcome(roots[0]) if isinstance(roots[0], tree.Branch) else self._split(roots[0]))
        elif not any(isinstance(each, tree.Broken) for each in statements):
            self.scope.error(name.span, f"`{name.text}` has no `split`.", f"Write `{_USAGE}`, or `learn: DATA`.")
        if not self.scope.has_errors:
            for unused in sorted(self.subtrees.keys() - self.used.keys()):
                self.scope.error(declared[unused], f"No branch leads to `{unused}`.", f"Write `-> {SUBTREE} {unused}`.")
        if len(self.first_leaves) == 2:
            hint = f"The one on line {self.first_leaves[True].line} has. Give counts to all leaves, or to none."
            self.scope.error(self.first_leaves[False], "This leaf has no counts.", hint)
        return Tree(tuple(self.nodes), len(self.output.labels or ()))

    def _add(self, node: Split | Leaf) -> int:
        self.nodes.append(node)
        return len(self.nodes) - 1

    def _outcome(self, branch: tree.Branch) -> Recursion[int]:
        outcome = branch.outcome
        if not isinstance(outcome, tree.Declaration):
            leaf = _FAULTY
            with self.scope.reporting(outcome.span):
                leaf = self._leaf(outcome, branch.weight)
            return self._add(leaf)
        if branch.weight:
            self.scope.error(branch.weight.span, "Only a leaf has counts.", "A split's are the sum of its leaves'.")
        split = None
        if outcome.keyword.text == "split":
            split = outcome
        elif outcome.keyword.text == SUBTREE:
            split = self._subtree(outcome)
        else:
            hint = suggestion(outcome.keyword.text, ("split", SUBTREE)) or "Put a label with spaces in backquotes."
            self.scope.error(outcome.span, "A branch leads to an answer or to a `split`.", hint)
        place: int = (yield self._split(split)) if split else self._add(_FAULTY)
        return place

    def _subtree(self, mention: tree.Declaration) -> tree.Declaration | None:
        name = mention.name
        if not self.scope.has_form(mention, f"-> {SUBTREE} NAME"):
            return None
        if name.text not in self.subtrees:
            self.scope.unknown(name, f"There is no {SUBTREE} `{name.text}`.", self.subtrees)
        elif (first := self.used.setdefault(name.text, name.span)) is not name.span:
            hint = f"The one on line {first.line} does. Write the split again here."
            self.scope.error(name.span, f"Only one branch may lead to `{name.text}`.", hint)
        else:
            match self.subtrees[name.text].body:
                case tree.Body((tree.Declaration(tree.Name("split")) as split,)):
                    return split
            self.scope.error(self.subtrees[name.text].name.span, f"A {SUBTREE} holds one `{_USAGE}`.")
        return None

    def _split(self, split: tree.Declaration) -> Recursion[int]:
        place, name = self._add(_FAULTY), split.name
        if not self.scope.has_form(split, _USAGE, "body") or not split.body:
            return place
        if name.text not in self.columns:
            self.scope.unknown(name, f"`{name.text}` is not an input of this tree.", self.columns, "Its inputs are")
            return place
        column, branches = self.columns[name.text], []
        for statement in split.body.statements:
            if isinstance(statement, tree.Branch):
                branches.append(statement)
            else:
                self.scope.misplaced(statement, "in a split", (), "A branch is `VALUE -> ANSWER`, or `VALUE -> split`.")
        reachable = self.reachable[column]
        regions = self._regions(branches, column)
        is_whole = all(regions) and len(branches) == len(split.body.statements)
        gaps = common(reachable, complement(union([each for region in regions for each in region])))
        if is_whole and gaps:
            message = f"This split has no branch for when {self._text(column, gaps)}."
            self.scope.error(name.span, message, f"Add one, or end with `{OTHERWISE} -> ...`.")
        children = []
        for branch, region in zip(branches, regions, strict=True):
            self.reachable[column] = region or reachable
            children.append((yield self._outcome(branch)))
        self.reachable[column] = reachable
        if is_whole and not gaps:
            self.nodes[place] = Split(_test(column, self.inputs[column], regions), tuple(children))
        return place

    def _regions(self, branches: Sequence[tree.Branch], column: int) -> list[Region]:
        """The values that come to each branch; none, if it has an error."""
        regions: list[Region] = []
        taken: Region = ()
        for branch in branches:
            own: list[Interval] = []
            is_sound = True
            for test in branch.tests:
                found: Region = ()
                with self.scope.reporting(test.value.span):
                    values = self._values(test, column, taken)
                    if clash := common(values, taken):
                        rival = next(each for each, its in zip(branches, regions, strict=False) if common(its, clash))
                        hint = f"The other is on line {rival.span.line}. Each value must have just one."
                        raise BadValue(f"Two branches apply when {self._text(column, clash)}.", hint)
                    found = values
                own, is_sound = [*own, *found], is_sound and bool(found)
            regions.append(union(own) if is_sound else ())
            taken = union([*taken, *regions[-1]])
        return regions

    def _values(self, test: tree.Test, column: int, taken: Region) -> Region:
        variable, reachable = self.inputs[column], self.reachable[column]
        is_word = test.operator is None and isinstance(test.value, tree.Name) and keyword(test.value.text) == OTHERWISE
        if is_word and test.value.span.text not in self.labels.get(variable.name, ()):
            if rest := common(reachable, complement(taken)):
                return rest
            raise BadValue("This branch can never be taken: those before it take every value.", "Remove it.")
        stated = self._stated(test, variable)
        if stated is None or (values := common(reachable, stated)):
            return () if stated is None else values
        reason = "here " * (reachable != self.domains[column]) + self._text(column, reachable)
        raise BadValue(f"This branch can never be taken{f', since {reason}' if reachable != EVERYTHING else ''}.")

    def _stated(self, test: tree.Test, variable: Column) -> Region | None:
        ends = (test.value.low, test.value.high) if isinstance(test.value, tree.Range) else (test.value,)
        is_ordering = len(ends) == 2 or test.operator not in (None, "==", "!=")
        if is_ordering and variable.labels and variable.scale != "ordinal":
            hint = "Name the labels of each branch, as in `a, b -> ...`, or declare the input ordinal."
            raise BadValue(f"`{variable.name}` is nominal, so its labels have no order.", hint)
        if len(ends) == 2 and test.operator:
            raise BadValue(f"A range can't follow `{test.operator}`.")
        values = [value for end in ends if (value := self._value(end, variable)) is not None]
        if len(values) < len(ends):
            return None
        if values[0] > values[-1]:
            raise BadValue("A range goes from low to high.")
        above, up_to = values[0] - 1 if variable.labels else before(values[0]), values[-1]
        match test.operator:
            case "<" | "<=":
                return (Interval(up_to=above if test.operator == "<" else up_to),)
            case ">" | ">=":
                return (Interval(up_to if test.operator == ">" else above),)
            case "!=":
                return complement((Interval(above, up_to),))
        return (Interval(above, up_to),)

    def _value(self, written: tree.Expression, variable: Column) -> float | None:
        """A number, or a label's index. None after an error that is reported."""
        if variable.is_date and isinstance(written, tree.Text):
            return date(written.value)
        if not variable.labels:
            number = self._number(written, f"A value of `{variable.name}`")
            if number is not None and not math.isfinite(number):
                raise BadValue(f"A value of `{variable.name}` must be finite.")
            return number
        if (label := label_of(written)) is None:
            label = written.span.text
        if label not in self.labels[variable.name]:
            hint = suggestion(label, variable.labels, "Its labels are")
            raise BadValue(f"`{label}` is not a label of `{variable.name}`.", hint)
        return self.labels[variable.name][label]

    def _number(self, written: tree.Expression, what: str) -> float | None:
        # A large tree has thousands of plain numbers, which need no interpreter.
        return written.value if isinstance(written, tree.Number) else self.scope.constant(written, accepts.KNOWN, what)

    def _leaf(self, written: tree.Expression, weight: tree.Expression | None) -> Leaf:
        self.first_leaves.setdefault(weight is not None, written.span)
        answer, labels = self._value(written, self.output), self.output.labels or ()
        if answer is not None and not common(self.answers, (Interval(before(answer), answer),)):
            raise BadValue(f"This is outside the range of `{self.output.name}`.")
        items = weight.items if isinstance(weight, tree.Vector) else (weight or tree.Number(1.0),)
        counts = [count for item in items if (count := self._number(item, "A count")) is not None]
        if answer is None or len(counts) < len(items):
            return _FAULTY
        if not all(0 <= count <= 1e300 for count in counts):
            raise BadValue("A leaf's counts must be finite, and 0 or more.")
        if not isinstance(weight, tree.Vector):
            return Leaf(answer, tuple(counts[0] * (each == answer) for each in range(len(labels))) or (counts[0],))
        if not labels:
            raise BadValue("A leaf that gives a number has one count, of its rows.", "Write it as in `with 12`.")
        if len(counts) != len(labels):
            has = f"`{self.output.name}` has {counted(len(labels), 'label')}"
            raise BadValue(
                f"This leaf has {counted(len(counts), 'count')}, but {has}.", "Give one each, in their order."
            )
        if any(counts) and (winner := int(np.argmax(counts))) != answer:
            hint = f"They are in the order of the labels of `{self.output.name}`, and of equal counts the first wins."
            raise BadValue(f"This leaf says `{labels[int(answer)]}`, but its counts say `{labels[winner]}`.", hint)
        return Leaf(answer, tuple(counts))

    def _text(self, column: int, region: Region) -> str:
        return f"`{condition_text(self.inputs[column], region, 'and', 'or')}`"


def _domain(column: Column, bounds: tuple[float, float] | None) -> Region:
    if column.labels:
        return (labelled(0, len(column.labels) - 1),)
    return (Interval(before(bounds[0]), bounds[1]),) if bounds else EVERYTHING


def _test(place: int, column: Column, regions: Sequence[Region]) -> SplitTest:
    """A value that can't come here goes with a neighbour."""
    pieces = sorted((interval.up_to, branch) for branch, region in enumerate(regions) for interval in region)
    cuts = tuple(up_to for (up_to, _), _ in pairwise(pieces))
    routes = tuple(branch for _, branch in pieces)
    if column.labels is None:
        return SplitTest(place, routes, cuts)
    return SplitTest(place, tuple(routes[segment] for segment in np.searchsorted(cuts, range(len(column.labels)))))
