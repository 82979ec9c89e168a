"""A data block as the log of a system, and a system's own equations as a model to run over it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from rulelang.blocks.system.moment import Moment
from rulelang.blocks.system.plan import SystemPlan
from rulelang.blocks.system.transfer import Transfer
from rulelang.blocks.system.value import SystemBlock
from rulelang.ir import expressions as ir
from rulelang.ir.blocks import gathered
from rulelang.ir.types import BadValue
from rulelang.stdlib.control.identification.compiled import Formulas
from rulelang.stdlib.control.identification.fits import Unknown
from rulelang.stdlib.control.identification.glitches import glitches
from rulelang.stdlib.control.identification.logs import Array, Experiment, Log
from rulelang.stdlib.control.identification.runs import Tap, Vector
from rulelang.stdlib.data.labels import TRUTHS, are_truths, folded
from rulelang.stdlib.data.table import Column, Table
from rulelang.stdlib.data.times import elapsed, group_rows
from rulelang.stdlib.graph import Number, clamp, total, trace
from rulelang.stdlib.graph.arrays import as_numpy
from rulelang.stdlib.limits import MOST_LOG_STEPS
from rulelang.support.wording import counted, listing, number_text, suggestion

FEWEST_ROWS = 20


def port_names(system: SystemPlan, side: Sequence[str]) -> list[str]:
    return [port.name for name in side for port in system.ports(name)]


def log_of(system: SystemPlan, table: Table, block: str, may_lack_outputs: bool = False) -> Log:
    """A missing input keeps its last value, as in a historian that writes only changes."""
    if not (table.times and table.is_timed):
        hint = f"Name its column of times there: `time: {table.times.name if table.times else 'COLUMN'}`."
        raise BadValue(f"`{block}` must say when each row was recorded.", hint)
    for name in filter(system.labels, (*system.inputs, *system.outputs)):
        raise BadValue(f"`{name}` of `{system.name}` is a label, and only numbers can be run over a log.")
    names = port_names(system, list(system.inputs))
    inputs = _columns(names, table, block, system.name)
    outputs = _columns(port_names(system, system.outputs), table, block, system.name, may_lack_outputs)
    experiments = []
    for rows in group_rows(len(table), table.groups):
        times, given, read = elapsed(table.times.take(rows)), inputs[rows], outputs[rows]
        if (is_empty := np.isnan(given).all(axis=0)).any():
            raise BadValue(f"One group of `{block}` has no value of `{names[is_empty.argmax()]}`.")
        is_known = ~np.isnan(given)
        latest = np.maximum.accumulate(np.where(is_known, np.arange(len(rows))[:, None], is_known.argmax(axis=0)))
        is_new = np.append(True, np.diff(times) > 0)
        cells = np.nan_to_num(np.hstack([given, read]))
        if len(clashes := np.flatnonzero(~is_new[1:] & np.diff(cells, axis=0).any(axis=1))):
            when = f"{number_text(times[clashes[0]])}{' s' * table.times.is_date} after the start"
            hint = "If it holds several experiments, name the column that tells them apart: `group: COLUMN`."
            raise BadValue(f"Rows of `{block}` that differ have the same `{table.times.name}`, {when}.", hint)
        experiments.append(Experiment(times[is_new], np.take_along_axis(given, latest, 0)[is_new], read[is_new]))
    log = Log(experiments)
    if (steps := sum(each.times[-1] for each in experiments) / (system.period or log.interval)) > MOST_LOG_STEPS:
        message = f"A run over `{block}` takes {steps:,.0f} steps. The most is {MOST_LOG_STEPS:,}."
        raise BadValue(message, "If it has long gaps, tell its experiments apart with `group: COLUMN`.")
    return log


def _columns(names: Sequence[str], table: Table, block: str, system: str, may_lack: bool = False) -> Array:
    columns, found = {each.name: each for each in table.columns}, np.full((len(table), len(names)), np.nan)
    lacking = [name for name in names if name not in columns]
    if lacking and not (may_lack and len(lacking) < len(names)):
        hint = suggestion(lacking[0], columns.keys() - set(names), "It has")
        raise BadValue(f"`{block}` has no column {listing(lacking, 'or')}, which `{system}` needs.", hint)
    for place, name in enumerate(names):
        if column := columns.get(name):
            if column.labels and are_truths(column.labels):
                meanings = np.array([*(TRUTHS[folded(each)] for each in column.labels), np.nan], float)
                column = Column(name, meanings[np.nan_to_num(column.values, nan=-1).astype(int)])
            if column.labels is not None:
                raise BadValue(f"`{name}` holds labels in `{block}`, and `{system}` needs numbers.")
            if np.isinf(column.values).any() or np.isnan(column.values).all():
                raise BadValue(f"`{name}` must hold finite numbers in `{block}`.")
            found[:, place] = column.values
    return found


def verify_movement(system: SystemPlan, log: Log, block: str, has_equations: bool) -> None:
    """Equations can be fitted to a plant that is left alone, as in a cooling test. A form needs its inputs moved."""
    start = f"`{block}` has too little movement to identify `{system.name}`"
    for name, column in zip(port_names(system, system.outputs), log.outputs.T, strict=True):
        if 0 < (count := np.count_nonzero(~np.isnan(column))) < FEWEST_ROWS // (1 + 3 * has_equations):
            raise BadValue(f"`{block}` has too few readings of `{name}` to identify `{system.name}`: {count}.")
        if count and np.nanmin(column) == np.nanmax(column):
            raise BadValue(f"{start}: `{name}` never changes.", MOVE_IT)
    for name, column in zip(port_names(system, list(system.inputs)), log.inputs.T, strict=True):
        if not (has_equations or np.ptp(column)):
            raise BadValue(f"{start}: `{name}` never changes.", f"{MOVE_IT} Or leave this input out.")


def clamped_inputs(system: SystemPlan, log: Log, block: str) -> Iterator[str]:
    """A range that is narrower than the plant's own would make the fitted gain too great."""
    declared = [each for name, each in system.inputs.items() for _ in system.ports(name)]
    for name, each, column in zip(port_names(system, list(system.inputs)), declared, log.inputs.T, strict=True):
        if each.range and each.outside == "clamp" and (count := np.count_nonzero(column != column.clip(*each.range))):
            yield f"`{name}` is outside its range in {counted(int(count), 'row')} of `{block}`, and is fitted as clamped."


def wild_readings(system: SystemPlan, log: Log, block: str) -> Iterator[str]:
    times = np.concatenate([each.times for each in log.experiments])
    for name, column, found in zip(port_names(system, system.outputs), log.outputs.T, glitches(log).T, strict=True):
        if count := int(found.sum()):
            first = f"{number_text(column[found][0])}, {number_text(times[found][0])} after the start"
            yield f"The fit leaves out {counted(count, 'wild reading')} of `{name}` in `{block}`, such as {first}."


MOVE_IT = "Record a test with steps of each input, large enough to stand out from the noise, and the time before them."


class Equations(Formulas):
    """A system's own equations as a model to fit. `params` are the fitted ones, and `outputs` the logged ones' places."""

    def __init__(self, block: SystemBlock, params: Sequence[str], outputs: Sequence[int]) -> None:
        self.block, self.params, self._outputs = block, params, outputs
        self.size = sum(np.size(block.params[name]) for name in params)
        self.width, self.period = len(outputs), block.period
        trace(self._lay_out, self.size)
        # A dead time is moved to the front of its transfer function, where the log itself tells what comes out of it.
        self._late = [] if block.period else [x for x in block.parts if x in block.transfers and self._has_delay(x)]
        columns = range(len(block.input_ports))
        self.taps = [Tap(column, delay) for delay in (None, *range(len(self._late))) for column in columns]
        is_nested = any(x.stop > x.start for name, x in block.dead_places.items() if name not in block.transfers)
        if is_nested or not all(self._is_of_inputs(block.parts[x].arguments["input"]) for x in self._late):
            hint = "Write it in this system, on an input: `late = transfer(exp(-T * s), INPUT)`."
            raise BadValue(f"`{block.name}` can't run over a log, since a dead time in it is not on its inputs.", hint)

    def _lay_out(self, *numbers: Number) -> Vector:
        """A sampled dead time that is being fitted needs more state than one that is known."""
        traced = self.block.with_params(self.values(numbers))
        self.order, self._places = len(traced.initial_state), traced.places
        return [0.0]

    def _has_delay(self, name: str) -> bool:
        part = self.block.parts[name].block
        assert isinstance(part, Transfer)
        calls = (each for each in part.formula.walk() if isinstance(each, ir.Call))
        return any("s" in each.locals_read() for each in calls)

    def _is_of_inputs(self, formula: ir.Expression) -> bool:
        plan, waiting, seen = self.block.definition, [formula], set[str]()
        while waiting:
            each = waiting.pop()
            names = set(each.locals_read()) - seen
            has_state = any(x.type.signature and x.type.signature.has_state for x in each.walk())
            if has_state or names & {*plan.states, *self.block.parts}:
                return False
            seen |= names
            waiting += [plan.equations[name].value for name in names if name in plan.equations]
        return True

    def dead_times(self, numbers: Vector) -> Vector:
        transfers = self.block.with_params(self.values(numbers)).transfers
        return [total([each.length for each in transfers[name].dead_times]) for name in self._late]

    def unknowns(self) -> list[Unknown]:
        found = []
        for name in self.params:
            low, high = self.block.definition.params[name].range or (-np.inf, np.inf)
            for place, value in np.ndenumerate(self.block.params[name]):
                scale = min((high - low) / 4, abs(value) or np.inf) if low > 0 else (high - low) / 4
                scale = scale if np.isfinite(scale) else abs(value) or 1.0
                found.append(Unknown(name + str(list(place)) * bool(place), float(value), scale, low, high))
        return found

    def shift(self) -> list[Unknown]:
        """Its own states and its transfer functions may start anywhere. Its other parts start as they are written."""
        shifts = [Unknown("", 0.0, is_free=False)] * self.order
        for name, start in self.block.starts.items():
            if isinstance(start, str):
                continue
            low, high = self.block.definition.states[name].range or (-np.inf, np.inf)
            for place, value in enumerate(np.ravel(start), self._places[name].start):
                scale = (high - low) / 4 if np.isfinite(high - low) else abs(float(value)) or 1.0
                shifts[place] = Unknown(name, 0.0, scale, is_free=not isinstance(value, np.bool_), pull=0.003)
        for name in self.block.transfers:
            places = self._places[name]
            shifts[places] = [Unknown("", 0.0, is_free=not self.period)] * len(shifts[places])
        return shifts

    def values(self, numbers: Vector) -> dict[str, object]:
        rest, values = iter(numbers), dict[str, object]()
        for name in self.params:
            shape = np.shape(self.block.params[name])
            elements = [next(rest) for _ in range(int(np.prod(shape)))]
            values[name] = as_numpy(np.array(elements).reshape(shape)) if shape else elements[0]
        return values

    def start(self, numbers: Vector, inputs: Vector) -> Vector:
        return self.block.with_params(self.values(numbers)).initial_state

    def at(self, numbers: Vector, state: Vector, inputs: Vector) -> tuple[Vector, Vector]:
        block, count = self.block.with_params(self.values(numbers)), len(self.block.input_ports)

        def moment(turn: int, delayed: Vector | None = None) -> Moment:
            found = block.at(state, delayed)
            for name, value in gathered(block.input_ports, inputs[turn * count : (turn + 1) * count]).items():
                found.give(name, value)
            return found

        late = {x: moment(turn).evaluate(block.parts[x].arguments["input"]) for turn, x in enumerate(self._late, 1)}
        delayed = [
            block.transfers[name].entering(state[block.places[name]], u)[0]
            for name, u in late.items()
            if block.transfers[name].dead_times
        ]
        now = moment(0, delayed)
        outputs, changes = now.outputs(), list(now.changes())
        for name, u in late.items():
            changes[block.places[name]] = block.transfers[name].changes(state[block.places[name]], u)
        return [outputs[place] for place in self._outputs], changes

    def confined(self, state: Vector) -> Vector:
        kept: list[Number] = list(state)
        for name, each in self.block.definition.states.items():
            if each.range:
                kept[self._places[name]] = [clamp(x, *each.range) for x in kept[self._places[name]]]
        return kept


def logged(log: Log) -> tuple[Log, list[int]]:
    """The log with only the outputs that it has readings of, and their places."""
    places = np.flatnonzero(~np.isnan(log.outputs).all(axis=0))
    return Log([replace(each, outputs=each.outputs[:, places]) for each in log.experiments]), places.tolist()


def end_to_end(log: Log) -> tuple[Array, Array]:
    """For drawing: the rows' times if each experiment follows the last, and the times at which the later ones start."""
    starts = np.cumsum([0, *(each.times[-1] + log.interval for each in log.experiments[:-1])])
    return np.concatenate([each.times + start for each, start in zip(log.experiments, starts, strict=True)]), starts[1:]
