"""A session's numbers by name: reading them, setting params, and taking on those of a snapshot."""

import json
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from rulelang.backends.numpy import NumpyKernel
from rulelang.errors import Error, InputError
from rulelang.ir.blocks import CallableBlock
from rulelang.ir.types import BadValue
from rulelang.runtime.calls.params import LiveBlock
from rulelang.runtime.calls.states import Slot, state_slots
from rulelang.support.files import reporting_failure
from rulelang.support.wording import suggestion
from rulelang.syntax.words import normal

FORMAT = "rulelang state 1"
_PARTS = ("state", "params", "model_params", "periods")


class Memory:
    """Names and checks the flat list of numbers that a session keeps. It changes no list that it is given."""

    def __init__(self, block: CallableBlock, live: LiveBlock | None) -> None:
        self._name, self._live = block.name, live
        self._first = list(map(float, (live or block).initial_state))
        self.first_param = live.first_param if live else len(self._first)
        self._states = live.states if live else state_slots(block)
        self._params = {each.name: each for each in live.params} if live else {}
        self._fixed = {each.name: np.asarray(each.value).tolist() for each in live.fixed} if live else {}
        self._starting = NumpyKernel(live.starting) if live else None

    def state(self, numbers: list[float]) -> dict[str, Any]:
        return {each.name: each.read(numbers) for each in self._states}

    def params(self, numbers: list[float]) -> dict[str, Any]:
        return {name: each.read(numbers) for name, each in self._params.items()} | self._fixed

    def snapshot(self, numbers: list[float]) -> dict[str, Any]:
        periods = {each.name: each.period for each in self._states if each.period}
        parts = (self.state(numbers), self.params(numbers), self.params(self._first), periods)
        return {"format": FORMAT, "block": self._name, **dict(zip(_PARTS, parts, strict=True))}

    def started(self, numbers: list[float], changes: Mapping[str, Any]) -> list[float]:
        """The first state for the params among `numbers`, with these changes, if the model allows them."""
        numbers = list(numbers)
        for given, value in changes.items():
            name = normal(str(given))
            if name in self._fixed:
                hint = "Load the model with `set=`, and let a session of that `take_over` from this one."
                raise InputError(f"The param `{name}` shapes the program, so it is fixed in a session. {hint}", [name])
            if name not in self._params:
                hint = suggestion(name, self._params, "It has") if self._params else ""
                raise InputError(f"`{self._name}` has no param `{name}`. {hint}".strip(), [name])
            try:
                numbers[self._params[name].places] = self._params[name].coded(value, "param")
            except BadValue as reason:
                raise InputError(str(reason), [name]) from None
        if not self._starting or numbers[self.first_param :] == self._first[self.first_param :]:
            return list(self._first)
        first, status = self._starting.row(numbers[self.first_param :])
        if status:
            message = self._starting.program.faults[status - 1].message
            raise InputError(f"{message}, so these params are refused.", list(changes))
        return list(map(float, first))

    def taken(self, snapshot: Mapping[str, Any]) -> tuple[list[float], list[str]]:
        """The numbers that go on from a snapshot, and a sentence for each thing that does not carry over."""
        notes, kept, written = list[str](), {}, self.params(self._first)
        for name, value in snapshot["params"].items():
            was = snapshot["model_params"].get(name)
            if value not in (was, written.get(name)):  # It was set while running.
                if name in written and written[name] == was:
                    kept[name] = value
                else:
                    now = f"now says {written[name]}" if name in written else "no longer has it"
                    notes.append(f"The param `{name}` was set to {value!r:.60}, but the model {now}.")
        try:
            numbers = self.started(self._first, kept)
        except InputError as reason:
            numbers = list(self._first)
            notes += [f"The param `{name}` goes back to the model's value. {reason}" for name in kept]
        for slot in self._states:
            try:
                numbers[slot.places] = _stored(slot, snapshot, notes)
            except BadValue as reason:
                notes.append(f"{reason} It starts afresh.")
        names = {each.name for each in self._states}
        notes += [f"The model has no state `{name}` any more." for name in snapshot["state"] if name not in names]
        return numbers, notes


def _stored(slot: Slot, snapshot: Mapping[str, Any], notes: list[str]) -> list[float]:
    if slot.name not in snapshot["state"]:
        raise BadValue(f"The state `{slot.name}` is new.")
    if slot.period != snapshot["periods"].get(slot.name):
        raise BadValue(f"The state `{slot.name}` was kept at another period.")
    value, size = snapshot["state"][slot.name], math.prod(slot.shape)
    past = value if isinstance(value, list) else [value]
    if slot.line is not None and slot.line < len(past) != size:  # Its dead time has changed.
        if len(past) < size:
            notes.append(f"The state `{slot.name}` looks further back now, so its oldest value fills the gap.")
        past = [*past, *past[-1:] * size][:size]
        value = past if slot.shape else past[0]
    return slot.coded(value, "state")


def snapshot_of(source: object) -> Mapping[str, Any]:
    """The snapshot that is given, or the one in the file that is named."""
    where = "This"
    if isinstance(source, str | os.PathLike):
        path, where = Path(source), str(source)
        with reporting_failure(path, "read"):
            contents = path.read_bytes()
        try:
            source = json.loads(contents)
        except (ValueError, RecursionError) as reason:
            raise Error(f"{path} is not JSON: {reason}.") from None
    if not (
        isinstance(source, Mapping)
        and source.get("format") == FORMAT
        and all(isinstance(source.get(part), Mapping) for part in _PARTS)
    ):
        raise Error(f"{where} is not what a session's `snapshot` gives or its `save` writes.")
    return source
