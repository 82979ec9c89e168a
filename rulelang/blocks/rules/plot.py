"""A rule list from the top down, with a bar for the rows that each rule answers."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rulelang.blocks.learning.plot import plot_regions
from rulelang.blocks.rules.family import RULE_LISTS
from rulelang.blocks.rules.writer import Sentence
from rulelang.drawing.diagrams import box, extent, sheet, write
from rulelang.drawing.layout import COLOURS, GREY, tint, wrapped
from rulelang.drawing.request import Plot, Request
from rulelang.drawing.surface_plot import plot_surface
from rulelang.stdlib.limits import MOST_CRISP_RULES_DRAWN

LETTERS = 56  # in a line of a box
MARGIN, ARROW, BAR, STEP = 0.35, 0.6, 1.5, 0.22  # inches


def _plot(request: Request) -> Figure:
    fitted = request.value.fitted
    sentences, notes, taken = RULE_LISTS.sentences(fitted), ["The first rule that applies answers."], set()
    if request.inputs:
        explanation, call = request.explained()
        taken = {each["number"] - 1 for each in explanation["rules"] if each["gives"]}
        notes = [f"Thick lines mark what applies to {call}."]
    shown = sorted({*range(min(len(sentences), MOST_CRISP_RULES_DRAWN)), *taken, len(sentences) - 1})
    if len(shown) < len(sentences):
        notes.append(f"{len(sentences) - len(shown):,} rules are left out.")
    most = max(each.rows or 0.0 for each in sentences)
    if most:
        counted = "Bars weigh" if sentences[0].has_only_weights else "Bars count"
        notes.append(f"{counted} training rows" + (", with the wrong ones in grey." if fitted.target.labels else "."))
    if fitted.transforms:
        notes.append("The rules read the inputs as prepared.")

    rows = [
        (place, _lines(sentences[place].condition or "otherwise"), _lines(sentences[place].conclusion))
        for place in shown
    ]
    middle = MARGIN + max(extent(condition)[0] for _, condition, _ in rows) + ARROW
    right = middle + max(extent(conclusion)[0] for *_, conclusion in rows) + 0.15
    heights = [max(extent(condition)[1], extent(conclusion)[1]) for _, condition, conclusion in rows]
    levels = np.cumsum(np.add(heights, STEP)) - np.divide(heights, 2) - STEP
    support = BAR + max(extent([each.support])[0] for each in sentences) if most else 0.0
    picture, axes = sheet(right + support, sum(heights) + STEP * (len(rows) - 1), *notes)
    axes.plot([MARGIN + 0.2] * 2, levels[[0, -1]], color=GREY, linewidth=0.9)
    for (place, condition, conclusion), y in zip(rows, levels.tolist(), strict=True):
        sentence, width = sentences[place], 2.4 if place in taken else 0.9
        colour = COLOURS[(sentence.label or 0) % len(COLOURS)]
        fill = "#eeeeee" if sentence.label is None else tint(sentence.label)
        write(axes, MARGIN - 0.08, y, [f"{place + 1}" * bool(sentence.parts)], ha="right", color=GREY)
        box(axes, MARGIN + extent(condition)[0] / 2, y, condition, 0, linewidth=width)
        axes.plot([MARGIN, middle], [y, y], color="black" if place in taken else GREY, linewidth=width)
        write(axes, middle - ARROW / 2, y - 0.03, ["then"], va="bottom", color=GREY)
        box(axes, middle + extent(conclusion)[0] / 2, y, conclusion, 0, 0.09, facecolor=fill, linewidth=width)
        if most and sentence.counts:
            _bar(axes, sentence, (right, y), BAR / most, colour)
    return picture


def _lines(text: str) -> list[str]:
    """A line breaks only before `and`, `or` or a sign, unless there is none."""
    glued = text.replace(" <= ", " ≤ ").replace(" >= ", " ≥ ").replace(" ", "\xa0")
    for word in ("and", "or", "+", "-"):
        glued = glued.replace(f"\xa0{word}\xa0", f" {word}\xa0")
    return wrapped(glued, LETTERS, 8)


def _bar(axes: Axes, sentence: Sentence, start: Sequence[float], scale: float, colour: str) -> None:
    (x, y), rows = start, sentence.rows or 0.0
    axes.barh(y, rows * scale, 0.16, x, color="#aaaaaa")
    axes.barh(y, (rows if sentence.right is None else sentence.right) * scale, 0.16, x, color=colour)
    write(axes, x + rows * scale + 0.06, y, [sentence.support], ha="left")


def _plot_over(request: Request) -> Figure:
    return plot_surface(request) if request.rows is None else plot_regions(request)


RULES = Plot(_plot, 49, _plot_over, shows_call=True, holds_inputs=True)
