"""Levenberg-Marquardt for a log, which has far more readings than a model has numbers.

It works on the normal equations, whose size is that of the numbers alone. SciPy's factors the whole Jacobian, and a
step of it takes longer than a run and its slopes do.
"""

from collections.abc import Callable

import numpy as np

from rulelang.stdlib.control.identification.logs import Array
from rulelang.stdlib.evolution.marquardt import REACH
from rulelang.stdlib.evolution.quadratic import damped

POOR, GOOD = 0.25, 0.75  # shares of the gain that a step promised
FLAT = 1e-14  # the least curvature that rounding leaves, as a share of the greatest


def descended(
    residuals: Callable[[Array], Array],
    slopes: Callable[[Array], Array],
    start: Array,
    bounds: tuple[Array, Array],
    pulls: Array,
    evaluations: int,
    tolerance: float,
) -> Array:
    """A point near the least sum of the squares of `residuals` and of `pulls * point`. A change of 1 should matter.

    `slopes` has a row for each number, and is asked only about the latest point. The start is the first evaluation.
    It stops at a step that gains less than `tolerance` of the sum.
    """

    def cost(point: Array) -> tuple[Array, float]:
        errors = residuals(point)
        return errors, float(errors @ errors + (pulls * point) @ (pulls * point))

    point, radius, has_moved = start, np.sqrt(len(start)), True
    errors, least = cost(point)
    for _ in range(evaluations - 1):
        if has_moved:
            jacobian = slopes(point)
            hessian, gradient = jacobian @ jacobian.T + np.diag(pulls**2), jacobian @ errors + pulls**2 * point
            if not np.isfinite(hessian).all():
                break
        step = _step(hessian, gradient, radius, REACH * (bounds[0] - point), REACH * (bounds[1] - point))
        promise, length = -step @ (2 * gradient + hessian @ step), np.sqrt(step @ step)
        if length < 1e-10 or (length < 0.9 * radius and 0 <= promise < tolerance * least / 10):
            break
        new_errors, new = cost(trial := point + step)
        gain = least - new
        if has_moved := gain > 0:
            point, errors, least = trial, new_errors, new
        if not gain > POOR * abs(promise):
            radius = length / 4
        elif gain > GOOD * promise and length > 0.9 * radius:
            radius *= 2
        elif gain < tolerance * least:
            break
    return point


def _step(hessian: Array, gradient: Array, radius: float, down: Array, up: Array) -> Array:
    """The best within the radius. A number that would cross its bound stops there, and the others are found again."""
    step = np.zeros(len(gradient))
    is_free = np.where(gradient > 0, -down, up) > 1e-9
    while is_free.any():
        step[is_free] = 0
        curvatures, axes = np.linalg.eigh(hessian[is_free][:, is_free])
        if not curvatures[-1] > 0:
            break
        slopes = (gradient + hessian @ step)[is_free] @ axes / curvatures[-1]
        # Numbers that change nothing must not drift, as the rounding in their slopes would make them.
        curvatures = np.maximum(curvatures / curvatures[-1], 0) + FLAT
        step[is_free] = -axes @ (slopes / damped(slopes / radius, curvatures))
        if not (is_outside := (step < down) | (step > up)).any():
            break
        step, is_free = step.clip(down, up), is_free & ~is_outside
    return step
