"""The textbook's diagram of one call: a row for each rule that fires, a column for each variable."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from rulelang.blocks.fuzzy.explanation import rule_text
from rulelang.blocks.fuzzy.workings import Examiner, Workings, rule_spans
from rulelang.drawing.layout import COLOURS, plain, shortened
from rulelang.drawing.request import Request
from rulelang.drawing.rows import name_values
from rulelang.drawing.sketches import Sketch
from rulelang.drawing.subject import Subject, value_text
from rulelang.stdlib.fuzzy.system import Output, Variable, propositions
from rulelang.stdlib.limits import MOST_INPUTS_DRAWN, MOST_OUTPUTS_DRAWN, MOST_RULES_DRAWN
from rulelang.support.wording import counted

LONGEST_TERM = 28  # letters
OUTPUT, ANSWER, INPUT = COLOURS[0], COLOURS[1], COLOURS[4]
FAINT, INK = "#c4c9d0", "#333333"


def plot_inference(request: Request) -> Figure:
    """An input that is not given is at the middle of its range."""
    subject = Subject(request.model, request.name)
    taking = Subject(request.model, request.name, is_raw=True) if request.is_raw else subject
    point = taking.point(request.inputs)
    workings = Examiner(subject)(taking.core_point(point))
    system, shown, spans = workings.system, workings.fired[:MOST_RULES_DRAWN], rule_spans(subject)
    read = {each.variable for at in shown for each in propositions(system.rules[at].condition)}
    kept = sorted(system.inputs, key=lambda each: each.name not in read)[:MOST_INPUTS_DRAWN]
    columns = [*(each for each in system.inputs if each in kept), *system.outputs[:MOST_OUTPUTS_DRAWN]]

    width = max(3.0 * len(columns), 9.0)
    letters = int(width * 12)  # So many fit on a line.
    captions = []
    for at in shown:
        place = f"line\N{NO-BREAK SPACE}{spans[at].line}" if spans else f"rule\N{NO-BREAK SPACE}{at + 1}"
        captions.append(plain(f"{_strength_text(workings, at)}   {rule_text(system.rules[at])}   ({place})", letters))
    summary = list(_summary(workings, len(shown), len(columns)))
    if raw := [(each, x) for each, x in zip(taking.dials, point, strict=True) if each.name not in subject.block.inputs]:
        values = (f"{each.name} = {value_text(each, x, each.high - each.low)}" for each, x in raw)
        summary.append(f"It computes inputs from {', '.join(values)}.")
    captions.append(plain(" ".join(summary), letters))
    heights = [size for text in captions for size in (0.14 + 0.17 * (text.count("\n") + 1), 0.85)]
    heights[-1] = 1.6
    picture = Figure(figsize=(width, sum(heights) + 0.1 * len(heights) + 1.3), dpi=120, layout="constrained")
    grid = picture.add_gridspec(len(heights), len(columns), height_ratios=heights, hspace=0)
    for row, text in enumerate(captions):
        strip = picture.add_subplot(grid[2 * row, :])
        strip.set_axis_off()
        weight = "bold" if row == len(shown) else "normal"
        strip.text(0, 0, text, va="bottom", fontsize=9.5, fontweight=weight).set_in_layout(False)
        for column, variable in enumerate(columns):
            axes = picture.add_subplot(grid[2 * row + 1, column])
            if row < len(shown):
                _rule_cell(axes, workings, shown[row], variable)
            else:
                _last_cell(axes, workings, variable)
            _frame(axes, workings, variable, is_last=row == len(shown))
    return picture


def _interval_text(least: float, most: float) -> str:
    return f"{most:.3g}" if least == most else f"{least:.3g}..{most:.3g}"


def _strength_text(workings: Workings, rule: int) -> str:
    most = workings.strengths[rule]
    return _interval_text(workings.leasts[rule], most) if most else "nearest"


def _summary(workings: Workings, rows: int, columns: int) -> Iterator[str]:
    system, fired = workings.system, int((workings.strengths > 0).sum())
    yield f"{fired:,} of {counted(len(system.rules), 'rule')} {'fires' if fired == 1 else 'fire'}."
    if rest := workings.fired[rows:]:
        yield f"{len(rest):,} more, at most {workings.strengths[rest[0]]:.3g} strong, count below but have no row."
    if hidden := len(system.inputs) + len(system.outputs) - columns:
        yield f"Not drawn: {counted(hidden, 'variable')}."
    if workings.error:
        yield workings.error.replace("`", "")


def _rule_cell(axes: Axes, workings: Workings, rule: int, variable: Variable) -> None:
    terms = workings.terms(variable)
    _outline(axes, terms.values(), FAINT, 0.7)
    notes = []
    read = (each.term for each in propositions(workings.system.rules[rule].condition) if each.variable == variable.name)
    for term in dict.fromkeys(each for each in read if each and each in terms):
        _outline(axes, [sketch := terms[term]], INK, 1.2)
        if not isinstance(variable, Output):
            least, most = workings.degrees(variable)[term]
            _fill(axes, sketch._replace(upper=np.fmin(sketch.upper, most), lower=np.fmin(sketch.lower, least)), INPUT)
            axes.plot([workings.values[variable.name]] * 2, [least, most], "o", color=INK, markersize=3.5, zorder=5)
            notes.append(f"{shortened(term, LONGEST_TERM)} {_interval_text(least, most)}")
    if isinstance(variable, Output):
        for firing in (each for at, each in workings.firings[variable.name] if at == rule):
            _outline(axes, [workings.concluded(variable, firing.consequent)], INK, 1.2)
            _fill(axes, implied := workings.implied(variable, firing), OUTPUT)
            place = f" = {implied.x[0]:.4g}" if implied.is_spikes and implied.x.size and not variable.labels else ""
            notes.append(shortened(" ".join([*firing.consequent.hedges, firing.consequent.term]), LONGEST_TERM) + place)
    else:
        axes.axvline(workings.values[variable.name], color=INK, linewidth=1, linestyle="--", zorder=4)
    _note(axes, plain(", ".join(notes), 44))


def _note(axes: Axes, text: str) -> None:
    behind = {"facecolor": "white", "edgecolor": "none", "pad": 1}
    axes.text(0.015, 0.99, text, transform=axes.transAxes, va="top", fontsize=8, zorder=7, bbox=behind, clip_on=True)


def _last_cell(axes: Axes, workings: Workings, variable: Variable) -> None:
    value, width = workings.values[variable.name], float(np.ptp(workings.extent(variable)))
    _outline(axes, workings.terms(variable).values(), FAINT if isinstance(variable, Output) else "#8a919b", 0.8)
    if isinstance(variable, Output):
        _fill(axes, workings.aggregate(variable), OUTPUT)
        note = workings.remark(variable) or variable.method.replace("_", " ")
        look: dict[str, Any] = {"color": ANSWER, "linewidth": 2.2, "zorder": 2 if variable.labels else 6}
    else:
        given = float(workings.given[variable.name])
        note = "missing" if np.isnan(given) else f"given as {value_text(variable, given, width)}" * bool(given != value)
        look = {"color": INK, "linewidth": 1, "linestyle": "--"}
    if np.isfinite(value):
        axes.axvline(value, **look)
    lack = "has no answer" if isinstance(variable, Output) else "has no value"
    result = f"= {value_text(variable, value, width)}" if np.isfinite(value) else lack
    axes.set_xlabel(plain(f"{variable.name} {result}", 30), fontweight="bold", color=look["color"])
    _note(axes, note)


def _outline(axes: Axes, sketches: Iterable[Sketch], colour: str, width: float) -> None:
    """Draws all the terms as one collection, since a variable may have hundreds."""
    lines: list[Any] = []
    for each in sketches:
        if each.is_spikes:
            lines += [[(x, 0), (x, height)] for x, height in zip(each.x, each.upper, strict=True)]
        else:
            lines += [np.column_stack([each.x, side]) for side in (each.upper, each.lower)[: 1 + each.is_band]]
    axes.add_collection(LineCollection(lines, colors=colour, linewidths=width))


def _fill(axes: Axes, sketch: Sketch, colour: str) -> None:
    """Of a type-2 set, what is sure is darker than what is possible."""
    for side, alpha in ((sketch.upper, 0.35), (sketch.lower, 0.6)):
        if sketch.is_spikes:
            axes.vlines(sketch.x, 0, side, color=colour, alpha=alpha + 0.2, linewidth=6, zorder=3)
        else:
            axes.fill_between(sketch.x, side, color=colour, alpha=alpha, linewidth=0, zorder=2.1)


def _frame(axes: Axes, workings: Workings, variable: Variable, is_last: bool) -> None:
    low, high = workings.extent(variable)
    margin = (high - low) / 50 or 1.0
    axes.set_xlim(low - margin, high + margin)
    axes.set_ylim(0, max(1.0, axes.dataLim.y1) * (1.15 if is_last else 1.3))  # with room for a note
    axes.set_yticks([0, 1])
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=8, length=2)
    axes.xaxis.set_major_locator(MaxNLocator(4 * is_last or 1, steps=[1, 2, 2.5, 5, 10]))
    if not is_last:
        axes.set_xticks([])
    else:
        name_values(axes.xaxis, variable)
