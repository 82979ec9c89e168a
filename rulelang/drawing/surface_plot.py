"""The picture of each output of a block over one or two inputs."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rulelang.drawing.layout import label, name_ticks, plain, short, style
from rulelang.drawing.request import Request
from rulelang.drawing.rows import name_values
from rulelang.drawing.sketches import Array
from rulelang.drawing.subject import Dial, Subject, value_text
from rulelang.drawing.surface import surface, swept_dials
from rulelang.errors import Error
from rulelang.ir.blocks import Port
from rulelang.stdlib.limits import MOST_SURFACES

CURVE_POINTS = 1001
SURFACE_POINTS = 151  # along each side
MESH_LINES = 38  # along each side of a surface in relief
MOST_VARIABLES = 24  # whose terms are drawn


class VariablePanel(NamedTuple):
    """A picture of one variable, which goes above the surface. Its height is in inches."""

    name: str
    height: float
    draw: Callable[[Axes], None]


def plot_surface(request: Request, variables: Sequence[VariablePanel] = ()) -> Figure:
    """By default it is over the first two inputs that are not held. The rest are at their dials' starts."""
    subject = Subject(request.model, request.name, is_raw=request.is_raw)
    point, swept = subject.point(request.inputs), _swept(subject, request.over, request.inputs)
    found = surface(subject, swept, point, CURVE_POINTS if len(swept) == 1 else SURFACE_POINTS)
    pairs = zip(subject.dials, point, strict=True)
    notes = [f"{dial.name} = {value_text(dial, at, dial.high - dial.low)}" for dial, at in pairs if dial not in swept]
    if subject.block.value.needs_start:
        notes.insert(0, "its first step")
    if np.isnan(found.outputs).any():
        notes.insert(0, "no answer where hatched" if len(swept) > 1 else "no answer where the line breaks")

    if len(variables) > MOST_VARIABLES:  # the inputs that are held give way
        wanted = {*(each.name for each in swept), *subject.block.outputs}
        variables = [each for each in variables if each.name in wanted]
    if len(found.outputs) > MOST_SURFACES:
        raise Error(f"`{subject.name}` has {len(found.outputs)} outputs, and a picture holds at most {MOST_SURFACES}.")
    across = max(1, 2 if len(variables) == 4 else min(len(variables), 3))
    tallest = max((each.height for each in variables), default=0)
    heights = [tallest * math.ceil(len(variables) / across) or 0.01, 4.6 * len(found.outputs)]
    picture = Figure(figsize=(13, sum(heights) + 0.4), dpi=120, layout="constrained")
    halves = picture.add_gridspec(2, 1, height_ratios=heights)
    top, bottom = picture.add_subfigure(halves[0]), picture.add_subfigure(halves[1])
    for at, variable in enumerate(variables):
        variable.draw(top.add_subplot(math.ceil(len(variables) / across), across, at + 1))

    rows = bottom.add_gridspec(len(found.outputs), 2)
    for row, (output, values) in enumerate(zip(subject.block.output_ports, found.outputs, strict=True)):
        has_relief = len(swept) == 2 and not (output.labels or any(each.labels or each.is_date for each in swept))
        has_relief &= bool(np.isfinite(values).any())
        axes = bottom.add_subplot(rows[row, 0] if has_relief else rows[row, :])
        (_curve if len(swept) == 1 else _flat)(axes, swept, found.sides, output, values)
        axes.set_title(plain(", ".join(notes), 80), fontsize=9)
        if has_relief:
            _relief(bottom.add_subplot(rows[row, 1], projection="3d"), swept, found.sides, output, values)
    return picture


def _swept(subject: Subject, over: Sequence[str], held: Mapping[str, Any]) -> list[Dial]:
    fixed = [subject.dials[subject.place(name)] for name in held]
    free = [each.name for each in subject.dials if each not in fixed]
    if not (over or free):
        raise Error(f"Every input of `{subject.name}` is held, so there is none to plot over.")
    swept = swept_dials(subject, over or free[:2])
    for dial in swept:
        if dial in fixed:
            raise Error(f"`{dial.name}` can be swept or held, but not both.")
        if dial.is_guess:
            raise Error(f"`{dial.name}` has no range to plot over. Give it one, as in `{dial.name} in 0..10`.")
    return swept


def _curve(axes: Axes, inputs: Sequence[Dial], sides: Sequence[Array], output: Port, values: Array) -> None:
    axes.plot(sides[0], values, "o" if inputs[0].labels else "-", color=style(0)["color"])
    axes.update_datalim([(sides[0][0], 0), (sides[0][-1], 0)], updatey=False)  # a gap at an end must show
    name_values(axes.xaxis, inputs[0])
    name_values(axes.yaxis, output)
    label(axes, inputs[0].name, output.name)


def _flat(axes: Axes, inputs: Sequence[Dial], sides: Sequence[Array], output: Port, values: Array) -> None:
    axes.patch.set_hatch("xx")  # it shows through where there is no answer
    colours = colormaps["viridis"].resampled(len(output.labels) if output.labels else 256)
    mesh = axes.pcolormesh(sides[0], sides[1], values, cmap=colours, shading="nearest", rasterized=True)
    if output.labels:
        mesh.set_clim(-0.5, len(output.labels) - 0.5)
    beside = axes.inset_axes((1.02, 0, 0.035, 1))  # the layout would put it beyond the widest legend
    name_ticks(axes.figure.colorbar(mesh, cax=beside, label=plain(output.name)).ax.yaxis, output.labels)
    name_values(axes.xaxis, inputs[0])
    name_values(axes.yaxis, inputs[1])
    label(axes, inputs[0].name, inputs[1].name)


def _relief(axes: Any, inputs: Sequence[Dial], sides: Sequence[Array], output: Port, values: Array) -> None:
    every = np.linspace(0, SURFACE_POINTS - 1, MESH_LINES).round().astype(int)
    x, y = np.meshgrid(sides[0][every], sides[1][every])
    colours = {"cmap": "viridis", "vmin": np.nanmin(values), "vmax": np.nanmax(values)}
    axes.plot_surface(x, y, values[np.ix_(every, every)], edgecolor=(0, 0, 0, 0.3), linewidth=0.25, **colours)
    axes.view_init(elev=28, azim=-127.5)  # both inputs rise away from the reader
    # A second line would cover the numbers. The flat panel has the whole names.
    axes.set(xlabel=short(inputs[0].name, 26), ylabel=short(inputs[1].name, 26), zlabel=short(output.name, 22))
    axes.set(xlim=sides[0][[0, -1]], ylim=sides[1][[0, -1]])
    axes.locator_params(nbins=5)
    axes.locator_params("y", prune="lower")  # it would touch the first number across
    axes.set_box_aspect((4, 4, 2.8), zoom=0.98)
