"""A controller's response and figures beside the best PID's, and the surface of its law."""

import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rulelang.blocks.controller.results import Controller, lines_of
from rulelang.blocks.controller.trials import signals_in
from rulelang.blocks.simulate.wiring import TIME
from rulelang.drawing.layout import caption, footnote, label, panels, plain, style
from rulelang.drawing.request import Plot, Request
from rulelang.drawing.surface_plot import plot_surface
from rulelang.runtime.calls import Block

MOST_SHOWN = 3  # of its measures, and of its outputs
POINTS = 81
NOTE_WIDTH = 52  # characters that fit in a panel


def plot_controller(request: Request) -> Figure:
    controller: Controller = request.value
    brief, ports = controller.brief, controller.brief.ports
    trials = {controller.law_name: controller.on_fresh, controller.rival_name: controller.rival}
    runs = {
        title: found
        for title, trial in list(trials.items())[: 1 if ports.form == "pid" else 2]
        if not trial.failure and (found := next(signals_in(brief, trial.model), None))
    }
    outputs = list(ports.outputs)[:MOST_SHOWN]
    recorded = {name for _, signals in runs.values() for name in signals}
    shown = [name for name in (*(ports.measures or ports.others)[:MOST_SHOWN], *outputs) if name in recorded]
    picture, axes = panels(len(shown) + len(outputs) + 1)
    for panel, name in zip(axes, shown, strict=False):
        for index, (title, (symbol, signals)) in enumerate(runs.items()):
            time = trials[title].model.value(symbol).read(TIME)
            panel.plot(time, signals[name][0], label=plain(title), **style(index))
        if name in ports.measures:
            panel.plot(time, signals[ports.references[ports.measures.index(name)]][0], "k:", label="reference")
        label(panel, "time", name)
    for place, panel in enumerate(axes[len(shown) :][: len(outputs)]):
        _draw_surface(panel, controller, place)
    _draw_table(axes[len(shown) + len(outputs)], controller)
    footnote(picture, "The responses are those of the first fresh case." * (bool(runs) and max(brief.counts) > 1))
    return picture


def _draw_table(axes: Axes, controller: Controller) -> None:
    table = controller.table()
    notes = [line for note in controller.notes(table) for line in textwrap.wrap(note, NOTE_WIDTH)]
    lines = [*lines_of(table), "", *notes]
    axes.set_axis_off()
    size = min(9, 170 / len(lines), 9 * NOTE_WIDTH / max(map(len, lines)))
    axes.text(0, 1, "\n".join(lines), family="monospace", size=max(size, 4), va="top", parse_math=False, clip_on=True)


def _draw_surface(axes: Axes, controller: Controller, output: int) -> None:
    """Its first step, over a reference and its error, or else over two inputs. The others are at their middles."""
    ports, (centre, half) = controller.brief.ports, controller.findings.best.law.signals
    names = [*ports.references, *(f"error of {each}" for each in ports.measures), *ports.others]
    if loops := len(ports.measures):
        swept = [output % loops, loops + output % loops]
    else:
        swept = list(dict.fromkeys([*dict(controller.writer.layout.axes), *range(len(names))]))[:2]
    sides = [centre[each] + half[each] * np.linspace(-1, 1, POINTS) for each in swept]
    grids = np.meshgrid(*sides)
    signals = np.tile(centre, (grids[0].size, 1))
    signals[:, swept] = np.column_stack([each.ravel() for each in grids])
    signals[:, loops : 2 * loops] = signals[:, :loops] - signals[:, loops : 2 * loops]
    order = [[*ports.references, *ports.measures, *ports.others].index(each) for each in ports.inputs]
    block = Block(controller, controller.evaluator.options.engine)
    values = np.array([np.ravel(block.start().step(*row))[output] for row in signals[:, order].tolist()])
    if loops and (ends := ports.inputs[ports.measures[output % loops]]):  # It would be clamped outside its range.
        values[signals[:, swept[1]] != signals[:, swept[1]].clip(*ends)] = np.nan
    name = list(ports.outputs)[output]
    if len(swept) == 1:
        axes.plot(sides[0], values, **style(0))
    else:
        mesh = axes.pcolormesh(*sides, values.reshape(grids[0].shape), shading="nearest", rasterized=True)
        axes.figure.colorbar(mesh, cax=axes.inset_axes((1.02, 0, 0.035, 1)), label=plain(name))
    label(axes, names[swept[0]], names[swept[1]] if len(swept) > 1 else name)
    caption(axes, f"{name}, from the {controller.law_name}" + ", at the first step" * bool(loops))


CONTROLLER = Plot(plot_controller, 105, plot_surface, holds_inputs=True)
