"""A checked fuzzy block, and its value."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np

from rulelang.blocks.fuzzy.explanation import fuzzy_reasons
from rulelang.blocks.fuzzy.terms import SHAPE, TermValue
from rulelang.drawing.sketches import extent
from rulelang.errors import error_at
from rulelang.ir import accepts
from rulelang.ir import expressions as ir
from rulelang.ir.blocks import CallableBlock, Deriving, Domain, Port, TypedBlock
from rulelang.ir.declarations import Definition, Evaluator
from rulelang.ir.display import display
from rulelang.ir.explanations import Probe, Reasons
from rulelang.ir.places import placing
from rulelang.ir.records import Record
from rulelang.ir.types import Accepts, BadValue, Type
from rulelang.ir.values import RangeValue
from rulelang.stdlib.fuzzy.bands import Band
from rulelang.stdlib.fuzzy.inference import Inference, answers, infer
from rulelang.stdlib.fuzzy.shapes import Shape
from rulelang.stdlib.fuzzy.system import WEIGHTED_METHODS, FuzzyRule, FuzzySystem, Output, Variable, count_conditions
from rulelang.stdlib.graph import Fault, Node, Number, is_finite, negation, refuse, select
from rulelang.support.presentation import Grid, Presentation
from rulelang.support.source import Span
from rulelang.support.wording import counted, listing
from rulelang.syntax import tree

V = TypeVar("V", bound=Variable)


def _weight(value: Any) -> Number | None:
    if not isinstance(value, Node):
        return accepts.number_in(0, 1).convert(value)
    weight = accepts.NUMBER.convert(value)
    assert weight is not None
    refuse(negation((weight >= 0) & (weight <= 1)), Fault("undefined", "weight", "A rule's weight is not from 0 to 1"))
    return weight


def _monotonic(value: Any) -> Shape | None:
    shape = SHAPE.convert(value)
    return shape if shape and shape.is_monotonic else None


WEIGHT = Accepts("a number from 0 to 1", accepts.NUMBER.types, _weight)
MONOTONIC = Accepts("a shape that only rises or only falls, such as `ramp(0, 10)`", SHAPE.types, _monotonic)


def term_sort(variable: Variable) -> Accepts[Any]:
    if not isinstance(variable, Output) or variable.method not in WEIGHTED_METHODS:
        return SHAPE
    return MONOTONIC if variable.method == "tsukamoto" else accepts.NUMBER


def port_of(variable: Variable) -> Port:
    is_optional = variable.stand_in is not None
    unseen = variable.unseen if is_optional or variable.unseen else None
    return Port(variable.name, variable.labels, is_optional, is_date=variable.is_date, unseen=unseen)


@dataclass(frozen=True)
class TermFormula:
    """A term or weight, written in terms of the block's variables."""

    expression: ir.Expression
    sort: Accepts[Any]
    evaluator: Evaluator

    def __call__(self, values: Mapping[str, Number]) -> Any:
        with placing(self.expression.span):
            value = accepts.converted(self.evaluator.evaluate(self.expression, values), self.sort, "This")
            if values and isinstance(value, Band):
                raise BadValue("A band can't depend on the inputs.")
            return value

    @property
    def term(self) -> Any:
        """Its value, if that is the same for all inputs; else itself."""
        return self if self.expression.locals_read() else self({})


@dataclass(frozen=True)
class DeclaredVariable(Generic[V]):
    """`variable` has only the terms of a partition; `terms` are those written out."""

    variable: V
    terms: Mapping[str, ir.Expression]
    declaration: tree.Declaration

    @property
    def term_names(self) -> list[str]:
        return [*(self.variable.labels or self.variable.terms), *self.terms]

    def evaluate(self, evaluator: Evaluator) -> V:
        sort = term_sort(self.variable)
        written = {name: TermFormula(expression, sort, evaluator).term for name, expression in self.terms.items()}
        return replace(self.variable, terms={**self.variable.terms, **written})


@dataclass(frozen=True)
class DeclaredRule:
    rule: FuzzyRule
    weight: ir.Expression | None
    span: Span  # the rule, or its cell in a table
    conclusions: tuple[tree.Expression, ...]
    is_cell: bool

    def evaluate(self, evaluator: Evaluator) -> FuzzyRule:
        return replace(self.rule, weight=TermFormula(self.weight, WEIGHT, evaluator).term) if self.weight else self.rule


@dataclass(frozen=True)
class FuzzyDefinition(Definition):
    type: Type
    name: str
    inputs: tuple[DeclaredVariable[Variable], ...]
    outputs: tuple[DeclaredVariable[Output], ...]
    rules: tuple[DeclaredRule, ...]
    order: tuple[str, ...]
    derivation: Deriving | None = None

    def extent(self, value: "FuzzyBlock", name: str) -> tuple[float, float] | None:
        return extent(next(each for each in value.system.inputs if each.name == name))

    def evaluate(self, evaluator: Evaluator) -> "FuzzyBlock":
        system = FuzzySystem(
            tuple(each.evaluate(evaluator) for each in self.inputs),
            tuple(each.evaluate(evaluator) for each in self.outputs),
            tuple(each.evaluate(evaluator) for each in self.rules),
            self.order,
        )
        for output in self.outputs if system.is_type_2 else ():
            if (method := output.variable.method) not in ("centroid", "weighted_average", "strongest"):
                message = f"`{method}` has no meaning in a block that has a `band`."
                raise error_at(output.declaration.name.span, message, "Use `centroid` or `weighted_average`.")
        block = FuzzyBlock(self, system)
        return self.derivation.ahead_of(block) if self.derivation else block


class FuzzyBlock(CallableBlock):
    """Its state is the last value of each output whose default is `previous`."""

    def __init__(self, definition: FuzzyDefinition, system: FuzzySystem) -> None:
        self.definition = definition
        self.system = system
        self.name = definition.name
        self.input_ports = tuple(map(port_of, system.inputs))
        self.output_ports = tuple(map(port_of, system.outputs))
        self._remembered = [each.name for each in system.outputs if each.default.previous]
        self.initial_state = (math.nan,) * len(self._remembered)

    @property
    def type(self) -> Type:
        return self.definition.type

    @cached_property
    def _of_classifier(self) -> Mapping[str, Any]:
        member = self.type.members.get("probabilities")
        if not (member and member.signature):
            return {}
        return {
            "labels": np.array(self.output_ports[0].labels),
            "probabilities": self.fed_alike(_Shares(self.core, member)),
        }

    def members(self) -> Mapping[str, Any]:
        variables = {
            variable.name: Record(
                {
                    name: TermValue(term) if isinstance(term, Shape) else term
                    for name, term in variable.terms.items()
                    if not callable(term)
                }
            )
            for variable in (*self.system.inputs, *self.system.outputs)
        }
        return {"conditions": float(count_conditions(self.system.rules)), **variables, **self._of_classifier}

    def domain(self, port: Port) -> Domain:
        variable = next(each for each in (*self.system.inputs, *self.system.outputs) if each.name == port.name)
        cores = (float(x) for term in variable.terms.values() if isinstance(term, Shape) for x in term.core())
        outside: str | None = variable.outside
        if isinstance(variable, Output) and variable.range and variable.method not in WEIGHTED_METHODS:
            (low, high), default = variable.range, variable.default.value
            outside = None if default is None or low <= default <= high else outside
        return Domain(variable.range, outside, tuple(filter(math.isfinite, cores)))

    def summary(self) -> str:
        inputs, outputs = (listing(port.name for port in ports) for ports in (self.input_ports, self.output_ports))
        return f"{outputs} from {inputs}, by {counted(len(self.system.rules), 'rule')}"

    def presentation(self) -> Presentation:
        yield self.summary()
        sides = (("input", self.system.inputs), ("output", self.system.outputs))
        rows = [
            (
                side,
                each.name,
                display(RangeValue(*each.range)) if each.range else "",
                ", ".join(each.labels or each.terms),
            )
            for side, variables in sides
            for each in variables
        ]
        yield Grid("Inputs and outputs", ("", "name", "range", "terms"), rows, is_detail=True)

    def inference(self, inputs: Sequence[Number], state: Sequence[Number]) -> Inference:
        return infer(self.system, inputs, dict(zip(self._remembered, state, strict=True)))

    def step_reasons(self, probe: Probe, state: Sequence[float]) -> Reasons:
        spans = [each.span for each in self.definition.rules]
        return fuzzy_reasons(self.system, lambda inputs: self.inference(inputs, state), spans, probe)

    def compute(self, inputs: Sequence[Number], state: Sequence[Number]) -> tuple[Sequence[Number], Sequence[Number]]:
        values = self.inference(inputs, state).values
        kept = [
            select(is_finite(values[name]), values[name], last)
            for name, last in zip(self._remembered, state, strict=True)
        ]
        return [values[port.name] for port in self.output_ports], kept

    def without_state(self) -> CallableBlock | None:
        return _Firing(self, self._remembered) if self._remembered and not self.derivation else None


class _Firing(TypedBlock):
    """Answers only if a rule fires for each output that has a previous value."""

    def __init__(self, block: FuzzyBlock, remembered: Sequence[str]) -> None:
        self.name, self.input_ports, self.output_ports = block.name, block.input_ports, block.output_ports
        self._block, self._remembered, self._type = block, remembered, block.type

    def compute(self, inputs: Sequence[Number], state: Sequence[Number]) -> tuple[Sequence[Number], Sequence[Number]]:
        found = self._block.inference(inputs, self._block.initial_state)
        for name in self._remembered:
            is_new = found.has_answer[name] & is_finite(found.values[name])
            refuse(negation(is_new), Fault("no_rule", name, f"`{name}` needs its previous value"))
        return [found.values[port.name] for port in self.output_ports], state


class _Shares(TypedBlock):
    """Each label's share of the strength of a block's only output."""

    def __init__(self, block: FuzzyBlock, type: Type) -> None:
        self.name = f"{block.name}.probabilities"
        self.input_ports = block.input_ports
        self.output_ports = tuple(map(Port, block.output_ports[0].labels or ()))
        self._system, self._type = block.system, type

    def compute(self, inputs: Sequence[Number], state: Sequence[Number]) -> tuple[Sequence[Number], Sequence[Number]]:
        shares, name = answers(self._system, inputs), self._system.outputs[0].name
        refuse(negation(is_finite(shares[0])), Fault("no_rule", name, f"No rule fires for `{name}`"))
        return shares, state
