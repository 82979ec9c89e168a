"""A checked system, which makes its value and saves its params."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

import numpy as np

from rulelang.blocks.system.plan import SystemPlan, SystemType
from rulelang.blocks.system.value import SystemBlock
from rulelang.ir.declarations import Definition, Evaluator, Symbol
from rulelang.ir.edits import Arrays, Rewriting, literal
from rulelang.stdlib.graph.arrays import as_numpy
from rulelang.support.source import Span
from rulelang.syntax import tree


class SystemDefinition(SystemPlan, Definition, Rewriting):
    type: SystemType

    def extent(self, value: SystemBlock, name: str) -> tuple[float, float] | None:
        return next(value.domain(port).range for port in value.input_ports if port.name == name)

    def evaluate(self, evaluator: Evaluator) -> SystemBlock:
        original = evaluator.value(self.original.symbol) if self.original else None
        params = dict(original.params) if original else {}
        for name, each in self.params.items():
            if each.value:
                params[name] = as_numpy(evaluator.evaluate(each.value))
                each.verify(name, params[name])  # One that a job gave is not checked yet.
        if not (self.original and original) or original.definition is self.original.symbol.definition:
            return SystemBlock(self, evaluator, params)
        # A job wrote the original's equations, so this copy was checked against some that only stood in for them.
        found = SystemDefinition(**fields_of(original.definition))
        plan = replace(
            found,
            type=replace(found.type, period=self.period),
            name=self.name,
            period=self.period,
            inputs=self.inputs,
            params={**found.params, **self.params},
            original=self.original,
        )
        return SystemBlock(plan, original.evaluator, params)

    def is_or_copies(self, symbol: Symbol) -> bool:
        copied = self.original.symbol.definition if self.original else None
        return self is symbol.definition or (isinstance(copied, SystemDefinition) and copied.is_or_copies(symbol))

    def edits(self, symbol: Symbol, evaluator: Evaluator, arrays: Arrays) -> Mapping[Span, tree.Expression]:
        return self.param_edits({}, evaluator)

    def set_params(self, evaluator: Evaluator) -> dict[str, Any]:
        """The values of the params that the host has set."""
        return {name: evaluator.evaluate(x.value) for name, x in self.params.items() if x.is_set and x.value}

    def param_edits(self, values: Mapping[str, Any], evaluator: Evaluator) -> dict[Span, tree.Expression]:
        """The changes to the text that give params these values, and keep those that the host set."""
        numbers = {
            name: literal(np.asarray(value).tolist())
            for name, value in {**self.set_params(evaluator), **values}.items()
        }
        edits: dict[Span, tree.Expression] = {}
        for name in list(numbers):
            if written := self.params[name].written:
                edits[written] = numbers.pop(name)
        if numbers:
            assert self.original
            copied = self.original.written
            call = copied if isinstance(copied, tree.Call) else tree.Call(copied, ())
            arguments = {each.name.text: each.value for each in call.arguments if each.name} | numbers
            named = tuple(tree.Argument(value, tree.Name(name)) for name, value in arguments.items())
            edits[copied.span] = replace(call, arguments=named)
        return edits


def fields_of(system: SystemPlan) -> dict[str, Any]:
    """The fields that every system has, from which one of another class is made."""
    return {each.name: getattr(system, each.name) for each in fields(SystemPlan)}
