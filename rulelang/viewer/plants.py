"""The page of an identified plant: its free run over the log, with the fitted numbers or with others."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from threading import Lock
from typing import Any

import numpy as np

from rulelang.blocks.system.estimates import Estimates
from rulelang.blocks.system.logs import end_to_end
from rulelang.errors import Error
from rulelang.stdlib.control.identification.fits import Unknown
from rulelang.viewer.views import Page, json_numbers

MOST_ROWS = 4000  # that are drawn


class PlantView(Page):
    def __init__(self, estimates: Estimates) -> None:
        self._estimates, self._fit = estimates, estimates.found.fit
        self._stride = math.ceil(len(self._fit.log) / MOST_ROWS)
        self._lock = Lock()  # Runs share their buffers.

    @cached_property
    def outline(self) -> dict[str, Any]:
        estimates, log = self._estimates, self._fit.log
        times, starts = end_to_end(log)
        with self._lock:
            plant = {
                "times": self._drawn(times),
                "starts": starts.tolist(),
                "stride": self._stride,
                "inputs": list(zip(estimates.inputs, self._drawn(log.inputs), strict=True)),
                "outputs": list(zip(estimates.outputs, self._drawn(log.outputs), strict=True)),
                "rmse": json_numbers(estimates.rmse),
                "params": [self._slider(each) for each in self._fit.unknowns if each.is_free],
                "notes": [each for each in estimates.presentation() if isinstance(each, str)],
            }
        return {"plant": plant}

    def _slider(self, unknown: Unknown) -> dict[str, Any]:
        value, error = unknown.value, self._estimates.uncertainties[unknown.name]
        reach = abs(value) or unknown.scale
        return {
            "name": unknown.name,
            "start": value,
            "low": float(max(unknown.low, value - reach)),
            "high": float(min(unknown.high, value + reach)),
            "limits": json_numbers(np.array([unknown.low, unknown.high])),
            "uncertainty": error if math.isfinite(error) else None,
            "is_open": unknown.name in self._estimates.undetermined,
        }

    def call(self, inputs: Mapping[str, Any], state: Sequence[str] = ()) -> dict[str, Any]:
        """`inputs` are values for the fitted numbers."""
        values = [inputs.get(each.name, each.value) for each in self._fit.unknowns]
        for each, value in zip(self._fit.unknowns, values, strict=True):
            if not (isinstance(value, int | float) and each.low <= value <= each.high):
                raise Error(f"`{each.name}` must be a number from {each.low:g} to {each.high:g}.")
        with self._lock, np.errstate(all="ignore"):
            outputs, read = self._fit.with_values(values).outputs, self._fit.log.outputs
            rmse = np.sqrt(np.mean((outputs - read) ** 2, axis=0, where=np.isfinite(read)))
        return {"runs": self._drawn(outputs), "rmse": json_numbers(rmse)}

    def _drawn(self, columns: Any) -> Any:
        return json_numbers(columns[:: self._stride].T)
