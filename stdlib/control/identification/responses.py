"""What a state-space fit means to an engineer: its gains and time constants, for small steps from rest."""

from itertools import product
from typing import NamedTuple

import numpy as np

from rulelang.stdlib.control.identification.fits import Fit
from rulelang.stdlib.control.identification.forms import LocalModels
from rulelang.stdlib.control.identification.logs import Array, Mask

LEVELS = (0.15, 0.5, 0.85)  # shares of an input's logged range
NUDGE = 1e-5  # of a number's scale. A signal gets ten times as much, since its differences are differenced again.
FAINT = 0.02  # A mode with less than this share of a step response may belong to another input or output.


class Response(NamedTuple):
    """Of one output to one input. If the output integrates, the gain is its rate or its acceleration."""

    input: int
    output: int
    level: float | None  # of the input, if the response depends on it
    gain: float
    uncertainty: float
    integrations: int  # 1 for a level, and 2 for a position that a force moves
    poles: list[complex]  # the slowest first, and one of each pair


def responses(fit: Fit) -> list[Response]:
    """One with rules is linearised at several levels of each input, with the others at their medians.

    A level at which it does not come to rest within the range of its log is left out.
    """
    model = fit.runner.dynamics
    assert isinstance(model, LocalModels)
    order, width, inputs = model.order, model.width, fit.log.inputs
    free = np.flatnonzero([each.is_free for each in fit.unknowns])
    nudges = NUDGE * np.array([each.scale for each in fit.unknowns if each.is_free])
    numbers = fit.numbers + _both_ways(np.eye(len(fit.numbers))[free] * nudges[:, None])
    found, gradients, swings = [], [], []
    for column, share in product(range(inputs.shape[1]), LEVELS if model.rules else [None]):
        point, level = np.median(inputs, axis=0), None
        readouts, rates = model.matrices(numbers)
        if share is not None:
            point[column] = level = inputs[:, column].min() + share * np.ptp(inputs[:, column])
            if (states := _rest(fit, model, numbers, point)) is None:
                continue
            slopes = _linearised(model, numbers, states, point)[1]
            # A difference of huge outputs has few digits, so it only tells whether they are saturated.
            readouts, rates = readouts * slopes[0, :width].any(axis=1, keepdims=True), slopes[:, width:]
        # By partial fractions, the transfer function is the sum of residue / (s - pole).
        poles, modes = np.linalg.eig(rates[:, :, :order])
        drives = np.linalg.pinv(modes) @ rates[:, :, order + column, None]
        for output in range(width):
            residues = (readouts[:, output, None, :order] @ modes)[:, 0] * drives[:, :, 0]
            is_slow = abs(poles) * fit.log.duration < 0.5
            sizes = abs(residues[0]) / np.maximum(abs(poles[0]), 1 / fit.log.duration)
            is_seen = sizes > FAINT * sizes.max()
            terms = [-residues / np.where(is_slow, np.inf, poles), residues * is_slow, residues * is_slow * poles]
            by_integrations = np.sum(terms, axis=2).real
            rate, acceleration = abs(by_integrations[1:, 0])
            integrations = int((is_slow[0] & is_seen).any() * (1 + (acceleration * fit.log.duration > 2 * rate)))
            gains = by_integrations[integrations]
            is_own = is_seen if width * inputs.shape[1] > 1 else sizes > 0
            swings.append(sizes.max() * model.scaling.input_spreads[column] / fit.log.spreads[output])
            named = sorted(map(complex, poles[0, is_own & ~is_slow[0] & (poles[0].imag >= 0)]), key=abs)
            found.append(Response(column, output, level, float(gains[0]), np.nan, integrations, named))
            gradients.append(np.subtract(*np.split(gains[1:], 2)) / (2 * nudges))
    redundant = model.redundant({each.name: each.value for each in fit.unknowns})
    errors = fit.standard_errors(np.reshape(gradients, (-1, len(free))), redundant)
    # Where an input has no effect that stands out, the modes are those of other paths.
    return [
        each._replace(uncertainty=error, poles=each.poles if swing > FAINT or abs(each.gain) > 3 * error else [])
        for each, error, swing in zip(found, errors.tolist(), swings, strict=True)
    ]


def _rest(fit: Fit, model: LocalModels, numbers: Array, inputs: Array) -> Array | None:
    """A stable state of rest for each row of numbers, by Newton's method from states that the fit went through."""
    visited, width = np.vstack([each.states for each in fit.runs]), model.width
    low, high = visited.min(axis=0), visited.max(axis=0)

    def settled(numbers: Array, states: Array) -> tuple[Array, Mask]:
        for _ in range(12):
            values, slopes = _linearised(model, numbers, states, inputs)
            matrices = slopes[:, width:, : model.order]
            steps = (np.linalg.pinv(matrices) @ values[:, width:, None])[:, :, 0]
            states = (states - steps).clip(low - (high - low) / 4, high + (high - low) / 4)
        is_still = abs(values[:, width:]).max(axis=1) * model.scaling.time < 1e-9
        return states, is_still & (np.linalg.eigvals(matrices).real.max(axis=1) < 0)

    starts = visited[:: len(visited) // 20 + 1]
    states, is_rest = settled(numbers[[0] * len(starts)], starts)
    if not is_rest.any():
        return None
    nearest = min(states[is_rest], key=lambda each: abs(visited - each).max(axis=1).min())
    return settled(numbers, np.tile(nearest, (len(numbers), 1)))[0]


def _linearised(model: LocalModels, numbers: Array, states: Array, inputs: Array) -> tuple[Array, Array]:
    """For each row of numbers and states: the outputs and rates, and their slopes by the states and inputs."""
    nudges = 10 * NUDGE * np.append(np.ones(model.order), model.scaling.input_spreads)
    moves = _both_ways(np.diag(nudges))
    points = (np.hstack([states, np.tile(inputs, (len(states), 1))])[:, None] + moves).transpose(2, 0, 1)
    outputs, rates = model.at(list(numbers.T[:, :, None]), list(points[: model.order]), list(points[model.order :]))
    values = np.array([*outputs, *rates]).swapaxes(0, 1)
    ahead, behind = np.split(values[:, :, 1:], 2, axis=2)
    return values[:, :, 0], (ahead - behind) / (2 * nudges)


def _both_ways(moves: Array) -> Array:
    """For central differences: no move, then each move, and then each in reverse."""
    return np.vstack([np.zeros(moves.shape[1]), moves, -moves])
