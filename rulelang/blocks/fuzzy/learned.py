"""A fuzzy block that is learned from data."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

from rulelang.blocks.fuzzy.expert import check_expertise, is_variable
from rulelang.blocks.fuzzy.explanation import fuzzy_reasons
from rulelang.blocks.fuzzy.writer import rule_notes, system_statements
from rulelang.blocks.learning import Arrays, Family, check_training, is_learned
from rulelang.blocks.learning.settings import BELOW_BASELINE, LEARN, PREPARE, SEED, WEIGHT
from rulelang.check.scope import Scope
from rulelang.check.settings import Setting, choice, constant, read_settings, values_span
from rulelang.ir import accepts
from rulelang.ir.declarations import Definition
from rulelang.ir.explanations import Probe, Reasons
from rulelang.ir.types import NUMBER, Type
from rulelang.stdlib.fuzzy.inference import infer
from rulelang.stdlib.fuzzy.learning.anfis import Anfis
from rulelang.stdlib.fuzzy.learning.clusters import ClusterRules
from rulelang.stdlib.fuzzy.learning.evolved import EvolvedRules
from rulelang.stdlib.fuzzy.learning.systems import FuzzyPredictor
from rulelang.stdlib.fuzzy.learning.trees import TreeRules
from rulelang.stdlib.fuzzy.learning.wang_mendel import WangMendel
from rulelang.stdlib.fuzzy.system import count_conditions
from rulelang.stdlib.learning import Fitted
from rulelang.stdlib.learning.preparation import DropDuplicates, DropOutliers
from rulelang.stdlib.limits import MOST_LEARNED_RULES
from rulelang.support.wording import counted, listing
from rulelang.syntax import tree

_ALGORITHMS: dict[str, type[EvolvedRules | WangMendel | Anfis | ClusterRules | TreeRules]] = {
    "evolve": EvolvedRules,
    "wang_mendel": WangMendel,
    "anfis": Anfis,
    "cmeans": ClusterRules,
    "tree": TreeRules,
}
ALGORITHM = Setting("algorithm", choice({word: word for word in _ALGORITHMS}), "evolve", "How to learn.")
# Each is a field of the algorithms that have it.
_OPTIONS: tuple[Setting[Any], ...] = (
    Setting(
        "terms",
        constant(accepts.whole_in(2, 100)),
        None,
        "The terms for each input. Default: at most 5 for `evolve`, 5 for `wang_mendel`, 3 for `anfis`.",
    ),
    Setting(
        "max_rules",
        constant(accepts.whole_in(1, MOST_LEARNED_RULES)),
        None,
        "The most rules. Default: no limit for `evolve`, 1,000 for `wang_mendel`, and for `anfis` as many as 400 "
        "coefficients allow.",
    ),
    Setting(
        "max_conditions",
        constant(accepts.whole_in(1, MOST_LEARNED_RULES)),
        None,
        "For `evolve`: the most conditions, in all its rules together. Default: 40, and 4 more for each class.",
    ),
    Setting(
        "thrift",
        constant(accepts.number_in(0.01, 1000)),
        EvolvedRules.thrift,
        "For `evolve`: above 1 it keeps fewer conditions, and below 1 more.",
    ),
    Setting(
        "generations",
        constant(accepts.whole_in(1, 10_000)),
        EvolvedRules.generations,
        "For `evolve`: how long it may search.",
    ),
    Setting("epochs", constant(accepts.whole_in(0, 10_000)), Anfis.epochs, "How often `anfis` moves its terms."),
    Setting(
        "clusters", constant(accepts.whole_in(1, 100)), ClusterRules.clusters, "For `cmeans`: how many, of each class."
    ),
    Setting(
        "softness",
        constant(accepts.number_in(1e-6, 10)),
        TreeRules.softness,
        "For `tree`: how far a threshold is blurred to each side, in standard deviations.",
    ),
    Setting(
        "max_depth", constant(accepts.whole_in(0, 1000)), TreeRules.max_depth, "For `tree`: the longest condition."
    ),
)
SETTINGS: tuple[Setting[Any], ...] = (LEARN, PREPARE, WEIGHT, SEED, BELOW_BASELINE, ALGORITHM, *_OPTIONS)


class _Systems(Family[FuzzyPredictor]):
    noun = "fuzzy block"
    member_types: Mapping[str, Type] = {"conditions": NUMBER}
    declares_variables = True

    def member(self, fitted: Fitted, name: str) -> float:
        return float(count_conditions(self.predictor(fitted).system.rules))

    def summary(self, fitted: Fitted) -> str:
        rules = self.predictor(fitted).system.rules
        return f"{counted(len(rules), 'rule')} with {counted(count_conditions(rules), 'condition')}"

    def clamps(self, fitted: Fitted) -> dict[str, tuple[float, float]]:
        return {each.name: each.range for each in self.predictor(fitted).system.inputs if each.range}

    def reasons(self, fitted: Fitted, probe: Probe) -> Reasons:
        system, notes = self.predictor(fitted).system, rule_notes(self.predictor(fitted))
        return fuzzy_reasons(system, lambda inputs: infer(system, fitted.prepared(inputs), {}), (), probe, notes)

    def statements(self, fitted: Fitted, arrays: Arrays) -> Sequence[tree.Statement]:
        return system_statements(self.predictor(fitted))


SYSTEMS = _Systems()


def _options_of(algorithm: str) -> set[str]:
    return {field.name for field in fields(_ALGORITHMS[algorithm])}


def check_learned(declaration: tree.Declaration, scope: Scope) -> Definition | None:
    settings = read_settings(declaration.body, SETTINGS, scope, "a learned fuzzy block")
    if not is_learned(settings):
        scope.error(
            settings.written[ALGORITHM.name].span, "`algorithm` is for learning, and this block has no `learn:`."
        )
        return None
    if (training := check_training(declaration, settings, scope, takes_variables=True)) is None:
        return None
    variables = list(filter(is_variable, training.statements))
    if settings[ALGORITHM] != "evolve":
        hint = "Only `algorithm: evolve` keeps terms and rules that you write."
        for statement in training.statements:
            scope.misplaced(statement, "in a learned fuzzy block", (), hint)
    if not all(isinstance(step, DropDuplicates | DropOutliers) for step in training.steps or ()):
        message = "Fuzzy rules speak of the columns as they are, so `prepare` can only drop rows here."
        hint = "Scales, labels and missing values need no preparing."
        scope.error(values_span(settings.written[PREPARE.name]), message, hint)
    word = settings[ALGORITHM]
    if word == "anfis" and training.target.labels:
        message = f"`anfis` predicts numbers, but `{training.target.name}` has labels."
        scope.error(
            values_span(settings.written[ALGORITHM.name]), message, "Use `evolve`, `wang_mendel`, `cmeans` or `tree`."
        )
    options = {each.name: settings[each] for each in _OPTIONS if each in settings}
    for name in sorted(options.keys() - _options_of(word)):
        owners = [f"algorithm: {each}" for each in _ALGORITHMS if name in _options_of(each)]
        message = f"`{name}` is not a setting of `algorithm: {word}`."
        scope.error(settings.written[name].name.span, message, f"It goes with {listing(owners, 'or')}.")
        del options[name]
    if word == "evolve":
        others = tuple(each for each in training.statements if not is_variable(each))
        options["expertise"] = expertise = check_expertise(variables, replace(training, statements=others), scope)
        # It needs room for the rules that always hold.
        least_rules = len(expertise.rules) + 1 + (expertise.output is not None)
        for name, least in (("max_conditions", expertise.conditions), ("max_rules", least_rules)):
            if (options.get(name) or least) < least:
                scope.error(
                    values_span(settings.written[name]),
                    f"With the rules written here, `{name}` must be at least {least}.",
                )
    return training.definition(SYSTEMS, _ALGORITHMS[word](**options))
