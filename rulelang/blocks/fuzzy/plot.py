"""A fuzzy block's terms above its surface, or the inference of one call."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rulelang.blocks.fuzzy.inference_plot import plot_inference
from rulelang.blocks.fuzzy.size_plot import draw_sizes
from rulelang.blocks.fuzzy.workings import fuzzy_system
from rulelang.drawing.layout import LEGEND_ROWS, footnote, label, panels, plain, style, wrapped
from rulelang.drawing.request import Plot, Request
from rulelang.drawing.rows import name_values
from rulelang.drawing.sketches import extent, fixed_terms, places_for, term_sketch
from rulelang.drawing.subject import Subject
from rulelang.drawing.surface_plot import VariablePanel, plot_surface
from rulelang.stdlib.fuzzy.learning.evolved import EvolvedRules
from rulelang.stdlib.fuzzy.system import Variable, count_conditions, propositions
from rulelang.stdlib.learning import Recipe
from rulelang.support.wording import counted

FEWEST_ROWS = 12  # for folds
MOST_VARIABLES = 11
MOST_TERMS_NAMED = 28
TERM_WIDTH = 20  # letters


def _plot(request: Request) -> Figure:
    if request.inputs:
        return plot_inference(request)
    is_evolved = request.rows and isinstance(_recipe(request).learner, EvolvedRules)
    return _plot_evolved(request) if is_evolved and len(request.rows or ()) >= FEWEST_ROWS else _plot_over(request)


def _recipe(request: Request) -> Recipe:
    """Of a block with a choice of settings, the one that it chose."""
    chosen, definition = request.value.chosen, request.definition
    recipe: Recipe = (definition.candidates[chosen.choice.best] if chosen else definition).recipe
    return recipe


def _plot_evolved(request: Request) -> Figure:
    system = fuzzy_system(Subject(request.model, request.name))
    assert system and request.rows
    variables = [each for each in system.inputs if fixed_terms(each)]
    shown = variables[:MOST_VARIABLES]
    picture, [first, *others] = panels(1 + len(shown), 2 if len(shown) < 4 else 3, (5.4, 2.9))
    note = draw_sizes(first, _recipe(request), request.rows, count_conditions(system.rules))
    first.legend(loc="lower right")
    for axes, variable in zip(others, shown, strict=True):
        _terms(axes, variable)
        axes.legend()
    left_out = len(variables) - len(shown)
    footnote(picture, note, f"The terms of {counted(left_out, 'more input')} are not shown." if left_out else "")
    return picture


def _plot_over(request: Request) -> Figure:
    system = fuzzy_system(subject := Subject(request.model, request.name))
    if system and not request.over and any(each.stand_in is not None for each in system.inputs):
        # A learned block has inputs that no rule reads, over which its surface is flat.
        read = {each.variable for rule in system.rules for each in propositions(rule.condition) if each.term}
        free = [name for name in subject.block.inputs if name in read and name not in request.inputs]
        request = replace(request, over=tuple(free[:2]))
    variables = filter(fixed_terms, (*system.inputs, *system.outputs) if system else ())
    return plot_surface(
        request, [VariablePanel(each.name, _height(each), partial(_terms, variable=each)) for each in variables]
    )


def _height(variable: Variable) -> float:
    """The panel of its terms is this many inches tall, so that the legend ends above the axis's name."""
    names = list(fixed_terms(variable))
    rows = math.ceil(len(names) / math.ceil(len(names) / LEGEND_ROWS)) * (len(names) <= MOST_TERMS_NAMED)
    lines = sum(sorted((len(wrapped(name, TERM_WIDTH)) for name in names), reverse=True)[:rows])
    return max(2.6, 0.14 * lines + 0.06 * rows + 0.5 + 0.17 * len(wrapped(variable.name, 28)))


def _terms(axes: Axes, variable: Variable) -> None:
    terms, (low, high) = fixed_terms(variable), extent(variable) or (0.0, 1.0)
    x = places_for(terms.values(), low, high)
    for index, (name, term) in enumerate(terms.items()):
        look: dict[str, Any] = style(index) | (
            {"label": plain(name, TERM_WIDTH)} if len(terms) <= MOST_TERMS_NAMED else {}
        )
        sketch = term_sketch(term, x)
        if sketch.is_spikes:
            axes.plot([term, term], [0, 1], marker="o", markevery=[1], **look)
            continue
        axes.plot(x, sketch.upper, **look)
        if sketch.is_band:
            axes.fill_between(x, sketch.lower, sketch.upper, color=look["color"], alpha=0.25)
    axes.update_datalim([(low, 0), (high, 1)])
    name_values(axes.xaxis, variable)
    label(axes, variable.name, "degree")


FUZZY = Plot(_plot, 60, _plot_over, shows_call=True, holds_inputs=True)
