"""The members of a `vote`, `bag` or `boost` block: those named in `of:`, and those written inside it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from typing import Any

import numpy as np

from rulelang.blocks import KINDS
from rulelang.blocks.ensembles.explanation import committee_reasons
from rulelang.blocks.learning import Arrays, Family, Interface, LearnedDefinition, WrittenDefinition
from rulelang.blocks.learning.extents import shown_extent
from rulelang.blocks.learning.settings import FORMAT, LEARN, MISSING, Data
from rulelang.blocks.learning.weights import columns_weighed_by
from rulelang.blocks.learning.writer import column_declaration, interface_statements, setting
from rulelang.check.scope import Scope
from rulelang.check.settings import Settings, other_statements
from rulelang.ir import expressions as ir
from rulelang.ir import types
from rulelang.ir.declarations import Symbol
from rulelang.ir.explanations import Probe, Reasons
from rulelang.ir.types import BadValue
from rulelang.stdlib.data.table import Column
from rulelang.stdlib.learning import Fitted, Predictor
from rulelang.stdlib.learning.clusters.clusterer import ClassesToClusters
from rulelang.stdlib.learning.ensembles.committee import Committee
from rulelang.stdlib.learning.ensembles.learners import EnsembleMember
from rulelang.support.wording import counted
from rulelang.syntax import tree

MEMBER_TYPES: Mapping[str, types.Type] = {"count": types.NUMBER, "weights": types.VECTOR}


@dataclass(frozen=True)
class Seat:
    """How a member is written."""

    keyword: str
    name: str
    family: Family[Predictor]


class Committees(Family[Committee]):
    """One seat stands for all the members, which are then numbered."""

    member_types = MEMBER_TYPES

    def __init__(self, noun: str, seats: Sequence[Seat]) -> None:
        self.noun, self._seats = noun, seats

    def member(self, fitted: Fitted, name: str) -> Any:
        weights = self.predictor(fitted).weights
        return float(len(weights)) if name == "count" else np.array(weights)

    def marks(self, fitted: Fitted) -> Mapping[str, Sequence[float]]:
        marks: dict[str, list[float]] = {each.name: [] for each in fitted.features}
        for member, seat in zip(self.predictor(fitted).members, cycle(self._seats), strict=False):
            own = seat.family.marks(member)
            for column in member.inputs:
                marks[column.name] += shown_extent(member, column.name, own) or ()
        return marks

    def unread(self, fitted: Fitted) -> set[str]:
        unread = {each.name for each in fitted.features}
        for member, seat in zip(self.predictor(fitted).members, cycle(self._seats), strict=False):
            ignored = set() if member.transforms else seat.family.unread(member)  # A step may mix its columns.
            unread -= {each.name for each in member.inputs} - ignored
        return unread

    def reasons(self, fitted: Fitted, probe: Probe) -> Reasons:
        return committee_reasons(fitted, self.predictor(fitted), [each.name for each in self._seats], probe)

    def summary(self, fitted: Fitted) -> str:
        return counted(len(self.predictor(fitted).members), "member")

    def statements(self, fitted: Fitted, arrays: Arrays) -> Sequence[tree.Statement]:
        committee, seats = self.predictor(fitted), self._seats
        if len(seats) < len(committee.members):
            seats = [replace(seats[0], name=f"{seats[0].name}_{each + 1}") for each in range(len(committee.members))]
        statements: list[tree.Statement] = []
        if committee.by_majority and self.noun != "boost":
            statements.append(setting("by", "majority"))
        if set(committee.weights) != {1.0}:
            statements.append(setting("weights", *committee.weights))
        for seat, member in zip(seats, committee.members, strict=True):
            is_alike = list(map(_heading, member.inputs)) == list(map(_heading, fitted.features))
            own = [
                each
                for each in (() if seat.family.declares_variables else interface_statements(member, arrays))
                if _word(each) not in (FORMAT.name, MISSING.name, "output", "input" * is_alike)
            ]
            body = tree.Body((*own, *seat.family.statements(member, arrays)))
            statements.append(tree.Declaration(tree.Name(seat.keyword), tree.Name(seat.name), body=body))
        return statements


def _heading(column: Column) -> object:
    return column.name, column.scale, column.labels


def _word(statement: tree.Statement) -> str | None:
    if isinstance(statement, tree.Declaration):
        return statement.keyword.text
    return statement.name.text if isinstance(statement, tree.Entry) else None


def named_members(setting: tree.Entry, scope: Scope) -> dict[Symbol, LearnedDefinition]:
    members: dict[Symbol, LearnedDefinition] = {}
    for written in setting.values:
        named, text = scope.expression(written), written.span.text
        if ir.has_failed(named):
            scope.give_up()
        elif not (isinstance(named, ir.Global) and isinstance(model := named.symbol.definition, LearnedDefinition)):
            hint = "Name a block that has `learn:`. One that is written by hand goes inside this block."
            scope.error(written.span, f"`{text}` does not learn to predict.", hint)
        elif isinstance(model.recipe.learner, ClassesToClusters):
            scope.error(written.span, f"`{text}` finds clusters, so it can't be a member.")
        elif model.recipe.learner.is_sequential:
            scope.error(written.span, f"`{text}` remembers earlier rows, so it can't be a member.")
        elif any(each.name == named.symbol.name for each in members):
            scope.error(written.span, f"There is already a member `{named.symbol.name}`.", "Rename or remove it.")
        else:
            members[named.symbol] = model
    return members


def learning_member(model: LearnedDefinition, data: Data) -> EnsembleMember:
    """The model as it learns from these rows."""
    own, block = model.data.table, data.symbol.name
    if own.target != data.table.target:
        raise BadValue(f"`{model.name}` predicts `{own.target}`, which is not the target of `{block}`.")
    _verify_columns(model.name, own.columns, data.table.columns, block)
    weighed = columns_weighed_by(model.recipe.weigh)
    _verify_columns(model.name, [each for each in own.readable if each.name in weighed], data.table.readable, block)
    return EnsembleMember(model.recipe, tuple(each.name for each in own.columns))


def _verify_columns(member: str, wanted: Sequence[Column], given: Sequence[Column], block: str) -> None:
    def content(column: Column) -> str:
        return "text" if column.scale == "text" else "numbers" if column.labels is None else "labels"

    contents = {each.name: content(each) for each in given}
    for column in wanted:
        if contents.get(column.name) != content(column):
            raise BadValue(f"`{member}` needs {content(column)} called `{column.name}`, and `{block}` has none.")


def written_members(interface: Interface, settings: Settings, scope: Scope) -> list[tuple[Seat, Fitted]]:
    """A member has the block's output, and also its inputs unless it declares some. A fuzzy one declares all."""
    members = []
    for statement in interface.statements:
        if not (isinstance(statement, tree.Declaration) and statement.keyword.text in KINDS and statement.body):
            scope.misplaced(statement, "here", (), "A member is a block that predicts, as in `tree NAME { ... }`.")
            continue
        with scope.reporting(statement.name.span):
            if found := _written_member(statement, statement.body, interface, settings, scope):
                _verify_columns(statement.name.text, found[1].inputs, interface.features, interface.name)
                members.append((Seat(statement.keyword.text, statement.name.text, found[0]), found[1]))
    return members


def _written_member(
    statement: tree.Declaration, body: tree.Body, interface: Interface, settings: Settings, scope: Scope
) -> tuple[Family[Predictor], Fitted] | None:
    kind, name, words = KINDS[statement.keyword.text](), statement.name.text, set(map(_word, body.statements))
    if not (kind.check_member or MISSING in kind.settings.get("block", ())) or words & {LEARN.name, "of"}:
        hint = "Declare one that learns outside, and name it in `of:`."
        raise BadValue(f"`{name}` is not a written block that predicts.", hint)
    if kind.check_member:
        if not (found := kind.check_member(statement, scope)):
            return None
        target = interface.target
        if [(each.name, each.labels) for each in found[1].outputs] != [(target.name, target.labels)]:
            hint = f"Give it only `{target.name}`, with {'the same labels in the same order' if target.labels else 'no labels'}."
            raise BadValue(f"A member has the output of `{interface.name}`.", hint)
        return found[0], replace(found[1], outputs=(target,))
    if "output" in map(_word, other_statements(body)):
        raise BadValue(f"A member has the output of `{interface.name}`.", "Remove its own.")
    inherited: list[tree.Statement] = [column_declaration("output", interface.outputs[0])]
    if "input" not in words:
        inherited += [column_declaration("input", replace(each, gaps=())) for each in interface.features]
    if MISSING.name in settings.written and MISSING.name not in words:
        inherited.append(settings.written[MISSING.name])
    model = kind.check(replace(statement, body=replace(body, statements=(*inherited, *body.statements))), scope)
    if not isinstance(model, WrittenDefinition):
        return None
    if model.value.initial_state:
        raise BadValue(f"`{name}` remembers earlier rows, so it can't be a member.")
    if model.value.derivation:
        raise BadValue(f"`{name}` computes its own inputs.", f"Move its `column`s into `{interface.name}`.")
    return model.value.family, model.value.fitted
