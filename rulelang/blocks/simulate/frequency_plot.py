"""A loop's Bode and Nyquist plots."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from rulelang.blocks.simulate.margins import Loop
from rulelang.drawing.layout import GREY, caption, footnote, label, panels, plain, style
from rulelang.drawing.request import Request
from rulelang.errors import Error
from rulelang.stdlib.control.margins import Verdict
from rulelang.support.wording import counted

MOST_CASES = 20


def plot_frequency(request: Request) -> Figure:
    run = request.value
    if request.over != ("frequency",):
        raise Error("A simulation is drawn over time, or with `--over frequency`.")
    loop: Loop = run.closed_loop()
    worst, known = loop.worst_case, np.flatnonzero(loop.table[-1] <= Verdict.UNSTABLE).tolist()
    others = [each for each in known if each != worst][: MOST_CASES - 1]
    names = [each.text for each in loop.plan.actuators]
    picture, axes = panels(3 * len(names), 3, (4.2, 3.8))
    for row, name in enumerate(names):
        gain, phase, plane = axes[3 * row : 3 * row + 3]
        first, *rest = loop.linear(name, [worst, *others])
        frequencies = first.frequencies()
        for each in (*rest, first):
            look = style(0) if each is first else {"color": GREY, "alpha": 0.35, "linewidth": 0.7}
            response = each.response(frequencies)
            degrees = np.degrees(np.unwrap(np.angle(response)))
            degrees -= 360 * np.ceil((degrees[np.argmin(abs(abs(response) - 1))] - 45) / 360)
            gain.loglog(frequencies, abs(response), **look)
            phase.semilogx(frequencies, degrees, **look)
            plane.plot(response.real, response.imag, **look)
        _mark_bode(gain, phase, frequencies, response, degrees)
        _mark_nyquist(plane, response)
        caption(gain, f"Bode plot, cut at {name}", width=44)
    shown = ""
    if run.drawn:
        rest_text = f"{len(others)} of the " * (len(others) < run.drawn.count - 1) + counted(
            run.drawn.count - 1, "other"
        )
        shown = f"In colour is the worst, {run.drawn.named(worst)}, and in grey {rest_text}."
    sentence = loop.sentence()
    footnote(picture, f"`{run.name}`: {sentence}.", shown)
    return picture


def _mark_bode(
    gain: Axes, phase: Axes, frequencies: NDArray[np.float64], loop: NDArray[np.complex128], angles: NDArray[np.float64]
) -> None:
    """A bar shows each margin, where the gain is 1 and where the phase is -180°."""
    size, bar = abs(loop), {"color": style(1)["color"], "linewidth": 2.5}
    gain.axhline(1, color="k", linewidth=0.7)
    phase.axhline(-180, color="k", linewidth=0.7)
    if len(at := np.flatnonzero(np.diff(size > 1))):
        place = at[np.argmin(abs(angles[at] + 180))]
        phase.vlines(frequencies[place], -180, angles[place], label="phase margin", **bar)
        phase.legend(loc="lower left")
    is_real = np.append(np.diff(loop.imag > 0), abs(loop[-1].imag) < 1e-6 * size[-1])
    if len(at := np.flatnonzero(is_real & (loop.real < 0))):
        place = at[np.argmin(abs(np.log(size[at])))]
        gain.vlines(frequencies[place], size[place], 1, label="gain margin", **bar)
        gain.legend(loc="lower left")
    phase.set_ylim(max(min(angles.min(), -180) - 15, -450), max(angles.max(), -90) + 15)
    phase.yaxis.set_major_locator(MaxNLocator(steps=[1.5, 3, 4.5, 9]))
    label(gain, "frequency (rad per unit time)", "loop gain")
    label(phase, "frequency (rad per unit time)", "phase, in degrees")


def _mark_nyquist(plane: Axes, loop: NDArray[np.complex128]) -> None:
    nearest = float(abs(1 + loop).min())
    plane.plot(loop.real, -loop.imag, color=style(0)["color"], linestyle=":", linewidth=0.8)
    plane.add_patch(Circle((0, 0), 1, fill=False, color=GREY, linewidth=0.6))
    plane.add_patch(Circle((-1, 0), nearest, color=style(1)["color"], alpha=0.2, linewidth=0))
    plane.plot(-1, 0, "k+", markersize=9)
    plane.set(xlim=(-2.6, 1.4), ylim=(-2, 2), aspect="equal")
    label(plane, "real part", "imaginary part")
    plane.set_title(plain(f"Nyquist plot, {nearest:.3g} from -1 at its nearest", 50), fontsize=9)
