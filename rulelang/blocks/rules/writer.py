"""Rules as their reader sees them, whether written or learned, and as statements."""

from collections.abc import Sequence
from dataclasses import dataclass

from rulelang.blocks.learning import label_syntax
from rulelang.blocks.learning.labels import number_syntax
from rulelang.blocks.rules.sentences import MISSING, comparisons_in
from rulelang.stdlib.data.labels import NO_LABEL
from rulelang.stdlib.data.table import Column
from rulelang.stdlib.rules.rule_list import Condition, Rule
from rulelang.support.wording import number_text
from rulelang.syntax import tree
from rulelang.syntax.printer import print_expression

DEFAULT, DEFAULT_ROWS, COUNTS = "default", "default_rows", "counts"


@dataclass(frozen=True)
class Sentence:
    """`parts` are what its condition joins with `and`, and the default has none."""

    parts: tuple[tree.Expression, ...]
    conclusions: tuple[tree.Expression, ...]
    outputs: tuple[str, ...]  # that it concludes
    label: int | None = None  # of the first output, if it always gives the same one
    counts: tuple[float, ...] = ()  # of the rows that it answers: for each class, or in all
    error: float | None = None
    tally: tuple[float, ...] = ()  # the plain numbers of those rows, where `counts` are their weights
    has_only_weights: bool = False  # A saved list has lost the plain numbers.

    @property
    def conditions(self) -> int:
        return sum(map(comparisons_in, self.parts))

    @property
    def condition(self) -> str:
        return print_expression(tree.joined("and", list(self.parts))) if self.parts else ""

    @property
    def conclusion(self) -> str:
        return " and ".join(map(print_expression, self.conclusions))

    @property
    def rows(self) -> float | None:
        return float(sum(self.tally or self.counts)) if self.counts else None

    @property
    def right(self) -> float | None:
        return float((self.tally or self.counts)[self.label]) if self.counts and self.label is not None else None

    @property
    def support(self) -> str:
        """Words such as "50 rows, 48 right"."""
        if self.rows is None:
            return ""
        text = f"{_amount(self.rows)} row{'s' * (self.rows != 1)}"
        text = f"weight {_amount(self.rows)}" if self.has_only_weights else text
        if self.right is not None:
            return f"{text}, {_amount(self.right)} right"
        return text if self.error is None else f"{text}, RMSE {number_text(float(f'{self.error:.3g}'))}"

    def __str__(self) -> str:
        rule = f"if {self.condition} then {self.conclusion}" if self.parts else f"{DEFAULT}: {self.conclusion}"
        return f"{rule}    # {self.support}" if self.counts else rule

    def statements(self) -> list[tree.Statement]:
        numbers = tuple(tree.Number(float(each)) for each in self.counts)
        counts = tree.Vector(numbers) if self.right is not None else numbers[0] if numbers else None
        layout = tree.Layout(beside=f"# {self.support}" * bool(numbers))
        if self.parts:
            return [tree.Rule(tree.joined("and", list(self.parts)), self.conclusions, counts, layout=layout)]
        rows = [tree.Entry(tree.Name(DEFAULT_ROWS), (counts,))] if counts else []
        return [tree.Entry(tree.Name(DEFAULT), self.conclusions, layout=layout), *rows]


def _amount(rows: float) -> str:
    return f"{round(rows, 2):,.12g}"


def learned_sentence(rule: Rule, features: Sequence[Column], target: Column) -> Sentence:
    value = label_syntax(target.labels[int(rule.answer)]) if target.labels else _formula(rule, features)
    return Sentence(
        tuple(_comparison(each, features[each.column]) for each in rule.conditions),
        (said(target.name, value),),
        (target.name,),
        int(rule.answer) if target.labels else None,
        rule.counts,
        None if target.labels else rule.error,
        rule.rows,
    )


def said(name: str, value: tree.Expression, is_denied: bool = False) -> tree.Expression:
    """`name is value`."""
    subject, hedges = tree.Name(name), (tree.Name("not"),) * is_denied
    return tree.Is(subject, hedges, value) if isinstance(value, tree.Name) else tree.IsValue(subject, hedges, value)


def _comparison(condition: Condition, column: Column) -> tree.Expression:
    operator, labels = condition.operator, column.labels
    if operator == "missing":
        return said(
            column.name, tree.Text(NO_LABEL) if {MISSING, MISSING.upper()} & {*(labels or ())} else tree.Name(MISSING)
        )
    value = label_syntax(labels[int(condition.value)]) if labels else number_syntax(float(condition.value), column)
    if labels and labels[int(condition.value)].lower() == MISSING:
        value = tree.Text(labels[int(condition.value)])  # A reader would take the bare word for a gap.
    if operator in ("==", "!="):
        return said(column.name, value, operator == "!=")
    return tree.Chain((tree.Name(column.name), value), (operator,))


def _formula(rule: Rule, features: Sequence[Column]) -> tree.Expression:
    """It adds in the order that `Rule.value` does, so both round alike."""
    factors: list[tuple[float, tree.Expression]] = [(slope, tree.Name(features[at].name)) for at, slope in rule.slopes]
    factors += [(amount, _among(features[at], labels)) for at, labels, amount in rule.shifts]
    terms = [tree.Chain((tree.Number(abs(float(size))), factor), ("*",)) for size, factor in factors]
    signs = tuple("-" if size < 0 else "+" for size, _ in factors)
    formula: tree.Expression = tree.Number(float(rule.answer))
    return tree.Chain((formula, *terms), signs) if terms else formula


def _among(column: Column, places: Sequence[int]) -> tree.Expression:
    labels = tuple(label_syntax((column.labels or ())[each]) for each in places)
    if len(labels) == 1:
        return said(column.name, labels[0])
    return tree.Chain((tree.Name(column.name), tree.Set(labels)), ("in",))
