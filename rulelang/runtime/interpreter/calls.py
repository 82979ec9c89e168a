"""Calling a block from an expression."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from itertools import chain, pairwise
from operator import itemgetter
from typing import Any

import numpy as np

from rulelang.ir.blocks import UNKNOWN_LABEL, CallableBlock, Port, gathered, grouped, homeless_state, spread
from rulelang.ir.records import Record
from rulelang.ir.tables import vector_of
from rulelang.ir.types import BadValue
from rulelang.runtime.calls import Block
from rulelang.runtime.calls.compiled import verify_traceable
from rulelang.runtime.calls.explanation import note_call
from rulelang.runtime.interpreter.indexes import pick
from rulelang.runtime.interpreter.operators import stacked, verify_sizes
from rulelang.stdlib.data.table import Column, Table
from rulelang.stdlib.data.windows import fresh_starts
from rulelang.stdlib.graph import Fault, LookupTable, Number, TracingError, equal, is_nan, is_tracing, refuse, select
from rulelang.stdlib.graph.arrays import Choice, as_numpy, indexed, mapped, scan
from rulelang.stdlib.graph.nodes import ACTIVE, Graph
from rulelang.support.wording import listing, number_text

_SYSTEM_TRACE: ContextVar[Graph | None] = ContextVar("system_trace", default=None)


@contextmanager
def inside_system() -> Iterator[None]:
    """A system keeps the state of its own calls. One that it reaches through a `def` must not silently start afresh."""
    token = _SYSTEM_TRACE.set(ACTIVE.get())
    try:
        yield
    finally:
        _SYSTEM_TRACE.reset(token)


def call_compiled(block: Block, arguments: Sequence[Any]) -> Any:
    if block.value.needs_start:
        raise homeless_state(block.name)
    at_ports(block.value, arguments)
    result = block(**dict(zip(grouped(block.input_ports), arguments, strict=True)))
    if isinstance(result, tuple):
        return Record(dict(zip(grouped(block.output_ports), map(as_numpy, result), strict=True)))
    return as_numpy(result)


def call_on_table(block: CallableBlock, table: Table, call: Callable[[CallableBlock, Sequence[Any]], Any]) -> Any:
    """The columns are matched by name. A state starts anew with each group."""
    names = {each.name for each in table.readable}
    if lacking := [port.name for port in block.input_ports if port.name not in names]:
        raise BadValue(f"This table has no column {listing(lacking, 'or')}, which `{block.name}` needs.")
    by_name, core = {each.name: each for each in table.readable}, block.core
    for port in block.input_ports:
        if (column := by_name[port.name]).labels is None and port.labels:
            by_name[port.name] = spelled_out(column)
        elif column.labels and not (port.labels or port.is_text):
            raise BadValue(f"`{port.name}` holds labels in this table, but `{block.name}` takes a number.")
    if derivation := block.derivation:
        given = {each.name for each in block.input_ports}
        for port, codes in zip(core.input_ports, derivation.features(core.input_ports, table), strict=True):
            if port.name not in given:
                by_name[port.name] = Column(port.name, codes, labels=port.labels or None)
    columns = tuple(by_name[each.name] for each in core.input_ports)
    starts = [0, *np.flatnonzero(fresh_starts(table) & bool(core.initial_state)).tolist()]
    if len(starts) > 1 and is_tracing():
        raise TracingError(f"`{block.name}` starts anew with each group")
    stretches = ([vector_of(each.take(slice(a, b))) for each in columns] for a, b in pairwise([*starts, None]))
    parts = [call(core, list(gathered(core.input_ports, each).values())) for each in stretches]
    if len(parts) > 1 and isinstance(parts[0], Record):
        return Record({name: np.concatenate([each.member(name) for each in parts]) for name in parts[0].members()})
    return np.concatenate(parts) if len(parts) > 1 else parts[0]


def spelled_out(column: Column) -> Column:
    """Numbers as the labels that they spell."""
    numbers, codes = np.unique(column.values, return_inverse=True)
    labels = tuple(number_text(each) for each in numbers.tolist() if not math.isnan(each))
    return Column(column.name, np.where(np.isnan(column.values), np.nan, codes), "nominal", labels)


def at_ports(block: CallableBlock, arguments: Sequence[Any]) -> list[Any]:
    values = list(chain.from_iterable(map(spread, grouped(block.input_ports).values(), arguments)))
    verify_sizes(*values)
    return values


def call_inline(block: CallableBlock, arguments: Sequence[Any]) -> Any:
    """Make the block's arithmetic part of the trace in progress. Arrays are taken as successive steps."""
    if block.needs_start or (block.initial_state and _SYSTEM_TRACE.get() is ACTIVE.get()):
        raise homeless_state(block.name)
    verify_traceable(block.input_ports)
    arguments, ports = at_ports(block, arguments), block.output_ports

    def step(row: Sequence[Any], state: Sequence[Number]) -> tuple[Number, ...]:
        """The outputs, and then the next state."""
        inputs = list(map(coded, block.input_ports, row))
        note_call(block, inputs, state)
        outputs, next_state = block.compute(inputs, state)
        return (*outputs, *next_state)

    if block.initial_state and (shape := np.broadcast_shapes(*map(np.shape, arguments))):
        rows = [
            indexed(each if np.shape(each) == shape[:1] == shape else np.broadcast_to(each, shape).ravel())
            for each in arguments
        ]

        def advance(before: Any, place: Number) -> Any:
            return np.array(step([each.at(place) for each in rows], before.tolist()[len(ports) :]), object)

        start = np.array([*[0.0] * len(ports), *block.initial_state], object)
        steps = stacked(scan(advance, start, np.arange(float(math.prod(shape))))[0])
        columns = [pick(steps, [slice(None), float(place)]) for place in range(len(ports))]
        columns = [as_numpy(each).reshape(shape) if len(shape) > 1 else each for each in columns]
    else:
        answers = mapped(lambda *row: step(row, block.initial_state), *arguments)
        columns = [mapped(itemgetter(place), answers) for place in range(len(ports))]
    return packed(ports, [mapped(partial(value_at, port), each) for port, each in zip(ports, columns, strict=True)])


def coded(port: Port, value: Any) -> Any:
    """The number that a block's `compute` takes for this input."""
    if port.labels and isinstance(value, str | Choice):
        labels = value.labels if isinstance(value, Choice) else (value,)
        codes = list(map(port.code, labels))
        if isinstance(value, str):
            value = codes[0]
        else:
            value = value.index if port.labels[: len(labels)] == labels else LookupTable(codes)[value.index]
        if unknown := [label for label, code in zip(labels, codes, strict=True) if code == UNKNOWN_LABEL]:
            refuse(equal(value, UNKNOWN_LABEL), Fault("input", port.name, port.refusal(listing(unknown, "or"))))
    elif port.labels:  # a truth, as 1 or 0
        other = select(is_nan(value), value, port.code("neither"))
        value = select(equal(value, 1.0), port.code("true"), select(equal(value, 0.0), port.code("false"), other))
    port.verify(value)
    return value


def value_at(port: Port, output: Number) -> Any:
    """What this number from a block's `compute` is to an expression."""
    return Choice(output, port.labels) if port.labels else output > 0.5 if port.is_truth else output


def packed(ports: Sequence[Port], outputs: Sequence[Any]) -> Any:
    named = gathered(ports, outputs)
    return next(iter(named.values())) if len(named) == 1 else Record(named)
