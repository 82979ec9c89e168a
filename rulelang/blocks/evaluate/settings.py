"""The settings of an `evaluate` block: its models, and how their test rows are chosen."""

from rulelang.blocks.evaluate.models import (
    Model,
    Written,
    fitted_of,
    target_of,
)
from rulelang.blocks.evaluate.results import BASELINE
from rulelang.blocks.evaluate.retuning import tuned_copy
from rulelang.blocks.learning import LearnedDefinition, WrittenDefinition
from rulelang.blocks.learning.computed import verify_no_leak
from rulelang.blocks.learning.settings import Data, data_named
from rulelang.blocks.system.plan import SystemPlan
from rulelang.check.scope import Scope
from rulelang.check.settings import (
    Reader,
    Setting,
    choice,
    constant,
    label_of,
    only_value,
    word_of,
)
from rulelang.ir import accepts
from rulelang.ir import expressions as ir
from rulelang.ir.arguments import match_arguments
from rulelang.ir.blocks import CallableBlock
from rulelang.ir.declarations import Symbol
from rulelang.ir.edits import Rewriting
from rulelang.ir.types import ANY, Accepts, BadValue, Parameter, Signature
from rulelang.stdlib.learning.clusters.clusterer import ClassesToClusters
from rulelang.stdlib.learning.splits import Folds, Holdout, Method, WalkForward
from rulelang.support.wording import suggestion
from rulelang.syntax import tree

_SHARE = Accepts(
    "the share of the rows to test on, above 0 and below 1",
    accepts.KNOWN.types,
    lambda value: value if isinstance(value, float) and 0 < value < 1 else None,
)
_REPEAT = Parameter("repeat", accepts.whole_in(1, 1000), 1)
_METHODS = {
    "folds": (Parameter("count", accepts.whole_in(2, 100_000), Folds.count), _REPEAT),
    "holdout": (Parameter("share", _SHARE, Holdout.share), _REPEAT),
    "walk_forward": (
        Parameter("count", accepts.whole_in(1, 100_000), WalkForward.count),
        Parameter("gap", accepts.whole_in(0, 10**9), WalkForward.gap),
    ),
    "test": (Parameter("data", accepts.ANYTHING),),
}


def _method(setting: tree.Entry, scope: Scope) -> Method | Data | None:
    written = only_value(setting)
    function, arguments = tree.as_call(written)
    if (word := word_of(function) or "") not in _METHODS:
        hint = f"{suggestion(word, _METHODS)} It may be `folds(10)`, `holdout(0.3)`, `walk_forward(5)` or `test(DATA)`."
        raise BadValue(f"`by` can't be `{function.span.text}`.", hint.strip())
    names = tree.argument_names(arguments)
    places = match_arguments(word, Signature(_METHODS[word], ANY), names)
    if word == "test":
        return data_named(arguments[0].value, scope)
    size, option = (
        each.default if place is None else scope.constant(arguments[place].value, each.sort, f"`{each.name}`")
        for each, place in places
    )
    if size is None or option is None:
        return None
    return (
        WalkForward(size, option) if word == "walk_forward" else (Folds if word == "folds" else Holdout)(size, option)
    )


def _models(setting: tree.Entry, scope: Scope) -> dict[str, Model | Symbol]:
    """A system stays a symbol."""
    models: dict[str, Model | Symbol] = {}
    for written in setting.values:
        if ir.has_failed(named := scope.expression(written)):
            scope.give_up()
            continue
        with scope.reporting(written.span):
            name, model = _model(named, scope)
            if name in (BASELINE, *models):
                raise BadValue(f"This evaluation already has a `{name}`.", "Rename or remove it.")
            models[name] = model
    return models


def _model(named: ir.Expression, scope: Scope) -> tuple[str, Model | Symbol]:
    match named:
        case ir.Global(symbol=symbol) if isinstance(symbol.definition, SystemPlan):
            return symbol.name, symbol
        case ir.Global(symbol=symbol) if model := _predicting(symbol, scope):
            return symbol.name, model
        case ir.Member(operands=[owner], name=name) if isinstance(owner, ir.Global):
            tuning, original = owner.symbol, scope.module.names.get(name)
            is_copy = isinstance(tuning.definition, Rewriting) and tuning.definition.has_copy(name)
            if is_copy and isinstance(original, Symbol) and (model := _predicting(original, scope)):
                return f"{tuning.name}.{name}", tuned_copy(named, tuning, model)
    hint = "Name a block that learns or predicts, such as a `tree` or a `network`."
    raise BadValue(f"`{named.span.text}` can't be evaluated.", hint)


def _predicting(symbol: Symbol, scope: Scope) -> LearnedDefinition | Written | None:
    if isinstance(model := symbol.definition, LearnedDefinition):
        if model.data.table.target is None or target_of(model).scale == "text":
            hint = f"Give `{model.data.symbol.name}` a `target:` of labels or numbers."
            raise BadValue(f"The clusters of `{symbol.name}` have nothing to be scored against.", hint)
        if isinstance(model.recipe.learner, ClassesToClusters):  # It had no target until now.
            verify_no_leak(model.data, scope)
        return model
    if isinstance(model, WrittenDefinition):
        required = tuple(each.name for each in model.value.core.input_ports if not (each.optional or each.is_text))
        return Written(model.value.fitted, model.value.derivation, required)
    if model is None or isinstance(model, SystemPlan) or symbol.needs_job or symbol.has_errors:
        return None
    block = scope.checker.evaluator.value(symbol)
    is_plain = isinstance(block, CallableBlock) and block.output_ports and not block.core.initial_state
    return Written(fitted_of(block), block.derivation) if is_plain else None


def _label(setting: tree.Entry, _: Scope) -> str:
    if (label := label_of(only_value(setting))) is None:
        raise BadValue("`positive` takes a label.", "Any label may go in quotes.")
    return label


MODELS: Setting[dict[str, Model | Symbol]] = Setting(
    "models", Reader("names of blocks, or of tuned copies", _models), {}, "Those to score."
)
BY: Setting[Method | Data] = Setting(
    "by",
    Reader(
        "`folds(count, repeat: n)`, `holdout(share, repeat: n)`, `walk_forward(count, gap: rows)`, `test(data)`",
        _method,
        tuple(_METHODS),
    ),
    Folds(),
    "Which rows to test on. Unless set, ten folds, or three stretches of a system's log. A group is never split.",
)
POSITIVE: Setting[str | None] = Setting(
    "positive",
    Reader("a label", _label),
    None,
    "The class that precision, recall, specificity, F1 and AUC are of. Unless set, they are means over the classes.",
)
SEED = Setting("seed", constant(accepts.whole_in(0, 2**32 - 1)), 0, "Where the shuffling of the rows starts.")
ORDER: Setting[bool | None] = Setting(
    "order",
    choice({"shuffled": False, "written": True}),
    None,
    "Whether test rows are drawn at random, or are stretches of the table. Unless set, it suits the rows.",
)
SETTINGS = (MODELS, BY, POSITIVE, SEED, ORDER)
