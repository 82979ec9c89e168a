"""The `bayes` block.

## How it learns

For each class, it fits a normal distribution to each numeric column, and counts the labels in the
others. If a column is far from bell-shaped, try `prepare: discretize`. For text, add
`prepare: words`, and the model is multinomial.

`smoothing` (Laplace smoothing) keeps one label from ruling out a class. Missing inputs are skipped.

## By hand

```rulelang
bayes bearing {
  input heat
  input noise in {quiet, loud}
  output state in {sound, worn}
  priors: [0.9, 0.1]
  likelihood heat = normal(means: [40, 60], deviations: [10, 10])
  likelihood noise = categorical(shares: [[0.95, 0.05], [0.1, 0.9]])
}
expect bearing.probabilities(50, "loud").worn == 2 / 3 within 1e-9
```
"""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

import numpy as np

from rulelang.blocks.bayes.explanation import bayes_reasons
from rulelang.blocks.learning import Arrays, Family, Interface, Training
from rulelang.blocks.learning.writer import setting
from rulelang.blocks.learning.written import learner_kind, numbers, shaped
from rulelang.check.scope import Scope
from rulelang.check.settings import Setting, Settings, constant, word_of
from rulelang.ir import accepts, types
from rulelang.ir.declarations import Definition
from rulelang.ir.explanations import Probe, Reasons
from rulelang.ir.types import BadValue
from rulelang.stdlib.data.table import Column
from rulelang.stdlib.learning import Fitted
from rulelang.stdlib.learning.classifiers.bayes import Array, Bayes, BayesLearner, Categorical, Likelihood, Normal, Word
from rulelang.stdlib.learning.transforms import WordColumn
from rulelang.support.source import Span
from rulelang.support.wording import counted, listing, suggestion
from rulelang.syntax import tree

SMOOTHING = Setting("smoothing", constant(accepts.number_in(0, 1e6)), 1.0, "Added to each label's count in each class.")
PRIORS: Setting[Any] = Setting("priors", constant(accepts.VECTOR), None, "Written: each class's share of all cases.")
LIKELIHOOD = "likelihood"


class BayesFamily(Family[Bayes]):
    noun = "naive Bayes model"
    member_types = {"priors": types.VECTOR}  # noqa: RUF012

    def member(self, fitted: Fitted, name: str) -> Any:
        return self.predictor(fitted).priors

    def marks(self, fitted: Fitted) -> Mapping[str, Sequence[float]]:
        pairs = zip(fitted.features, self.predictor(fitted).likelihoods, strict=True)
        bells = {column.name: each for column, each in pairs if isinstance(each, Normal)}
        return {name: [*(x.means - x.deviations), *(x.means + x.deviations)] for name, x in bells.items()}

    def reasons(self, fitted: Fitted, probe: Probe) -> Reasons:
        return bayes_reasons(fitted, self.predictor(fitted), probe)

    def summary(self, fitted: Fitted) -> str:
        return counted(len(fitted.features), LIKELIHOOD)

    def statements(self, fitted: Fitted, arrays: Arrays) -> Sequence[tree.Statement]:
        statements: list[tree.Statement] = [setting(PRIORS.name, arrays.expression(self.predictor(fitted).priors))]
        for column, each in zip(fitted.features, self.predictor(fitted).likelihoods, strict=True):
            arguments = (tree.Argument(arrays.expression(part), tree.Name(name)) for name, part in vars(each).items())
            value = tree.Call(tree.Name(type(each).__name__.lower()), tuple(arguments))
            statements.append(tree.Declaration(tree.Name(LIKELIHOOD), tree.Name(column.name), value=value))
        return statements


def _define(frame: Training | Interface, settings: Settings, scope: Scope) -> Definition | None:
    if not (target := frame.target).labels:
        hint = "For amounts, use `knn`, `svm` or `tree`."
        raise BadValue(f"`bayes` predicts classes, and `{target.name}` holds amounts.", hint)
    if isinstance(frame, Training):
        return frame.definition(BayesFamily(), BayesLearner(settings[SMOOTHING]))
    return _written(frame, len(target.labels), settings, scope)


def _written(interface: Interface, classes: int, settings: Settings, scope: Scope) -> Definition | None:
    priors = _shares(numbers(PRIORS, settings, (classes, "class")), PRIORS.name)
    features = {each.name: each for each in interface.features}
    declared: dict[str, Span] = {}
    likelihoods = {}
    for each in interface.statements:
        assert isinstance(each, tree.Declaration)
        name = each.name.text
        if name not in features:
            scope.error(each.name.span, f"There is no input `{name}`.", suggestion(name, features, "There are"))
        elif scope.is_new(each.name, declared) and scope.has_form(each, "likelihood NAME = normal(...)", needs="value"):
            assert each.value
            with scope.reporting(each.value.span):
                if likelihood := _likelihood(each.value, features[name], classes, scope):
                    likelihoods[name] = likelihood
    if absent := [name for name in features if name not in declared]:
        raise BadValue(f"There is no `likelihood` for {listing(absent)}.")
    if len(likelihoods) < len(features):
        return None
    return interface.definition(BayesFamily(), Bayes(priors, tuple(likelihoods[name] for name in features)))


def _likelihood(value: tree.Expression, column: Column, classes: int, scope: Scope) -> Likelihood | None:
    called = word_of(value.function) if isinstance(value, tree.Call) else None
    is_word = isinstance(column, WordColumn) and called != "normal"
    kind = Categorical if column.labels else Word if is_word else Normal
    word, names = kind.__name__.lower(), [each.name for each in fields(kind)]
    arguments = value.arguments if isinstance(value, tree.Call) and called == word else ()
    written = {each.name.text: each.value for each in arguments if each.name}
    if len(arguments) != len(names) or set(written) != set(names):
        raise BadValue(f"`{column.name}` needs `{word}({', '.join(f'{name}: [...]' for name in names)})`.")
    given = [scope.constant(written[name], accepts.ARRAY, f"`{name}`") for name in names]
    if any(each is None for each in given):
        return None
    if column.labels:
        shares = shaped(given[0], "shares", (classes, "class"), (len(column.labels), "label"))
        return Categorical(_shares(shares, "shares"))
    if is_word:
        shares = shaped(given[0], "shares", (classes, "class"))
        if ((shares < 0) | (shares > 1)).any():
            raise BadValue("`shares` must be from 0 to 1.")
        return Word(shares)
    means, deviations = (shaped(each, name, (classes, "class")) for each, name in zip(given, names, strict=True))
    if (deviations <= 0).any():
        raise BadValue("`deviations` must be above 0.")
    return Normal(means, deviations)


def _shares(values: Array, name: str) -> Array:
    if (values < 0).any() or not np.allclose(values.sum(axis=-1), 1, atol=0.02):
        raise BadValue(f"`{name}` must be 0 or more, and add up to 1{' in each row' * (values.ndim - 1)}.")
    return values


BAYES = learner_kind(
    "Naive Bayes: predicts a class from each input's own evidence.",
    "a `bayes`",
    _define,
    of_learned=[SMOOTHING],
    of_written=[PRIORS],
    holds=LIKELIHOOD,
    is_readable=True,
)
