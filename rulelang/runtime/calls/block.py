"""A block as a Python callable, and a session that carries its state from step to step."""

from __future__ import annotations

import math
import sys
from bisect import bisect_right
from collections.abc import Callable, Sequence
from copy import copy
from functools import cached_property
from itertools import pairwise
from operator import call, itemgetter
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from rulelang.backends.engines import ROWS_PER_START, quickest_engine
from rulelang.backends.kernel import NO_STATE, Batch, Engine, Kernel, Row
from rulelang.errors import CallError, Error, InputError
from rulelang.ir.blocks import UNKNOWN_LABEL, CallableBlock, gathered, grouped
from rulelang.ir.explanations import Explanation
from rulelang.ir.sealed import Sealed
from rulelang.runtime.calls.coefficients import WithCoefficients
from rulelang.runtime.calls.compiled import Answers, Compiled, with_steps
from rulelang.runtime.calls.conversion import Outputs, coded, decoded, decoded_one, in_order, quick_coder, unknown_label
from rulelang.runtime.calls.explanation import explained
from rulelang.runtime.calls.logs import log_of
from rulelang.runtime.calls.params import retuned, with_live_params
from rulelang.runtime.calls.running import Running
from rulelang.stdlib.data.table import Column, Table
from rulelang.stdlib.data.windows import fresh_starts
from rulelang.support.presentation import Displayed, Presentation
from rulelang.support.wording import counted, listing

MANY_STEPS = 200  # that repay a second program, for those that need no state


class Origin(Protocol):
    """A block as source."""

    @property
    def text(self) -> str: ...

    def save(self, path: Path) -> None: ...

    def pickled(self) -> tuple[Any, ...]: ...


class Block(Sealed, Displayed):
    """Call it with numbers or labels, by position or by name, with arrays of them, or with a DataFrame.

    A call is pure and safe from any thread. With `is_occasional`, a call too small to repay compiling runs in NumPy.
    """

    def __new__(cls, *_: Any, **__: Any) -> Self:
        # Python finds `__call__` on the class, so each block gets a class of its own to hold its native entry.
        return object.__new__(type(cls.__name__, (cls,), {}))

    def __init__(
        self,
        value: CallableBlock,
        engine: Engine = "native",
        is_occasional: bool = False,
        origin: Callable[[], Origin] | None = None,
    ) -> None:
        self._origin = origin
        self.value = value
        self.name = value.name
        self.input_ports, self.output_ports = value.input_ports, value.output_ports
        self.inputs = tuple(port.name for port in self.input_ports)
        self.outputs = tuple(port.name for port in self.output_ports)
        self.has_state = bool(value.initial_state)
        self._engine = engine
        self._is_occasional = is_occasional
        self._afresh = Compiled(value, carries_state=False)
        self._stepping = Compiled(value, carries_state=True) if self.has_state else self._afresh
        self._stateless = Compiled(twin, carries_state=False) if (twin := value.without_state()) else None
        self._several = Outputs.named(names) if len(names := list(grouped(self.output_ports))) > 1 else None
        self._gives_vectors = any(port.vector for port in self.output_ports)
        self._reads_text = any(port.is_text for port in self.input_ports)
        self._looks_back = bool(value.derivation and value.derivation.initial_state)
        self.seal()

    @property
    def core(self) -> Block:
        """The block that takes the computed inputs as given."""
        if self.value.derivation and "_core" not in vars(self):
            self._core = Block(self.value.core, self._engine, self._is_occasional)
        return self._core if self.value.derivation else self

    def __copy__(self) -> Self:
        return self  # nothing in it can change

    def __deepcopy__(self, _: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return self.origin().pickled()

    def origin(self) -> Origin:
        if self._origin is None:
            hint = 'Take it from the model by its name, as in `model["pump"]` or `model["tuned.pump"]`.'
            raise Error(f"This `{self.name}` can't be pickled. {hint}")
        return self._origin()

    def __repr__(self) -> str:
        return f"<{self.value.type.name} {self.name}({', '.join(self.inputs)}) -> {', '.join(self.outputs)}>"

    def presentation(self) -> Presentation:
        return self.value.presentation()

    def __call__(self, /, *values: Any, **named: Any) -> Any:
        result = self._call(*values, **named)
        is_one_row = isinstance(result[0] if self._several else result, float | str | bool)
        if is_one_row and not (self._is_occasional or self._reads_text):
            type(self).__call__ = staticmethod(self._short_cut(self._afresh, self._call))  # type: ignore[method-assign]
        return result

    def _short_cut(
        self, compiled: Compiled, slow: Callable[..., Any], state: NDArray[np.float64] = NO_STATE
    ) -> Callable[..., Any]:
        """A function that answers as `slow` does, and a plain call for one row with next to no Python."""
        kernel = compiled.kernel(self._engine)
        pack: Callable[[Any], Any] | None = self._several
        if self._gives_vectors:
            pack = self._pack
        elif any(port.labels or port.is_truth for port in self.output_ports):
            answers = enumerate(self.output_ports[0].labels or (False, True))
            pack = self._pack if self._several else {(float(index),): each for index, each in answers}.__getitem__
        if not any(port.labels or port.needs_name for port in self.input_ports):
            return kernel.function(self.inputs, slow, pack, state)
        entry, count = kernel.function(self.inputs, lambda *_: None, pack, state), len(self.inputs)
        coders = [quick_coder(port) for port in self.input_ports]
        by_name = itemgetter(*self.inputs, self.inputs[0])  # of one name, it would give no tuple
        needs_names = any(port.needs_name for port in self.input_ports)

        def call_coded(*values: Any, **named: Any) -> Any:
            if len(values) + len(named) != count or (needs_names and values):
                return slow(*values, **named)
            try:
                result = entry(*map(call, coders, by_name(named) if named else values))
            except (KeyError, TypeError):
                result = None
            return slow(*values, **named) if result is None else result

        return call_coded

    def explain(self, /, *values: Any, **named: Any) -> Explanation:
        """Why a call with one value for each input gives its answer, or has none. With state, it is the first step."""
        if self.value.needs_start or self._looks_back:
            self._verify_takes_steps()
            return Session(self).explain(*values, **named)
        state = list(map(float, self.value.initial_state))
        return explained(self.value, self._coded(values, named), lambda: self._call(*values, **named), state)

    def start(self) -> Session:
        """A session with a state of its own. With a state or params it is compiled now, so that no step is late."""
        self._verify_takes_steps()
        if "_live" not in vars(self):
            live = None if self._is_occasional else with_live_params(self.value)
            self._live = WithCoefficients(live) if live else None
        session = Session(self, self._live)
        if session._state.size:
            session._speed_up()
        return session

    def _verify_takes_steps(self) -> None:
        if self.value.is_continuous:
            raise Error(f"`{self.name}` is continuous, so it takes no steps. Run it in a `simulate` block.")

    def _call(self, /, *values: Any, **named: Any) -> Any:
        if self.value.needs_start:
            self._verify_takes_steps()
            hint = "Step it with `start()` from Python, or with `--data` from the shell."
            raise Error(f"`{self.name}` has state, which a single call would lose. {hint}")
        given = in_order(self.name, self.input_ports, values, named)
        arrays = list(map(coded, self.input_ports, given))
        if self._looks_back and not any(array.ndim for array in arrays):
            hint = "Give it whole columns or a table, or step it with `start()` from Python or `--data` from the shell."
            raise Error(f"`{self.name}` looks at earlier rows, which a single call lacks. {hint}")
        if not (self._reads_text or any(array.ndim for array in arrays)):
            kernel = self._kernel(self._afresh, 1)
            # A stepper shares its code with the short cut that follows.
            row = kernel.row if self._is_occasional else kernel.stepper(NO_STATE)
            return self._answer(self._afresh, row, given, arrays)
        shape = self._common_shape(arrays)
        try:
            columns = [np.broadcast_to(array, shape).reshape(-1) for array in arrays]
            answers = self._over_log(columns, values) if self._looks_back else Session(self)._run(columns)
        except MemoryError:
            message = (
                f"There is no memory for {math.prod(shape):,} rows, which these sizes make: {self._sizes(arrays)}."
            )
            raise InputError(message, self.inputs) from None
        if answers.failed.size:
            rows = answers.failed.tolist()
            error = self._unknown_label(given, arrays, rows[0]) or answers.error(rows[0])
            if not shape:
                raise error
            others = f" {counted(len(rows) - 1, 'other row')} failed too." if len(rows) > 1 else ""
            raise type(error)(f"Row {rows[0]}: {error}{others}", error.names, rows)
        return self._result([column.reshape(shape) if shape else column.item() for column in answers.columns])

    def _over_log(self, columns: Sequence[NDArray[Any]], values: Sequence[Any]) -> Answers:
        """Windows are computed for whole columns at once, which is far quicker than stepping."""
        derivation, ports = self.value.derivation, self.input_ports
        assert derivation
        given = [
            Column(port.name, np.asarray(each, float), labels=port.labels)
            for port, each in zip(ports, columns, strict=True)
        ]
        for each in given:
            if rows := np.flatnonzero(each.values == UNKNOWN_LABEL if each.labels else np.isinf(each.values)).tolist():
                error = InputError(f"The input `{each.name}` is infinite.", [each.name])  # A label gets its own words.
                return Answers([], np.array(rows), lambda _, error=error: error)  # type: ignore[misc]
        table, order = log_of(derivation, given, values)
        answers = self.core.over_stretches(derivation.features(self.core.input_ports, table), fresh_starts(table))
        places = np.empty_like(order)
        places[order] = np.arange(len(order))
        answered = [each[places] for each in answers.columns]
        return Answers(answered, np.sort(order[answers.failed]), lambda row: answers.error(int(places[row])))

    def over_stretches(self, columns: Sequence[NDArray[Any]], is_fresh: NDArray[np.bool_]) -> Answers:
        """Answers columns that are coded already. The state starts anew at the marked rows."""
        starts = [0, *np.flatnonzero(is_fresh & self.has_state).tolist()]
        parts = [Session(self)._run([each[a:b] for each in columns]) for a, b in pairwise([*starts, None])]

        def error(row: int) -> CallError:
            at = bisect_right(starts, row) - 1
            return parts[at].error(row - starts[at])

        failed = np.concatenate(
            [np.asarray(each.failed, np.intp) + start for each, start in zip(parts, starts, strict=True)]
        )
        return Answers(list(map(np.concatenate, zip(*(each.columns for each in parts), strict=True))), failed, error)

    def _coded(self, values: Sequence[Any], named: dict[str, Any]) -> list[NDArray[Any]]:
        return list(map(coded, self.input_ports, in_order(self.name, self.input_ports, values, named)))

    def _unknown_label(self, given: Sequence[Any], arrays: Sequence[NDArray[Any]], row: int) -> InputError | None:
        """A program gets only a code for it, so the text comes from what was given."""
        shape = self._common_shape(arrays)
        for port, value, array in zip(self.input_ports, given, arrays, strict=True):
            if port.labels and np.broadcast_to(array, shape).flat[row] == UNKNOWN_LABEL:
                return unknown_label(port, np.broadcast_to(np.asarray(value, object), shape).flat[row])
        return None

    def _common_shape(self, arrays: Sequence[NDArray[Any]]) -> tuple[int, ...]:
        try:
            return np.broadcast_shapes(*(array.shape for array in arrays))
        except ValueError:
            raise InputError(f"The inputs' sizes don't fit together: {self._sizes(arrays)}.", self.inputs) from None

    def _sizes(self, arrays: Sequence[NDArray[Any]]) -> str:
        return listing(f"{name}: {array.shape}" for name, array in zip(self.inputs, arrays, strict=True))

    def _kernel(self, compiled: Compiled, rows: int) -> Kernel:
        is_small = self._is_occasional and quickest_engine(compiled.program, rows) == "numpy"
        return compiled.kernel("numpy" if is_small else self._engine)

    def _answer(self, compiled: Compiled, row: Row, given: Sequence[Any], arrays: Sequence[NDArray[Any]]) -> Any:
        inputs = [float(array) for array in arrays]
        outputs, status = row(inputs)
        if status:
            raise self._unknown_label(given, arrays, 0) or compiled.error(status, inputs)
        return self._pack(outputs)

    def _pack(self, outputs: Sequence[float]) -> Any:
        return self._result(list(map(decoded_one, self.output_ports, outputs)))

    def _result(self, values: Sequence[Any]) -> Any:
        results = list(gathered(self.output_ports, values).values()) if self._gives_vectors else values
        return self._several(results) if self._several else results[0]


class Session(Running):
    """A running copy of a block. A step that fails leaves the state as it was, and a copy goes on by itself."""

    def __init__(self, block: Block, settable: WithCoefficients | None = None) -> None:
        super().__init__(block.value, settable)
        self.block = block
        self._compiled = settable or block._stepping
        self.period = block.value.period
        self.seal()

    def _advice(self, name: str) -> str:
        return f"A session changes by its methods, such as `set`, `restore` and `reset`. {self.block._advice(name)}"

    def __copy__(self) -> Session:
        twin = Session(self.block, self._settable)
        with self._lock:
            twin._state[:] = self._state.tolist()  # NumPy would let go of Python's lock in mid-copy
        if "step" in vars(self):
            twin._speed_up()
        return twin

    def __deepcopy__(self, _: object) -> Session:
        return copy(self)

    def step(self, /, *values: Any, **named: Any) -> Any:
        """The outputs for one value of each input. The state then moves on by one period."""
        result = self._step(*values, **named)
        self._speed_up()
        return result

    def explain(self, /, *values: Any, **named: Any) -> Explanation:
        """Why the next step would give its answer for these inputs. The state stays as it is."""
        twin = copy(self)
        arrays, state = self.block._coded(values, named), twin._numbers()
        value = self.block.value
        if live := self._live:
            value = live.block_with(state[live.first_param :])
            state = list(map(float, retuned(value, state)))
        return explained(value, arrays, lambda: twin._step(*values, **named), state)

    def _speed_up(self) -> None:
        block = self.block
        if block._is_occasional or block._reads_text or "step" in vars(self):
            return
        step, lock = block._short_cut(self._compiled, self._step, self._state), self._lock

        def step_in_turn(*values: Any, **named: Any) -> Any:
            with lock:
                return step(*values, **named)

        # Native code keeps Python's global lock through a step. Where there is none, it needs the session's.
        has_global_lock = getattr(sys, "_is_gil_enabled", lambda: True)()
        vars(self)["step"] = step if has_global_lock or not self._state.size else step_in_turn

    @cached_property
    def _stepper(self) -> Row:
        return self.block._kernel(self._compiled, 1).stepper(self._state)

    def _step(self, /, *values: Any, **named: Any) -> Any:
        block = self.block
        if block._reads_text:
            return block(*values, **named)
        given = in_order(block.name, block.input_ports, values, named)
        arrays = list(map(coded, block.input_ports, given))
        if many := [name for name, array in zip(block.inputs, arrays, strict=True) if array.ndim]:
            raise InputError(f"A step takes one value for {listing(many)}, not an array.", many)
        with self._lock:
            return block._answer(self._compiled, self._stepper, given, arrays)

    def steps(self, columns: Sequence[NDArray[Any]], count: int = 0) -> Answers:
        """A step for each row of these columns, one for each input. The rows go on after one that fails.

        A block with no inputs has no columns to count, and takes `count` steps.
        """
        arrays = self.block._coded((), dict(zip(self.block.inputs, columns, strict=True)))
        answers = self._run(np.broadcast_arrays(*arrays), count)
        return Answers(
            answers.columns,
            answers.failed,
            lambda row: self.block._unknown_label(columns, arrays, row) or answers.error(row),
        )

    def _run(self, columns: Sequence[NDArray[Any]], count: int = 0) -> Answers:
        block, count = self.block, len(columns[0]) if columns else count
        if block._reads_text:
            return self._read(columns)
        if not block.has_state:  # It may have params, which are the same in every row.
            params = [np.broadcast_to(each, count) for each in self._state.tolist()]
            batch = block._kernel(self._compiled, count).rows([*columns, *params], count)
            return self._compiled.answers(batch._replace(outputs=batch.outputs[: len(block.outputs)]), columns)
        with self._lock:
            if block._stateless and self._compiled is block._stepping and count >= MANY_STEPS:
                batch = with_steps(block._kernel(block._stateless, count).rows(columns, count), columns, self._in_turn)
            else:
                batch = self._in_turn(columns, count)
        return self._compiled.answers(batch, columns)

    def _in_turn(self, columns: Sequence[NDArray[Any]], count: int) -> Batch:
        return self.block._kernel(self._compiled, count * ROWS_PER_START).steps(columns, count, self._state)

    def _read(self, columns: Sequence[NDArray[Any]]) -> Answers:
        block, inputs, faults = self.block, list[Column](), dict[int, CallError]()
        for port, values in zip(block.input_ports, columns, strict=True):
            if port.is_text:
                inputs.append(Column.of_labels(port.name, list(values), "text"))
                continue
            is_wrong = values == UNKNOWN_LABEL if port.labels else np.isinf(values)
            error = InputError(f"The input `{port.name}` is {'unknown' if port.labels else 'infinite'}.", [port.name])
            faults = dict.fromkeys(np.flatnonzero(is_wrong).tolist(), error) | faults
            inputs.append(Column(port.name, np.where(is_wrong, np.nan, values), labels=port.labels))
        outputs = np.array(block.value.compute_table(Table(tuple(inputs))))
        outputs[:, list(faults)] = np.nan
        failed = np.flatnonzero(~np.isfinite(outputs).all(axis=0))
        outputs[:, failed] = np.nan
        no_answer = CallError(f"`{block.name}` has no finite answer.", block.outputs)
        return Answers(list(map(decoded, block.output_ports, outputs)), failed, lambda row: faults.get(row, no_answer))
