"""Follows a system through many steps, and tells which rule moved each of its modes."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np

from rulelang.backends.engines import compile_program
from rulelang.blocks.system.explanation import Move
from rulelang.blocks.system.value import SystemBlock
from rulelang.ir.values import type_of
from rulelang.runtime.calls.conversion import coded
from rulelang.stdlib.graph import Number, only_if, trace

Told = tuple[dict[str, Any], str]  # as data, and in words


class Journal:
    """Steps a copy of the system, to list its changes of mode. A mode is any state that holds a label or a truth."""

    def __init__(self, system: SystemBlock, prefix: str = "") -> None:
        self._ports, self._moves = system.input_ports, list[Move]()

        def step(*numbers: Number) -> list[Number]:
            with only_if(False):  # Its caller gives it only the steps that had no fault.
                moment = system.given(numbers[: len(self._ports)], numbers[len(self._ports) :])
                changes = moment.changes()
                events = [each for each in moment.supervision(prefix) if isinstance(each, Move)]
            self._moves = [each for each in events if type_of(each.like).name != "number"]
            return [*(x for each in self._moves for x in each.numbers), *changes]

        program = trace(step, len(self._ports) + len(system.initial_state))
        engine = system.evaluator.options.engine
        self._step = (
            compile_program(program, engine).stepper(np.array(system.initial_state, float)) if self._moves else None
        )

    @property
    def has_modes(self) -> bool:
        return bool(self._moves)

    def follow(self, columns: Sequence[Any], count: int) -> list[list[Told]]:
        """The moves at each of the next steps. `columns` has the values of each input."""
        assert self._step
        rows = np.array(list(map(coded, self._ports, columns)), float).reshape(len(columns), count).T
        return [self._told(self._step(row)[0]) for row in rows.tolist()]

    def _told(self, results: Sequence[float]) -> list[Told]:
        numbers, found = iter(results), list[Told]()
        for move in self._moves:
            place, before, after = islice(numbers, 3)
            if before != after and (told := move.told(place, before, after)):
                found.append(told)
        return found
