"""A tree's settings, its check and its members."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

from rulelang.blocks.learning import SETTINGS, Arrays, Family, check_interface, check_training, is_learned
from rulelang.blocks.learning.settings import verify_uses
from rulelang.blocks.tree.explanation import tree_reasons
from rulelang.blocks.tree.reader import SplitReader
from rulelang.blocks.tree.writer import rules_text, split_statements
from rulelang.check.scope import Scope
from rulelang.check.settings import Setting, Settings, choice, constant, read_settings, values_span
from rulelang.ir import accepts, types
from rulelang.ir.declarations import Definition
from rulelang.ir.explanations import Probe, Reasons
from rulelang.stdlib.learning import Fitted
from rulelang.stdlib.learning.trees.learners import C45, ID3, RegressionTree, TreePredictor
from rulelang.syntax import tree

_Algorithm = type[C45] | type[ID3] | type[RegressionTree]
_ALGORITHMS: dict[str, _Algorithm] = {"c45": C45, "id3": ID3, "regression": RegressionTree}

ALGORITHM: Setting[_Algorithm | None] = Setting(
    "algorithm", choice(_ALGORITHMS), None, "Unless set, `c45` for labels and `regression` for numbers."
)
# Each is a field of the algorithms that have it.
_OPTIONS: tuple[Setting[Any], ...] = (
    Setting(
        "min_rows",
        constant(accepts.number_in(1)),
        None,
        "A split needs this many rows in at least two branches. Unless set, 2, or 1 for `id3`.",
    ),
    Setting(
        "max_depth",
        constant(accepts.whole_in(0, 10**6)),
        None,
        "The most splits on the way to a leaf. Default: no limit.",
    ),
    Setting("prune", choice({"true": True, "false": False}), True, "Whether to cut back what the rows don't support."),
    Setting("confidence", constant(accepts.number_in(1e-6, 0.5)), C45.confidence, "For `c45`: lower prunes more."),
)
LEARNING_SETTINGS = (ALGORITHM, *_OPTIONS)


class _Trees(Family[TreePredictor]):
    noun = "tree"
    member_types: Mapping[str, types.Type] = {
        "leaves": types.NUMBER,
        "size": types.NUMBER,
        "depth": types.NUMBER,
        "rules": types.LABEL,
    }

    def marks(self, fitted: Fitted) -> Mapping[str, Sequence[float]]:
        cuts: dict[str, list[float]] = {}
        for _, split in self.predictor(fitted).tree.splits():
            cuts.setdefault(fitted.features[split.test.column].name, []).extend(split.test.cuts or ())
        return cuts

    def unread(self, fitted: Fitted) -> set[str]:
        return {each.name for each in fitted.features} - self.marks(fitted).keys()

    def member(self, fitted: Fitted, name: str) -> Any:
        predictor = self.predictor(fitted)
        grown = predictor.tree
        if name == "rules":
            return rules_text(grown, fitted.features, fitted.target, predictor.has_counts)
        return float({"leaves": grown.leaf_count, "size": len(grown.nodes), "depth": grown.depth}[name])

    def summary(self, fitted: Fitted) -> str:
        grown = self.predictor(fitted).tree
        return f"{grown.leaf_count:,} leaves, {grown.depth:,} deep" if grown.depth else "1 leaf"

    def reasons(self, fitted: Fitted, probe: Probe) -> Reasons:
        return tree_reasons(fitted, self.predictor(fitted), probe)

    def statements(self, fitted: Fitted, arrays: Arrays) -> Sequence[tree.Statement]:
        return split_statements(self.predictor(fitted).tree, fitted.features, fitted.target)


TREES = _Trees()


def check_tree(declaration: tree.Declaration, scope: Scope) -> Definition | None:
    settings = read_settings(declaration.body, (*SETTINGS, *LEARNING_SETTINGS), scope, "a tree")
    return (_learned if is_learned(settings) else _written)(declaration, settings, scope)


def _learned(declaration: tree.Declaration, settings: Settings, scope: Scope) -> Definition | None:
    if (training := check_training(declaration, settings, scope)) is None:
        return None
    for statement in training.statements:
        if isinstance(statement, tree.Declaration) and statement.keyword.text == "split":
            scope.error(statement.keyword.span, "A tree is written or learned, not both.", "Remove this, or `learn:`.")
        else:
            scope.misplaced(statement, "in a learned tree", (), "It has only settings.")
    target = training.target
    algorithm = settings[ALGORITHM] or (C45 if target.labels else RegressionTree)
    word = next(word for word, each in _ALGORITHMS.items() if each is algorithm)
    if (algorithm is RegressionTree) == bool(target.labels):
        wants, has = ("numbers", "labels") if target.labels else ("labels", "numbers")
        message = f"`{word}` predicts {wants}, but `{target.name}` has {has}."
        scope.error(values_span(settings.written[ALGORITHM.name]), message, "Remove this setting.")
    options = {each.name: settings[each] for each in _OPTIONS if each in settings}
    for name in sorted(options.keys() - {field.name for field in fields(algorithm)}):
        scope.error(settings.written[name].name.span, f"`{name}` is not a setting of `algorithm: {word}`.")
        del options[name]
    return training.definition(TREES, algorithm(**options))


def _written(declaration: tree.Declaration, settings: Settings, scope: Scope) -> Definition | None:
    verify_uses(LEARNING_SETTINGS, (), settings, scope)
    if (interface := check_interface(declaration, settings, scope)) is None:
        return None
    name = declaration.name
    if len(interface.outputs) != 1:
        message = f"A tree has one output, but `{name.text}` has {len(interface.outputs) or 'none'}."
        scope.error(name.span, message, "Write `output NAME in {LABELS}`, or `output NAME` for a number.")
        return None
    reader = SplitReader(interface.features, interface.outputs[0], interface.ranges, scope)
    written_tree = reader.read(interface.statements, name)
    if interface.allows_missing and reader.first_leaves and not reader.has_counts:
        message = "A missing value is shared among the branches by their counts, and these leaves have none."
        scope.error(settings.written["missing"].span, message, "End each leaf with its rows, as in `-> yes with 12`.")
    return interface.definition(TREES, TreePredictor(written_tree, reader.has_counts))
