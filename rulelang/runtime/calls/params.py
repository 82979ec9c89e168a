"""A system with its params, and those of the systems that it calls, at the end of its state, where they can change."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from rulelang.backends.numpy import NumpyKernel
from rulelang.check.shipped import FOLDER
from rulelang.errors import Error
from rulelang.ir import expressions as ir
from rulelang.ir.blocks import CallableBlock, Domain, Port
from rulelang.ir.declarations import Symbol
from rulelang.ir.types import BadValue, Type
from rulelang.runtime.calls.compiled import Compiled
from rulelang.runtime.calls.states import Slot, is_system, state_slots, systems_in
from rulelang.stdlib.graph import Number, TooLarge, TracingError, clamp, equal, maximum, minimum, select, trace
from rulelang.stdlib.graph.arrays import as_numpy

_PID = (FOLDER / "pid.model").resolve()
_GAINS = ("kp", "kd")
T = TypeVar("T")


@dataclass(frozen=True)
class Param:
    name: str  # such as `regulator.kp`
    owner: Symbol | None  # None for the block itself
    own_name: str
    value: Any
    range: tuple[float, float] | None


class LiveBlock(CallableBlock):
    """Its state is that of `block`, then the gains that each PID last ran with, and then the `live` params."""

    def __init__(self, block: Any, live: Sequence[Param]) -> None:
        self.block, self.live, self.fixed = block, live, list[Param]()
        self.name, self.period = block.name, block.period
        self.input_ports, self.output_ports = block.input_ports, block.output_ports
        self.states, start = state_slots(block), [*block.initial_state, *gains(block)]
        names = (f"{path}last_{gain}" for _, path, _ in _pids(block) for gain in _GAINS)
        self.states += [Slot(name, place) for place, name in enumerate(names, len(block.initial_state))]
        self.first_param, self.params = len(start), list[Slot]()
        for each in live:
            self.params.append(Slot(each.name, len(start), np.shape(each.value), each.range))
            start += np.ravel(each.value).tolist()
        self.initial_state: tuple[float, ...] = tuple(map(float, start))
        self.state_names = [""] * len(start)
        for slot in (*self.states, *self.params):
            self.state_names[slot.places] = [slot.name] * len(start[slot.places])
        # From the params to the first state. It refuses those that break a `require`, but leaves ranges to its caller.
        self.starting = trace(self._start, len(start) - self.first_param, is_printed=True)
        self.stepping = Compiled(self, carries_state=True)

    @property
    def type(self) -> Type:
        kind: Type = self.block.type
        return kind

    def summary(self) -> str:
        return str(self.block.summary())

    def domain(self, port: Port) -> Domain:
        domain: Domain = self.block.domain(port)
        return domain

    def block_with(self, numbers: Sequence[Number]) -> Any:
        return with_values(self.block, self.live, numbers)

    def _start(self, *numbers: Number) -> Sequence[Number]:
        block = self.block_with(numbers)
        if len(block.initial_state) != len(self.block.initial_state):
            raise TracingError("a param sets the size of the state")
        return [*block.initial_state, *gains(block), *numbers]

    def compute(self, inputs: Sequence[Number], state: Sequence[Number]) -> tuple[Sequence[Number], Sequence[Number]]:
        block = self.block_with(numbers := state[self.first_param :])
        outputs, following = block.compute(inputs, retuned(block, state))
        return outputs, [*following, *gains(block), *numbers]


def with_values(system: Any, params: Sequence[Param], numbers: Sequence[Number]) -> Any:
    """The system with these numbers, known or traced, for the elements of these params."""
    given: dict[Symbol | None, dict[str, Any]] = {None: {}}
    rest = iter(numbers)
    for param in params:
        own = np.array([next(rest) for _ in range(np.size(param.value))], object)
        given.setdefault(param.owner, {})[param.own_name] = as_numpy(own.reshape(np.shape(param.value)))
    return system.with_all_params(given.pop(None), given)


def retuned(block: Any, state: Sequence[Number]) -> list[Number]:
    """The block's own state, from one that goes on with its last `gains`.

    Each PID's integral has taken up what new gains would add to its output.
    """
    own, last = list(state[: len(block.initial_state)]), iter(state[len(block.initial_state) :])
    for pid, _, start in _pids(block):
        places = [start + pid.places[name].start for name in ("integral", "last_error", "slope")]
        integral, error, slope = (own[place] for place in places)
        kp, ki, kd, low, high = (pid.params[name] for name in ("kp", "ki", "kd", "low", "high"))
        last_kp, last_kd = next(last), next(last)
        before = last_kp * error + last_kd * slope + integral
        moved = clamp(before, low, high) - (kp * error + kd * slope)
        # At a limit it moves only as far as it must, or it would wind up.
        moved = select(before >= high, maximum(integral, moved), select(before <= low, minimum(integral, moved), moved))
        # With no integral action, an offset would stay for good.
        own[places[0]] = select((equal(kp, last_kp) & equal(kd, last_kd)) | equal(ki, 0.0), integral, moved)
    return own


def with_live_params(block: CallableBlock, largest: float = np.inf) -> LiveBlock | None:
    """Frees as many params as it can: one that sets a size stays fixed.

    Values that no float holds start at `largest`.
    """
    if not (every := params_of(block)):
        return None
    if largest < np.inf:
        is_huge = [abs(each.value) > float(np.finfo(np.float32).max) for each in every]
        values = (
            np.where(huge, np.sign(x.value) * largest, x.value)[()] for x, huge in zip(every, is_huge, strict=True)
        )
        every = [replace(each, value=value) for each, value in zip(every, values, strict=True)]
    found, fixed = most_live(every, lambda params: _attempt(block, params))
    live = found or LiveBlock(block, ())
    live.fixed = fixed
    return live


def most_live(every: list[Param], attempt: Callable[[list[Param]], T | None]) -> tuple[T | None, list[Param]]:
    """What `attempt` makes of as many params as it can take, and the others. It gives None where it can't."""
    found, live, fixed = None, list[Param](), list[Param]()
    pending = [every] if every else []
    while pending:  # It tries them by halves, since few are fixed.
        group = pending.pop()
        try:
            made = attempt(live + group)
        except (Error, BadValue, TooLarge, TracingError):
            made = None
        if made:
            found, live = made, live + group
        elif len(group) == 1:
            fixed += group
        else:
            pending += [group[len(group) // 2 :], group[: len(group) // 2]]
    return found, fixed


def _attempt(block: CallableBlock, params: Sequence[Param]) -> LiveBlock | None:
    live = LiveBlock(block, params)
    live.stepping.program  # noqa: B018
    return None if NumpyKernel(live.starting).row(live.initial_state[live.first_param :])[1] else live


def params_of(block: CallableBlock) -> list[Param]:
    return list(_params(block)) if is_system(block) else []


def _params(root: Any) -> Iterator[Param]:
    """A called system's are named as `set=` names them. All the calls of one system share them."""
    pending: list[tuple[Any, Symbol | None, str]] = [(root, None, "")]
    seen = set[Symbol]()
    for system, owner, path in pending:
        plan = system.definition
        for name, value in system.params.items():
            if np.size(value):  # An empty vector has nothing to change, and no export can declare one.
                yield Param(path + name, owner, name, value, plan.params[name].range)
        for called in (x.operands[0] for formula in plan.formulas for x in formula.walk() if isinstance(x, ir.Call)):
            if isinstance(called, ir.Global) and called.symbol not in seen:
                seen.add(called.symbol)
                if is_system(inner := root.evaluator.value(called.symbol)):
                    name = f"{called.symbol.name}."
                    while any(name == each for _, _, each in pending):  # Two files may use one name.
                        name = f"{path or root.name + '.'}{name}"
                    pending.append((inner, called.symbol, name))


def _pids(block: Any) -> Iterator[tuple[Any, str, int]]:
    """The library's `pid`, and its copies. Its `industrial_pid` takes up new gains by itself."""
    for system, path, start in systems_in(block) if is_system(block) else ():
        if (state := system.definition.states.get("integral")) and Path(
            state.initial.span.source.name
        ).resolve() == _PID:
            yield system, path, start


def gains(block: Any) -> list[Number]:
    return [pid.params[gain] for pid, _, _ in _pids(block) for gain in _GAINS]
