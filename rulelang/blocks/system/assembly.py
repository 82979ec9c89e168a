"""How a system is put together: its formulas, its parts, and the places of their states."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from rulelang.blocks.system.parts import Parts
from rulelang.blocks.system.plan import SystemPlan
from rulelang.blocks.system.transfer import Realisation
from rulelang.ir.blocks import CallableBlock
from rulelang.ir.declarations import Evaluator
from rulelang.runtime.interpreter.operators import label_index
from rulelang.stdlib.control.history import DeadTime
from rulelang.stdlib.graph.arrays import Choice


class Assembly(CallableBlock):
    """A system's formulas, with its parts taken out of them, and where each keeps its state."""

    def __init__(self, definition: SystemPlan, evaluator: Evaluator, params: Mapping[str, Any]) -> None:
        self.definition, self.evaluator, self.params = definition, evaluator, dict(params)
        self.name, self.period, self.is_continuous = definition.name, definition.period, definition.is_continuous
        self.input_ports = tuple(port for name in definition.inputs for port in definition.ports(name))
        self.output_ports = tuple(port for name in definition.outputs for port in definition.ports(name))
        self.parts = Parts(evaluator, self.period)
        self.equations = {name: self.parts.taken_from(each.value) for name, each in definition.equations.items()}
        self.changes = {name: self.parts.taken_from(each) for name, each in definition.changes.items()}
        self.requirements = [self.parts.taken_from(each) for each in definition.requirements]
        self.rules = [
            replace(
                rule,
                parts=tuple(self.parts.taken_from(each, place > 0) for place, each in enumerate(rule.parts)),
                conclusions={name: self.parts.taken_from(each, True) for name, each in rule.conclusions.items()},
            )
            for rule in definition.rules
        ]

        self.starts: dict[str, Any] = {}  # the first value of each of its own states
        self.places: dict[str, slice] = {}  # of each state and part, in the flat list
        self.paces: dict[str, slice] = {}  # of each slower part: the steps since it ran, and the outputs that it holds
        self.state_names: list[str] = []  # of each number in it
        self.state_periods: list[float | None] = []  # how often each of them changes
        self.transfers: dict[str, Realisation] = {}
        self.dead_times: list[DeadTime] = []  # of a continuous system, with its parts'. A simulation keeps their past.
        self.dead_places: dict[str, slice] = {}  # of each part, among those
        self.lines: list[slice] = []  # of the flat list, that hold the earlier inputs of sampled dead times

    def first_value(self, name: str) -> Any:
        """The value that a state starts with, as a known value of its type."""
        labels, start = self.definition.labels(name), self.starts[name]
        return Choice(label_index(start, labels), labels) if labels else start
