"""The `svm` block.

## Kernels

Inputs are scaled to 0..1. The boundary is flat unless you choose another `kernel`.

| `kernel` | Formula |
|---|---|
| `linear` | x·v |
| `polynomial` | (`gamma` x·v + `offset`) ^ `degree` |
| `rbf` | exp(-`gamma` ‖x - v‖²) |
| `sigmoid` | tanh(`gamma` x·v + `offset`) |

## Scores and probabilities

scikit-learn fits the machines, but is not needed to run them. A machine's score is its `weights`
times the inputs, plus its `bias`. With a kernel, the kernel's values at the `vectors` replace the
inputs. A positive score is a vote for the first class.

Probabilities come from a logistic curve (Platt scaling), which is fitted to the scores of rows held
out in five folds. These keep groups whole, or with `time:` are stretches of the log.
Past 5,000 rows it is fitted to the training rows, if a trial shows no
overfitting.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulelang.blocks.learning import Arrays, Family, Interface, Training
from rulelang.blocks.learning.effects import effects
from rulelang.blocks.learning.settings import forbid
from rulelang.blocks.learning.writer import setting
from rulelang.blocks.learning.written import label_places, learner_kind, needed, numbers, one_of
from rulelang.check.scope import Scope
from rulelang.check.settings import Setting, Settings, constant
from rulelang.ir import accepts, types
from rulelang.ir.declarations import Definition
from rulelang.ir.explanations import Probe, Reasons
from rulelang.ir.types import BadValue
from rulelang.stdlib.data.table import Column
from rulelang.stdlib.learning import Fitted
from rulelang.stdlib.learning.classifiers.machines import KERNELS, STRATEGIES, Contest, Machines, SupportVectors
from rulelang.stdlib.learning.classifiers.svm import SvmLearner
from rulelang.support.wording import counted
from rulelang.syntax import tree

_POSITIVE = accepts.number_in(1e-12, 1e12)

KERNEL = Setting("kernel", one_of(KERNELS), "linear", "The shape of the boundary.")
C = Setting("c", constant(_POSITIVE), 1.0, "The cost of a row inside the margin. More fits the rows more closely.")
GAMMA: Setting[float | None] = Setting(
    "gamma",
    constant(_POSITIVE),
    None,
    "The kernel's scale. Default: 1 if polynomial, 1 / inputs if sigmoid, and 1 / (inputs × their variance) for `rbf`.",
)
DEGREE = Setting("degree", constant(accepts.whole_in(1, 20)), 3, "Of a polynomial kernel.")
OFFSET: Setting[float | None] = Setting(
    "offset", constant(accepts.number_in(-1e6, 1e6)), None, "Added inside the kernel. Default: 1 if polynomial, else 0."
)
EPSILON = Setting(
    "epsilon",
    constant(accepts.number_in(0, 1)),
    0.01,
    "The error that costs nothing, as a share of the target's range.",
)
MARGIN = Setting("margin", one_of(("soft", "hard")), "soft", "A hard margin allows no row inside it.")
MULTICLASS = Setting("multiclass", one_of(STRATEGIES), STRATEGIES[0], "How more than two classes are told apart.")
VECTORS: Setting[Any] = Setting("vectors", constant(accepts.ARRAY), None, "Written: the support vectors, a row each.")
WEIGHTS: Setting[Any] = Setting(
    "weights", constant(accepts.ARRAY), None, "Written: each machine's weight for each vector, or if linear each input."
)
BIAS: Setting[Any] = Setting("bias", constant(accepts.NUMERIC), None, "Written: added to each machine's score.")
CLASSES: Setting[Any] = Setting(
    "classes", constant(accepts.LABELS), None, "Written: the machines' labels. Default: all."
)
SLOPE = Setting("slope", constant(_POSITIVE), 1.0, "Written: a score times this is the log of the odds.")
OF_LEARNED: tuple[Setting[Any], ...] = (C, EPSILON, MARGIN)
OF_WRITTEN: tuple[Setting[Any], ...] = (VECTORS, WEIGHTS, BIAS, CLASSES, SLOPE)
OF_KERNELS: tuple[Setting[Any], ...] = (GAMMA, DEGREE, OFFSET)
OF_BOTH: tuple[Setting[Any], ...] = (KERNEL, *OF_KERNELS, MULTICLASS)


class SvmFamily(Family[SupportVectors]):
    noun = "support-vector machine"
    member_types = {"weights": types.MATRIX, "bias": types.VECTOR}  # noqa: RUF012

    def member(self, fitted: Fitted, name: str) -> Any:
        return getattr(self.predictor(fitted).machines, name)

    def cases(self, fitted: Fitted) -> tuple[str, NDArray[np.float64], None] | None:
        vectors = self.predictor(fitted).machines.vectors
        return None if vectors is None else ("support vectors", vectors, None)

    def reasons(self, fitted: Fitted, probe: Probe) -> Reasons:
        return effects(fitted, probe)

    def summary(self, fitted: Fitted) -> str:
        machines = self.predictor(fitted).machines
        vectors = "" if machines.vectors is None else f", {counted(len(machines.vectors), 'support vector')}"
        return f"{machines.kernel.name} kernel{vectors}"

    def statements(self, fitted: Fitted, arrays: Arrays) -> Sequence[tree.Statement]:
        machines, contest = self.predictor(fitted).machines, self.predictor(fitted).contest
        kernel = machines.kernel
        values = {KERNEL.name: kernel.name, **{name: getattr(kernel, name) for name in KERNELS[kernel.name]}}
        if contest:
            values |= {MULTICLASS.name: contest.strategy, SLOPE.name: contest.slope}
            if len(contest.classes) < contest.labels:
                values[CLASSES.name] = arrays.expression(np.array(fitted.target.labels)[list(contest.classes)])
        for each in (VECTORS, WEIGHTS, BIAS):
            if (array := getattr(machines, each.name)) is not None:
                values[each.name] = arrays.expression(array)
        return [setting(name, value) for name, value in values.items()]


def _define(frame: Training | Interface, settings: Settings, scope: Scope) -> Definition:
    _verify_settings(frame.target, settings, scope)
    learner = SvmLearner(**{each.name: settings[each] for each in (*OF_BOTH, *OF_LEARNED)})
    if isinstance(frame, Training):
        return frame.definition(SvmFamily(), learner)
    return frame.definition(SvmFamily(), _written(frame, learner, settings))


def _verify_settings(target: Column, settings: Settings, scope: Scope) -> None:
    """A setting that would do nothing is a mistake."""
    kernel = settings[KERNEL]
    if KERNEL in settings or KERNEL.name not in settings.written:
        idle = [each for each in OF_KERNELS if each.name not in KERNELS[kernel]] + [VECTORS] * (kernel == "linear")
        forbid(idle, f"does nothing with `kernel: {kernel}`", settings, scope)
    if target.labels:
        forbid([EPSILON], f"is for amounts, and `{target.name}` holds classes", settings, scope)
    else:
        for_classes: list[Setting[Any]] = [MARGIN, MULTICLASS, CLASSES, SLOPE]
        forbid(for_classes, f"is for classes, and `{target.name}` holds amounts", settings, scope)
    if settings[MARGIN] == "hard":
        forbid([C], "does nothing with `margin: hard`", settings, scope)


def _written(interface: Interface, learner: SvmLearner, settings: Settings) -> SupportVectors:
    features, [target] = interface.features, interface.outputs
    if labelled := [each.name for each in features if each.labels]:
        raise BadValue(f"`{labelled[0]}` has labels, and an `svm` needs numbers.", "Add `encode` to `prepare:`.")
    contest = None
    if target.labels:
        classes = label_places(settings.values.get(CLASSES, target.labels), target)
        if len(set(classes)) < len(classes):
            raise BadValue("`classes` names a label twice.")
        contest = Contest(len(target.labels), tuple(classes), learner.multiclass, settings[SLOPE])
    each_machine, each_term, vectors = (len(contest.sides) if contest else 1, "machine"), (len(features), "input"), None
    if learner.kernel != "linear":
        vectors = numbers(VECTORS, settings, (None, "support vector"), each_term)
        each_term = (len(vectors), "support vector")
    if learner.kernel == "rbf":
        needed(GAMMA, settings)
    weights, bias = numbers(WEIGHTS, settings, each_machine, each_term), numbers(BIAS, settings, each_machine)
    return SupportVectors(Machines(learner.kernel_for(1.0, len(features)), vectors, weights, bias), contest)


SVM = learner_kind(
    "A support-vector machine, for classes or numbers.", "an `svm`", _define, OF_BOTH, OF_LEARNED, OF_WRITTEN
)
