"""A simulation's signals in time."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rulelang.blocks.simulate.definition import SimulateDefinition
from rulelang.blocks.simulate.frequency_plot import plot_frequency
from rulelang.blocks.simulate.results import Simulation
from rulelang.blocks.simulate.wiring import TIME, Signal
from rulelang.drawing.layout import GREY, footnote, label, panels, plain, style
from rulelang.drawing.request import Plot, Request
from rulelang.ir import expressions as ir
from rulelang.ir.declarations import Evaluator, Symbol
from rulelang.ir.definitions import Const
from rulelang.stdlib.limits import MOST_SIGNALS

_ERROR = ""  # After a measure's path, this stands for its error. No signal has such a name.


def plot_simulate(request: Request) -> Figure:
    run = request.value
    signals = main_signals(request.symbol, run)
    picture, axes = panels(min(len(signals), MOST_SIGNALS))
    notes = [f"The first {MOST_SIGNALS} of {len(signals):,} signals. `measure:` chooses one."]
    footnote(picture, *notes * (len(signals) > MOST_SIGNALS), cases_note(run))
    for panel, signal in zip(axes, signals, strict=False):
        draw_response(panel, request.symbol, signal, {".".join(signal): run}, request.model.interpreter)
    return picture


def cases_note(run: Simulation) -> str:
    if not run.drawn or run.worst_case is None:
        return ""
    return f"The worst of `{run.name}` is {run.drawn.named(run.worst_case)}."


def _roles(simulation: Symbol) -> tuple[dict[Signal, Signal], list[Signal]]:
    """Each measure with its reference, and the actuators, as the paths that they would have as signals."""
    assert isinstance(simulation.definition, SimulateDefinition)
    plan = simulation.definition.plan
    compared, actuators = ([tuple(each.text.split(".")) for each in group] for group in (plan.compared, plan.actuators))
    return dict(zip(compared[::2], compared[1::2], strict=True)), actuators


def main_signals(simulation: Symbol, run: Simulation) -> list[Signal]:
    """Where the cases have unlike references, only the band of the error shows how well they are followed."""
    references, actuators = _roles(simulation)
    if not (measures := [each for each in references if each in run.signals]):
        return [each for each in run.signals if each != TIME]
    wanted = ((each, _reference(run, references[each])) for each in measures)
    errors = [(*each, _ERROR) for each, values in wanted if np.ndim(values) > 1 and (values != values[0]).any()]
    return [*measures, *(each for each in actuators if each in run.signals), *errors]


def _values(simulation: Symbol, run: Simulation, signal: Signal) -> Any:
    if signal[-1] != _ERROR:
        return run.read.numbers(signal)
    return _reference(run, _roles(simulation)[0][signal[:-1]]) - _values(simulation, run, signal[:-1])


def draw_response(
    axes: Axes, simulation: Symbol, signal: Signal, runs: Mapping[str, Simulation], evaluator: Evaluator
) -> None:
    """Of several cases, each run has a band that holds them all, and a line for the one that is worst in the first."""
    first = next(iter(runs.values()))
    time, case = first.read(TIME), first.worst_case
    is_truth = signal[-1] != _ERROR and np.asarray(first.read(signal)).dtype == bool
    words = ("false", "true") if is_truth else first.read.labels.get(signal)
    for index, (title, run) in enumerate(runs.items()):
        values, look = _values(simulation, run, signal), style(index)
        if values.ndim > 1:
            start, band = f"{title}, " * (len(runs) > 1), {"color": look["color"], "alpha": 0.2}
            axes.fill_between(time, values.min(axis=0), values.max(axis=0), linewidth=0, **band)
            axes.plot([], [], linewidth=7, label=plain(f"{start}all {len(values):,} cases", 20), **band)
            title = start + ("median" if case is None else "the same case" if index else "worst case")
            values = np.median(values, axis=0) if case is None else values[case]
        axes.plot(time, values, label=plain(title, 20), drawstyle="steps-post" if words else "default", **look)
    if words:
        axes.set_yticks(range(len(words)), [plain(each, 20) for each in words])
        axes.set_ylim(-0.3, len(words) - 0.7)
    path = _roles(simulation)[0].get(signal)
    reference = None if path is None else _reference(first, path)
    if path and reference is None and (reference := _constant(simulation, first, path, evaluator)) is None:
        note = f"The reference {'.'.join(path)} is not drawn. Give it a name in the simulation."
        axes.text(
            0.5, 0.01, plain(note, 60), transform=axes.transAxes, ha="center", va="bottom", fontsize=8, color=GREY
        )
    if reference is not None:
        reference = reference[case] if np.ndim(reference) > 1 else reference
        axes.plot(time, np.broadcast_to(reference, time.shape), "k:", label="reference")
    label(axes, "time", f"error of {'.'.join(signal[:-1])}" if signal[-1] == _ERROR else ".".join(signal))


def _reference(run: Simulation, path: Signal) -> Any:
    """A signal, a varied number or a written one. A run does not record any other expression."""
    if path in run.signals:
        return run.read(path)
    if run.drawn and np.ndim(varied := run.drawn.varied().get(path, 0.0)) == 1:
        return np.reshape(varied, (-1, 1))
    try:
        return float(".".join(path))
    except ValueError:
        return None


def _constant(simulation: Symbol, run: Simulation, path: Signal, evaluator: Evaluator) -> Any:
    """The value of a reference that is a `const`, unless a tuning or a case may have changed that."""
    assert isinstance(simulation.definition, SimulateDefinition)
    written = next(each for each in simulation.definition.plan.compared[1::2] if each.text == ".".join(path))
    if not isinstance(written, ir.Global) or (run.drawn and written.symbol.uses):
        return None
    is_fixed = all(isinstance(each.definition, Const) for each in (written.symbol, *written.symbol.all_uses()))
    return evaluator.evaluate(written) if is_fixed else None


SIMULATE = Plot(plot_simulate, 65, plot_frequency)
