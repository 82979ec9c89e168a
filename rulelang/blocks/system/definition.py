"""A checked system, which makes its value and saves its params."""

from collections.abc import Mapping
from dataclasses import replace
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
        inherited = evaluator.value(self.original.symbol).params if self.original else {}
        params = {
            name: as_numpy(evaluator.evaluate(param.value)) if param.value else inherited[name]
            for name, param in self.params.items()
        }
        for name, value in params.items():
            self.params[name].verify(name, value)  # One that a job gave is not checked yet.
        return SystemBlock(self, evaluator, params)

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
