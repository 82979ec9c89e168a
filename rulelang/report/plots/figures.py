"""Which block is drawn, and by which function."""

from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.figure import Figure

from rulelang.blocks import KINDS, part_of
from rulelang.drawing.layout import short
from rulelang.drawing.request import Plot, Request
from rulelang.drawing.rows import name_far_dates
from rulelang.drawing.sketches import verify_drawable
from rulelang.errors import Error
from rulelang.ir.declarations import Symbol
from rulelang.model import Model
from rulelang.report.plots.files import add_fonts, inline
from rulelang.syntax.words import normal


def figure(
    model: Model, name: str | None = None, inputs: Mapping[str, Any] | None = None, over: Sequence[str] | None = None
) -> Figure:
    """The picture of a block, which is run if it is a job. `over` names one or two inputs or columns for the axes."""
    given = {normal(each): value for each, value in (inputs or {}).items()}
    axes = tuple(map(normal, [over] if isinstance(over, str) else over or ()))
    name = chosen_name(model, name, list(given), axes)
    keyword, request = model.symbol(name).keyword, Request(model, name, given, axes)
    plot: Plot = part_of(keyword, "plot")
    if len(set(axes)) < len(axes) or (len(axes) > 2 and not plot.takes_more_names):
        raise Error("A plot is over one name, or two different ones.")
    picture = (plot.draw_over if axes and plot.draw_over else plot.draw)(request)
    for panel in (each for each in picture.axes if each.has_data()):
        verify_drawable(panel.get_xlabel(), panel.dataLim.intervalx)
        verify_drawable(panel.get_ylabel(), panel.dataLim.intervaly)
    for axis in (each for panel in picture.axes for each in (panel.xaxis, panel.yaxis)):
        name_far_dates(axis)
    picture.suptitle(short(f"{keyword} {name}", int(7.5 * picture.get_figwidth())), fontweight="bold")
    add_fonts(picture)
    return inline(picture)


def chosen_name(model: Model, name: str | None, inputs: Sequence[str], over: Sequence[str]) -> str:
    """The name of the block to draw, given the names of the inputs that have values and of those along the axes."""
    symbols = {each: model.symbol(each) for each in (model if name is None else [name])}
    plots: dict[str, Plot] = {each: part_of(it.keyword, "plot") for each, it in symbols.items() if it.keyword in KINDS}
    names = [each for each, plot in plots.items() if plot.accepts(bool(inputs), bool(over))]
    if not names:
        wish = " for given inputs" if inputs else " over chosen inputs" if over else ""
        if name is not None:
            raise Error(f"There is no plot of the {symbols[name].keyword} `{name}`{wish}.")
        raise Error(f"{model.module.source.name} has no block to plot{wish}.")

    def merit(name: str) -> tuple[int, bool, int, int]:
        symbol = symbols[name]
        shared, order = _axis_names(symbol) & {*inputs, *over}, list(KINDS).index(symbol.keyword)
        return len(shared), name in model.module.symbols, plots[name].priority_of(symbol), -order

    return max(reversed(names), key=merit)


def _axis_names(symbol: Symbol) -> set[str]:
    signature = symbol.type.signature
    if symbol.type.name == "search":  # Its single numbers often have the names of another block's inputs.
        return {name for name, each in symbol.type.members.items() if each.name in ("vector", "matrix")}
    return {each.name for each in signature.parameters} if signature else set(symbol.type.members)
