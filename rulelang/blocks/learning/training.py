"""Checks what a block learns from: its target, its inputs and its preparation."""

import re
from dataclasses import dataclass, replace

import numpy as np

from rulelang.blocks.data.derivation import Derivation
from rulelang.blocks.data.order import row_text
from rulelang.blocks.learning.computed import learned_derivation, verify_no_leak, with_own_statistics
from rulelang.blocks.learning.cross_validation import Revisions
from rulelang.blocks.learning.definition import CROSS_VALIDATE, Family, LearnedDefinition, ports_of, predictor_type
from rulelang.blocks.learning.preparation import check_steps
from rulelang.blocks.learning.settings import (
    BELOW_BASELINE,
    FORMAT,
    LEARN,
    MISSING,
    PREPARE,
    SEED,
    WEIGHT,
    Data,
    verify_uses,
)
from rulelang.blocks.learning.weights import check_weight
from rulelang.check.scope import Scope
from rulelang.check.settings import Settings, other_statements
from rulelang.ir.types import Type
from rulelang.stdlib.data.table import Column
from rulelang.stdlib.learning import Learner, Predictor, Recipe, Step
from rulelang.stdlib.learning.learner import Weighing, with_target
from rulelang.support.wording import counted, listing, number_text
from rulelang.syntax import tree
from rulelang.syntax.words import write_name

MOST_CLASS_CODES = 12
FEWEST_SORTED_IDS = 50
FEWEST_IDS = 10  # in fewer rows, a column may be unique by chance
_ID = re.compile(r"(?i:(.*[\W_])?(id|uuid|idx|index|key|no|nr|num|number|code|row|serial)\.?|#|unnamed.*)|.*[a-z]I[Dd]")


@dataclass(frozen=True)
class Training:
    name: str
    data: Data
    target: Column  # with the rows that are trained on
    steps: tuple[Step, ...] | None
    features: tuple[Column, ...]  # after the author's steps, as far as is known before they are fitted; no rows
    seed: int
    statements: tuple[tree.Statement, ...]  # the block's others, settings aside, for the kind to check
    revisions: Revisions
    weigh: Weighing | None = None
    derivation: Derivation | None = None
    may_be_worse: bool = False  # than the baseline

    def taking_raw(self, type: Type) -> Type:
        return self.derivation.type(type, ports_of(self.data.table.features, True)) if self.derivation else type

    def definition(self, family: Family[Predictor], learner: Learner) -> LearnedDefinition:
        type = self.taking_raw(predictor_type(family, self.data.table.features, [self.target], True))
        validation = Type("function", signature=self.revisions.signature)
        type = replace(type, members={**type.members, CROSS_VALIDATE: validation})
        recipe = Recipe(learner, self.steps or (), self.weigh)
        return LearnedDefinition(
            type,
            self.name,
            family,
            self.data,
            recipe,
            self.seed,
            self.revisions.function,
            derivation=self.derivation,
            may_be_worse=self.may_be_worse,
        )


def check_training(
    declaration: tree.Declaration,
    settings: Settings,
    scope: Scope,
    passes_text: bool = False,
    takes_variables: bool = False,
) -> Training | None:
    """Gives None after an error that would only cause others.

    With `passes_text`, other learners prepare the inputs. `takes_variables` leaves its `input`s and `output`s
    for the kind to check.
    """
    others = []
    for statement in other_statements(declaration.body):
        if (
            isinstance(statement, tree.Declaration)
            and statement.keyword.text in ("input", "output")
            and not takes_variables
        ):
            hint = "Choose columns with `target:` and `ignore:` in the data block."
            scope.error(statement.name.span, f"With `learn:`, the {statement.keyword.text}s come from the data.", hint)
        else:
            others.append(statement)
    verify_uses((), (MISSING, FORMAT), settings, scope)
    data = settings[LEARN]
    if data is None or not _has_fit_target(data, scope):
        return None
    data, written = with_own_statistics(data, scope), settings[WEIGHT]
    data, weigh = check_weight(written, data, scope) if written else (data, None)
    steps, prepared = check_steps(settings[PREPARE], data.table, scope)
    kept = set() if passes_text else {each.name for each in prepared.columns}
    for column in data.table.features:
        _verify_input(column, column.name in kept, data, scope)
    verify_no_leak(data, scope)
    target = with_target(data.table)[str(data.table.target)]
    return Training(
        declaration.name.text,
        data,
        target,
        steps or None,
        prepared.features,
        settings[SEED],
        tuple(others),
        Revisions(declaration, scope, target),
        weigh,
        learned_derivation(data, scope),
        may_be_worse=settings[BELOW_BASELINE],
    )


def _is_declared(column: Column, data: Data) -> bool:
    """Whether its scale is stated, in this data block or in one that it is made from."""
    return any(
        isinstance(inner, tree.Entry) and inner.name.text == "scale"
        for each in _declarations(column, data)
        for inner in (each.body.statements if each.body else ())
    ) or any(isinstance(each.domain, tree.Set) for each in _declarations(column, data))


def _declarations(column: Column, data: Data) -> list[tree.Declaration]:
    blocks = [
        each.declaration.body
        for each in (data.symbol, *data.symbol.all_uses())
        if each.definition and each.definition.is_data
    ]
    statements = [statement for body in blocks for statement in other_statements(body)]
    return [each for each in statements if isinstance(each, tree.Declaration) and each.name.text == column.name]


def _has_fit_target(data: Data, scope: Scope) -> bool:
    table, block = data.table, data.symbol.name
    if table.target is None:
        hint = f"Add `target:` to it, with one of {listing((column.name for column in table.columns), 'or')}."
        scope.error(data.span, f"`{block}` does not say which column to predict.", hint)
        return False
    target, name = table[table.target], write_name(table.target)
    known = target.values[~np.isnan(target.values)]
    distinct = np.unique(known)
    is_few = 1 < len(distinct) <= min(MOST_CLASS_CODES, len(known) / 2)
    if not table.features:
        scope.error(data.span, f"`{block}` has no column but its target.")
    elif not len(known):
        scope.error(data.span, f"No row of `{block}` has a value for `{target.name}`.")
    elif target.scale == "text":
        hint = f"For classes, write `column {name} {{ scale: nominal }}` in `{block}`."
        scope.error(data.span, f"The target `{target.name}` is free text.", hint)
    elif target.labels is None and is_few and (distinct % 1 == 0).all() and not _is_declared(target, data):
        codes = ", ".join(map(number_text, distinct))
        hint = f"In `{block}`, write `column {name} {{ scale: nominal }}` for classes, or `scale: ratio` for amounts."
        scope.error(data.span, f"The target `{target.name}` holds only {codes}: classes, or amounts?", hint)
    elif np.isinf(known).any():
        scope.error(data.span, f"The target `{target.name}` has an infinite value.")
    else:
        return True
    return False


def _verify_input(column: Column, is_kept: bool, data: Data, scope: Scope) -> None:
    block, name = data.symbol.name, write_name(column.name)
    if column.scale == "text":
        if is_kept:
            hint = f"Add `prepare: words`; or, in `{block}`, `ignore: {name}` or `column {name} {{ scale: nominal }}`."
            scope.error(data.span, f"`{column.name}` is free text, which can't be learned from as it is.", hint)
    elif np.isinf(column.values).any():
        row = row_text(data.table, int(np.isinf(column.values).argmax()))
        scope.error(data.span, f"`{column.name}` is infinite in {row} of `{block}`.")
    elif _is_row_id(column, len(data.table.columns) == 2) and not (
        _is_declared(column, data) or any(each.value for each in _declarations(column, data))
    ):
        scale = column.scale
        hint = f"In `{block}`, write `ignore: {name}`; or, to learn from it, `column {name} {{ scale: {scale} }}`."
        message = f"`{column.name}` looks like a row ID: it names each of {counted(len(column.values), 'row')}."
        scope.error(data.span, message, hint)


def _is_row_id(column: Column, is_alone: bool) -> bool:
    values = column.values[~np.isnan(column.values)]
    is_named_so = bool(_ID.fullmatch(column.name))
    if len(values) < (3 if is_named_so else FEWEST_IDS) or (values % 1).any() or column.is_date:
        return False
    distinct = len(np.unique(values))
    if is_named_so or column.labels is not None:
        return distinct >= 0.9 * len(values)
    is_dense = float(values.max()) - float(values.min()) < 1.1 * len(values)
    only_rises = len(values) >= FEWEST_SORTED_IDS and (values[1:] > values[:-1]).all()
    return not is_alone and distinct == len(values) and bool(is_dense or only_rises)
