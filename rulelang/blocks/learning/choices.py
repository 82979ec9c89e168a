"""A learner whose settings are sets or ranges. Each combination is checked as a block, and the rows choose one."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from itertools import product
from typing import Any, TypeAlias

import numpy as np

from rulelang.blocks.learning.chosen import CHOSEN, Chosen
from rulelang.blocks.learning.definition import LearnedDefinition, PredictorBlock, explaining
from rulelang.blocks.learning.settings import LEARN, SEED, WEIGHT, StrictScope
from rulelang.check.scope import Scope
from rulelang.ir import accepts, types
from rulelang.ir.declarations import Definition, Evaluator, Symbol
from rulelang.ir.edits import Arrays
from rulelang.ir.records import Record
from rulelang.ir.types import BadValue
from rulelang.stdlib.data.table import Table
from rulelang.stdlib.learning import Fitted
from rulelang.stdlib.learning.choosing import Choice, Choosing
from rulelang.stdlib.learning.limits import verify_fits
from rulelang.stdlib.learning.splits import Mask
from rulelang.stdlib.limits import MOST_COMBINATIONS
from rulelang.support.source import Span
from rulelang.support.wording import counted
from rulelang.syntax import tree
from rulelang.syntax.printer import print_expression

MOST_WHOLE, MOST_REAL, FEWEST_POINTS = 20, 9, 3  # values that are tried of one range
COMBINATIONS_OF_RANGES = 50
WIDE = 20  # A range whose ends differ by this factor is tried in equal ratios.

Check: TypeAlias = Callable[[tree.Declaration, Scope], Definition | None]
Open: TypeAlias = tree.Set | tree.Range
Change: TypeAlias = Callable[[str, Open], tree.Expression]


@dataclass(frozen=True)
class ChoosingDefinition(LearnedDefinition):
    """What it inherits is the first candidate's, apart from the recipe."""

    recipe: Choosing
    candidates: tuple[LearnedDefinition, ...]
    values: tuple[Mapping[str, Any], ...]  # of each candidate's open settings

    def choose(self, table: Table, evaluator: Evaluator) -> Choice:
        with explaining():
            return self.recipe.choose(table, evaluator.options.seed_or(self.seed))

    def fit(self, table: Table, evaluator: Evaluator, trial: int = 0) -> Fitted:
        return self.candidates[self.choose(table, evaluator).best].fit(table, evaluator, trial)

    def evaluate(self, evaluator: Evaluator) -> PredictorBlock:
        choice = self.choose(self.data.table, evaluator)
        return self.with_choice(self.candidates[choice.best].evaluate(evaluator), choice, evaluator)

    def in_fold(self, rows: Mask | slice, evaluator: Evaluator, trial: int) -> PredictorBlock:
        choice = self.choose(self.on_rows(rows).data.table, evaluator)
        return self.with_choice(self.candidates[choice.best].in_fold(rows, evaluator, trial), choice, evaluator)

    def pack(self, value: PredictorBlock) -> Any:
        assert value.chosen
        return value.chosen.choice, self.candidates[value.chosen.choice.best].pack(value)

    def unpack(self, packed: Any, evaluator: Evaluator) -> PredictorBlock:
        choice, own = packed
        return self.with_choice(self.candidates[choice.best].unpack(own, evaluator), choice, evaluator)

    def with_choice(self, block: PredictorBlock, choice: Choice, evaluator: Evaluator) -> PredictorBlock:
        count = counted(int(np.isfinite(choice.scores).sum()), "candidate")
        failed = f" ({np.isnan(choice.scores).sum()} more could not learn)" * bool(np.isnan(choice.scores).any())
        remark = f"chose {self.words(choice.best)}, the best of {count}{failed} in {choice.folds} folds"
        block.chosen = Chosen(choice, Record(self.values[choice.best]), remark)
        block.validation = self.validation(evaluator)
        return block

    def words(self, place: int) -> str:
        return Record(self.values[place]).displayed(6).replace('"', "")

    def edits(self, symbol: Symbol, evaluator: Evaluator, arrays: Arrays) -> Mapping[Span, tree.Declaration]:
        best = evaluator.value(symbol).chosen.choice.best
        edits = dict(self.candidates[best].edits(symbol, evaluator, arrays))
        saved = edits[symbol.declaration.span]
        assert saved.body
        first, *others = saved.body.statements
        comment = " ".join(f"# Chosen by cross-validation: {self.words(best)}".split())
        first = replace(first, layout=replace(first.layout, above=(comment, *first.layout.above)))
        return edits | {symbol.declaration.span: replace(saved, body=replace(saved.body, statements=(first, *others)))}


def check_choices(check: Check, declaration: tree.Declaration, scope: Scope) -> Definition | None:
    """`check` is the kind's own, which knows nothing of sets and ranges."""
    found: list[tuple[str, Open]] = []

    def note(name: str, written: Open) -> tree.Expression:
        found.append((name, written))
        return written

    _changed(declaration, note)
    if not found:
        return check(declaration, scope)
    with scope.reporting(found[0][1].span):
        return _Search(check, declaration, scope, found).definition()
    return None


def _changed(declaration: tree.Declaration, change: Change) -> tree.Declaration:
    """With each set or range replaced, whether it is a setting or an argument in a setting or a layer."""

    def within(name: str, value: tree.Expression) -> tree.Expression:
        if isinstance(value, tree.Set | tree.Range):
            return change(name, value)
        if not isinstance(value, tree.Call):
            return value
        arguments = (replace(x, value=within(x.name.text if x.name else name, x.value)) for x in value.arguments)
        return replace(value, arguments=tuple(arguments))

    def statement(each: tree.Statement) -> tree.Statement:
        if isinstance(each, tree.Entry) and each.name.text not in (LEARN.name, WEIGHT.name, SEED.name, "of"):
            return replace(each, values=tuple(within(_called(value) or each.name.text, value) for value in each.values))
        if isinstance(each, tree.Declaration) and each.keyword.text == "layer" and each.value:
            return replace(each, value=within(each.name.text, each.value))
        return each

    body = declaration.body
    return replace(declaration, body=body and replace(body, statements=tuple(map(statement, body.statements))))


def _called(value: tree.Expression) -> str | None:
    return print_expression(value.function) if isinstance(value, tree.Call) else None


@dataclass(frozen=True)
class _Search:
    check: Check
    declaration: tree.Declaration
    scope: Scope
    found: Sequence[tuple[str, Open]]

    def definition(self) -> ChoosingDefinition | None:
        if empty := [name for name, each in self.found if isinstance(each, tree.Set) and not each.items]:
            raise BadValue(f"`{empty[0]}` has no value to choose.", "List some, as in `{1, 2, 3}`.")
        options = [self._options(place) for place in range(len(self.found))]
        if (count := math.prod(map(len, options))) > MOST_COMBINATIONS:
            message = f"These settings have {count:,} combinations, and the most is {MOST_COMBINATIONS:,}."
            raise BadValue(message, "Give some of them fewer values.")
        candidates, values = [], []
        for combination in product(*options):
            candidate = self._checked(combination, self.scope)
            if self.scope.has_errors or not isinstance(candidate, LearnedDefinition):
                return None
            candidates.append(candidate)
            values.append(dict(zip(self._names(), map(self._value, combination), strict=True)))
        first = candidates[0]
        recipe = Choosing(**vars(first.recipe), candidates=tuple(each.recipe for each in candidates))
        with explaining():
            verify_fits(recipe.fits, len(first.data.table), "Give the settings fewer values.")
        chosen = {CHOSEN: types.record(dict.fromkeys(values[0], types.ANY))}
        candidates = [replace(x, type=replace(x.type, members={**x.type.members, **chosen})) for x in candidates]
        members = candidates[0].type.members.items()
        type = replace(
            first.type, members={n: each for n, each in members if all(n in x.type.members for x in candidates)}
        )
        inherited = {each.name: getattr(first, each.name) for each in fields(LearnedDefinition)}
        own: dict[str, Any] = {"type": type, "recipe": recipe, "candidates": tuple(candidates), "values": tuple(values)}
        return ChoosingDefinition(**(inherited | own))

    def _names(self) -> Iterator[str]:
        names = [name for name, _ in self.found]
        return (name + f"_{names[:at].count(name) + 1}" * (name in names[:at]) for at, name in enumerate(names))

    def _checked(self, combination: Sequence[tree.Expression], scope: Scope) -> Definition | None:
        values = iter(combination)
        return self.check(_changed(self.declaration, lambda *_: next(values)), scope)

    def _trial_scope(self) -> Scope:
        return StrictScope(self.scope.checker, self.scope.module, Symbol(self.declaration))

    def _value(self, written: tree.Expression) -> Any:
        """A number or a truth, or else the words as they were written."""
        text = print_expression(written)
        if isinstance(written, tree.Call | tree.Name) and text not in self.scope.module.names:
            return {"true": True, "false": False}.get(text, text)
        value = self.scope.probe(self.scope.expression(written), accepts.ANYTHING)
        return text if value is None else value

    def _options(self, place: int) -> list[tree.Expression]:
        name, written = self.found[place]
        if isinstance(written, tree.Set):
            return list({print_expression(each): each for each in written.items}.values())
        low, high = (self.scope.constant(x, accepts.KNOWN, f"An end of `{name}`") for x in (written.low, written.high))
        if low is None or high is None:
            return []
        if not (low < high and math.isfinite(high - low)):
            raise BadValue(f"The range of `{name}` must run from a number up to a larger one.")
        is_whole = low % 1 == high % 1 == 0 and self._needs_whole(place, low)
        ranges = sum(isinstance(each, tree.Range) for _, each in self.found)
        count = max(FEWEST_POINTS, int(COMBINATIONS_OF_RANGES ** (1 / ranges)))
        return [tree.Number(each, span=written.span) for each in _points(low, high, count, is_whole)]

    def _needs_whole(self, place: int, low: float) -> bool:
        """The kind's own check tells, by refusing a fraction."""
        firsts = [each.items[0] if isinstance(each, tree.Set) else each.low for _, each in self.found]
        firsts[place] = tree.Number(low + 0.5, span=firsts[place].span)
        try:
            self._checked(firsts, self._trial_scope())
        except BadValue:
            return True
        return False


def _points(low: float, high: float, most: int, is_whole: bool) -> list[float]:
    """Both ends, and round numbers between them."""
    count = min(most, MOST_WHOLE if is_whole else MOST_REAL)
    if is_whole and high - low < count:
        return [low + each for each in range(int(high - low) + 1)]
    points = (np.geomspace if 0 < WIDE * low <= high else np.linspace)(low, high, count).tolist()
    # Each is rounded to about a tenth of its distance from the one before.
    digits = (1 - math.floor(math.log10(step or 1)) for step in np.diff(points[:-1]))
    inner = (
        round(each, min(0, places) if is_whole else places) for each, places in zip(points[1:-1], digits, strict=True)
    )
    return sorted({low, *inner, high})
