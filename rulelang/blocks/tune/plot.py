"""How a tuning went, beside each simulation before and after it."""

from operator import attrgetter

import numpy as np
from matplotlib.figure import Figure

from rulelang.blocks.simulate.definition import SimulateDefinition
from rulelang.blocks.simulate.plot import cases_note, draw_response, main_signals
from rulelang.blocks.tune.definition import TuneDefinition
from rulelang.drawing.layout import footnote, plain
from rulelang.drawing.request import Plot, Request
from rulelang.drawing.searches import search_panels


def plot_tune(request: Request) -> Figure:
    tuned, definition = request.value, request.definition
    assert isinstance(definition, TuneDefinition)
    simulations = sorted(
        {each for each in definition.goals.symbols if isinstance(each.definition, SimulateDefinition)},
        key=attrgetter("name"),
    )
    shown = [(each, signal) for each in simulations for signal in main_signals(each, tuned.evaluator.value(each))]
    picture, axes = search_panels(request, len(shown))
    for panel, (simulation, signal) in zip(axes, shown, strict=True):
        runs = {"after": tuned.evaluator.value(simulation)}
        if np.isfinite(tuned.before).all():  # as written, it may have had no answer
            runs["before"] = request.model.interpreter.value(simulation)
        draw_response(panel, simulation, signal, runs, request.model.interpreter)
        panel.set_title(plain(simulation.name, 45), fontsize=10)
    footnote(picture, *(cases_note(tuned.evaluator.value(each)) for each in simulations))
    return picture


TUNE = Plot(plot_tune, 100)
