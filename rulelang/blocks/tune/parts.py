"""The things that can be adjusted: the genes that each takes, and the block that their values make."""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rulelang.blocks.fuzzy.definition import FuzzyBlock
from rulelang.ir.declarations import Symbol
from rulelang.stdlib.evolution.genes import Gene, Integer, Real
from rulelang.stdlib.fuzzy.free_terms import adjustable, left_to_right, lined_up
from rulelang.stdlib.fuzzy.system import Computed, FuzzyRule, Output, Variable
from rulelang.stdlib.graph import Number, Truth, clamp, equal, exp, is_traced, select
from rulelang.stdlib.graph.arrays import as_numpy

WIDE = 20  # a range whose ends differ by this factor is searched by ratios
LEAST_WEIGHT = 0.01  # at 0 a rule would be gone, and might leave a gap
WEIGHT_ROOM = 4.0  # how far a network's weight may move, in units of the largest, or of 1


class Adjustment(ABC):
    """With the numbers in `start`, the block is exactly as written."""

    genes: list[Gene]
    start: list[float]
    # Terms by their block, variable and name: those that it changes, and those that its name covers but it can't.
    moved: Collection[tuple[Symbol, str, str]] = ()
    unmoved: Collection[tuple[Symbol, str, str]] = ()

    def __init__(self, symbol: Symbol, name: str) -> None:
        self.symbol, self.name = symbol, f"{symbol.name}.{name}"

    @abstractmethod
    def changed(self, block: Any, numbers: Sequence[Number]) -> Any:
        """The numbers may be traced."""


class AdjustedParam(Adjustment):
    """A param that is a number, or one element of another."""

    def __init__(
        self, symbol: Symbol, name: str, place: tuple[int, ...], written: float, low: float, high: float
    ) -> None:
        super().__init__(symbol, f"{name}{list(place) or ''}")
        self.param, self.place, self.written, self.low, self.high = name, place, written, low, high
        self._is_by_ratio = low * high > 0 and WIDE <= max(high / low, low / high) < math.inf
        if self._is_by_ratio:  # a little past the ends, so that rounding can't keep it off them
            first, last = sorted(math.log(end / written) for end in (low, high))
            self.genes, self.start = [Real(first - 1e-12, last + 1e-12)], [0.0]
        else:
            self.genes, self.start = [Real(low, high)], [written]

    def value(self, numbers: Sequence[Number]) -> Number:
        return clamp(self.written * exp(numbers[0]), self.low, self.high) if self._is_by_ratio else numbers[0]

    def changed(self, block: Any, numbers: Sequence[Number]) -> Any:
        elements = np.array(block.params[self.param], object)
        elements[self.place] = self.value(numbers)
        return block.with_params({self.param: as_numpy(elements)})


class Terms(Adjustment):
    def __init__(self, symbol: Symbol, variable: Variable, symmetric: bool) -> None:
        super().__init__(symbol, f"{variable.name}.terms")
        self._variable, self._adjustable = variable, adjustable(variable, symmetric)
        self.is_symmetric = self._adjustable.is_symmetric
        self.genes = [Real(each.low, each.high) for each in self._adjustable.freedoms]
        self.start = [each.start for each in self._adjustable.freedoms]
        movable = self._adjustable.terms(self.start)
        self.unmoved = {(symbol, variable.name, name) for name in variable.terms if name not in movable}

    def changed(self, block: FuzzyBlock, numbers: Sequence[Number]) -> FuzzyBlock:
        def moved(variable: Any) -> Any:
            if variable.name != self._variable.name:
                return variable
            variable = replace(variable, terms={**variable.terms, **self._adjustable.terms(numbers)})
            if isinstance(self._variable, Output) and any(map(is_traced, numbers)):
                return lined_up(self._variable, variable)
            return variable

        inputs, outputs = (tuple(map(moved, each)) for each in (block.system.inputs, block.system.outputs))
        return FuzzyBlock(block.definition, replace(block.system, inputs=inputs, outputs=outputs))


class Weights(Adjustment):
    """The weights of a block's rules. A weight that reads an input stays as it is."""

    def __init__(self, symbol: Symbol, block: FuzzyBlock) -> None:
        super().__init__(symbol, "weights")
        weights = {at: rule.weight for at, rule in enumerate(block.system.rules) if isinstance(rule.weight, float)}
        self._places, self.start = list(weights), list(weights.values())
        self.genes = [Real(min(LEAST_WEIGHT, weight), 1.0) for weight in self.start]

    def changed(self, block: FuzzyBlock, numbers: Sequence[Number]) -> FuzzyBlock:
        rules = list(block.system.rules)
        for place, weight in zip(self._places, numbers, strict=True):
            rules[place] = replace(rules[place], weight=weight)
        return FuzzyBlock(block.definition, replace(block.system, rules=tuple(rules)))


@dataclass(frozen=True)
class _Gated:
    """A weight that is 0 unless a gene picks this conclusion."""

    weight: Number | Computed
    is_picked: Truth

    def __call__(self, values: Mapping[str, Number]) -> Number:
        weight: Any = self.weight(values) if callable(self.weight) else self.weight
        return select(self.is_picked, weight, 0.0)


class Conclusions(Adjustment):
    """A gene counts an output's terms from left to right, so a small step is a small change."""

    def __init__(self, symbol: Symbol, block: FuzzyBlock) -> None:
        super().__init__(symbol, "rules")
        self._terms = {each.name: each.labels or left_to_right(each.terms) for each in block.system.outputs}
        consequents = [each for rule in block.system.rules for each in rule.consequents]
        self.genes = [Integer(0, len(self._terms[each.variable]) - 1) for each in consequents]
        self.start = [float(self._terms[each.variable].index(each.term)) for each in consequents]

    def changed(self, block: FuzzyBlock, numbers: Sequence[Number]) -> FuzzyBlock:
        picks, rules = iter(numbers), list[FuzzyRule]()
        for rule in block.system.rules:
            chosen = [(each, self._terms[each.variable], next(picks)) for each in rule.consequents]
            if any(is_traced(pick) for *_, pick in chosen):  # a rule for every term, of which one has weight
                rules += [
                    FuzzyRule(
                        rule.condition,
                        (replace(each, term=term),),
                        rule.operators,
                        _Gated(rule.weight, equal(pick, float(place))),
                    )
                    for each, terms, pick in chosen
                    for place, term in enumerate(terms)
                ]
            else:
                known = tuple(replace(each, term=terms[round(float(pick))]) for each, terms, pick in chosen)
                rules.append(replace(rule, consequents=known))
        return FuzzyBlock(block.definition, replace(block.system, rules=tuple(rules)))


class NetworkWeights(Adjustment):
    def __init__(self, symbol: Symbol, block: Any) -> None:
        super().__init__(symbol, "weights")
        self.start = block.fitted.predictor.parameters().tolist()
        room = WEIGHT_ROOM * max(1.0, float(np.abs(self.start).max()))
        self.genes = [Real(weight - room, weight + room) for weight in self.start]

    def changed(self, block: Any, numbers: Sequence[Number]) -> Any:
        fitted = replace(block.fitted, predictor=block.fitted.predictor.with_parameters(list(numbers)))
        optional = any(port.optional for port in block.input_ports)
        return type(block)(block.name, block.family, fitted, optional, block.type)
