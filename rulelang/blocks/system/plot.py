"""A system's modes, or else its signals and which of them each reads."""

from typing import Any

from matplotlib.figure import Figure

from rulelang.blocks.system.learned import LearnedBlock
from rulelang.blocks.system.log_plot import plot_over_log
from rulelang.blocks.system.mode_plot import plot_modes
from rulelang.drawing.dependencies import GIVEN, NamedBox, dependency_diagram
from rulelang.drawing.request import Plot, Request
from rulelang.drawing.surface_plot import plot_surface
from rulelang.ir import expressions as ir
from rulelang.ir.display import display

RESULT: dict[str, Any] = {"linewidth": 2.2, "facecolor": "#FBEBCB"}


def plot_system(request: Request) -> Figure:
    if isinstance(block := request.value, LearnedBlock):
        fit, names = block.estimates.found.fit, (block.estimates.inputs, block.estimates.outputs)
        note = "The model is simulated from the logged inputs alone. It was fitted to these same rows."
        return plot_over_log(fit.log, {block.name: fit.outputs}, *names, note)
    system = block.definition
    if system.charts:
        return plot_modes(request.name, system)
    boxes = {name: NamedBox(name, ["input"], GIVEN) for name in system.inputs}
    formulas: dict[str, ir.Expression] = {
        **system.changes,
        **{name: each.value for name, each in system.equations.items()},
    }
    for name in (*system.states, *system.equations):
        is_state, is_output = name in system.states, name in system.outputs
        role = ", ".join(["state"] * is_state + ["output"] * is_output)
        start = ("rate = " if system.is_continuous else "next = ") if is_state else "= "
        rules = [each.span.text for each in system.rules if name in each.conclusions]
        details = [role] * bool(role) + (rules or ([start + formulas[name].text] if name in formulas else []))
        boxes[name] = NamedBox(name, details, RESULT if is_output else {})
    arrows = {
        (source, name): name in system.states
        for name, formula in formulas.items()
        for source in boxes
        if source in formula.locals_read()
    }
    for rule in system.rules:
        for name, value in rule.conclusions.items():
            read = set().union(*(each.locals_read() for each in (*rule.parts, value)))
            arrows |= {(source, name): True for source in boxes if source in read}
    note = "An arrow leads from a signal to one that reads it." + " A dashed one changes a state." * any(
        arrows.values()
    )
    params = ", ".join(f"{name}\xa0=\xa0{display(value, 6)}" for name, value in request.value.params.items())
    return dependency_diagram(request, boxes, arrows, note + f" Parameters: {params}." * bool(params))


SYSTEM = Plot(plot_system, 15, plot_surface, holds_inputs=True)
