"""The terms and rules that an author wrote in a block that learns the rest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from rulelang.stdlib.data.table import Column
from rulelang.stdlib.fuzzy.inference import InferenceRun
from rulelang.stdlib.fuzzy.learning.naming import round_to
from rulelang.stdlib.fuzzy.learning.systems import AGGREGATION, Array, FuzzyExamples
from rulelang.stdlib.fuzzy.shapes import Ramp, Shape, Trapezoid
from rulelang.stdlib.fuzzy.system import (
    Default,
    FuzzyRule,
    FuzzySystem,
    Output,
    Proposition,
    Variable,
    count_conditions,
    propositions,
)
from rulelang.stdlib.learning import LearningError

PLAIN_TERMS = ("very_low", "low", "medium", "high", "very_high")  # which a rule may use without defining them
_SHARES = (0.03, 0.2, 0.2, 0.45, 0.55, 0.8, 0.8, 0.97)  # of the rows, below the ends of their four edges


@dataclass(frozen=True)
class Expertise:
    inputs: Mapping[str, Variable] = field(default_factory=dict)
    output: Output | None = None  # only for numbers
    rules: tuple[FuzzyRule, ...] = ()

    @property
    def conditions(self) -> int:
        return count_conditions(self.rules)

    def inputs_for(self, examples: FuzzyExamples) -> tuple[Variable, ...]:
        """The data's inputs, with the terms that are not to be learned."""
        asked = {each for rule in self.rules for each in propositions(rule.condition) if each.term}
        inputs = []
        for variable in examples.inputs:
            name, used = variable.name, {each.term for each in asked if each.variable == variable.name}
            if own := self.inputs.get(name):
                stand_in = variable.stand_in if own.stand_in is None else own.stand_in
                variable = replace(variable, range=own.range, terms=own.terms, outside=own.outside, stand_in=stand_in)
            if variable.labels and (lacking := used.difference(variable.labels)):
                raise LearningError(
                    f"A rule asks whether `{name}` is `{lacking.pop()}`, which no row to learn from is."
                )
            if used and not (variable.labels or variable.terms):
                variable = replace(variable, terms=_plain_terms(examples.columns[name]))
            inputs.append(variable)
        return tuple(inputs)

    def trimmed(self, system: FuzzySystem) -> FuzzySystem:
        """Drops the terms that no rule reads, unless the expert wrote them."""
        read = {each for rule in system.rules for each in propositions(rule.condition)}
        read |= {Proposition(name, term) for name, own in self.inputs.items() for term in own.terms}
        inputs = (
            replace(
                each, terms={term: shape for term, shape in each.terms.items() if Proposition(each.name, term) in read}
            )
            for each in system.inputs
        )
        return replace(system, inputs=tuple(inputs))


def fired(inputs: tuple[Variable, ...], rules: tuple[FuzzyRule, ...], columns: Sequence[Array]) -> InferenceRun:
    """Rules fired on whole columns."""
    run = InferenceRun(FuzzySystem(inputs, (), rules, ()), columns)  # type: ignore[arg-type]
    for rule in rules:
        run.fire(rule)
    return run


def plain_output(target: Column) -> Output:
    """An output for rules that conclude terms which nobody has defined. Its numbers span those of the rows."""
    ends = np.quantile(target.values, (0.0, 0.15, 0.5, 0.85, 1.0))
    values = [round_to(end, (ends[-1] - ends[0]) / 200 or 1e-9) for end in ends]
    terms = dict(zip(PLAIN_TERMS, values, strict=True))
    return Output(target.name, None, terms, "extend", "weighted_average", AGGREGATION, None, Default())


def _plain_terms(values: Array) -> dict[str, Shape]:
    """Low is about the lowest third of the rows, and very low the lowest tenth."""
    ends = np.quantile(values, _SHARES)
    spread = (ends[-1] - ends[0]) or float(np.ptp(values)) or max(1.0, abs(ends[0]))
    for at in (3, 1):  # where many rows are equal, the edges are pushed apart, outward from the middle
        ends[at] = min(ends[at], ends[at + 1])
        ends[at - 1] = min(ends[at - 1], ends[at] - spread / 20)
        ends[-1 - at] = max(ends[-1 - at], ends[-2 - at])
        ends[-at] = max(ends[-at], ends[-1 - at] + spread / 20)
    a, b, c, d, e, f, g, h = (round_to(end, spread / 40) for end in ends)
    return dict(zip(PLAIN_TERMS, (Ramp(b, a), Ramp(d, c), Trapezoid(c, d, e, f), Ramp(e, f), Ramp(g, h)), strict=True))
