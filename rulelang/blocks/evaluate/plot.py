"""An evaluation: the models side by side, and how each answered the rows that it was tested on."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rulelang.blocks.evaluate.free_runs import FreeRuns
from rulelang.blocks.evaluate.results import BASELINE, Evaluation
from rulelang.blocks.system.log_plot import plot_over_log
from rulelang.drawing.layout import apart, caption, footnote, label, shortened, style
from rulelang.drawing.request import Plot, Request
from rulelang.drawing.trials import confusion, predicted_against_actual
from rulelang.ir.declarations import Symbol
from rulelang.stdlib.learning.evaluation import TestScores
from rulelang.stdlib.learning.metrics import Trial
from rulelang.stdlib.limits import MOST_CURVES

MOST_MODELS = 12


def plot_evaluate(request: Request) -> Figure:
    result: Evaluation = request.value
    if isinstance(result, FreeRuns):
        note = f"Tested {result.description.replace('`', '')}."
        return plot_over_log(result.log, result.runs, result.inputs, list(result.parts), note)
    names, target = [each for each in result.scores if each != BASELINE], result.target
    shown = names[:MOST_MODELS]
    each = 2 if target.labels else 1
    across = 2 if target.labels and len(shown) == 1 else 4 if target.labels and len(shown) != 3 else 3
    across = min(across, each * len(shown))
    side = 5.2 if len(target.labels or ()) > 6 else 3.9
    down, top = -(-each * len(shown) // across), 1.0 + 0.3 * len(result.scores)
    picture = Figure(figsize=(max(6, (side + 0.3) * across), top + side * down + 0.8), dpi=120, layout="constrained")
    above, below = picture.subfigures(2, 1, squeeze=False, height_ratios=[top, side * down]).flat
    _comparison(above.add_subplot(), result)
    notes = [f"Tested {result.description.replace('`', '')}."]
    for place, name in enumerate(shown):
        scores = result.scores[name]
        if not target.labels:
            panel = below.add_subplot(down, across, place + 1)
            notes[1:] = [predicted_against_actual(panel, Trial.pooled(list(scores.repeats)), target)]
            caption(panel, shortened(name, 40), f"RMSE {scores.measures['rmse']:.4g}, R² {scores.measures['r2']:.3f}")
            continue
        assert scores.confusion is not None
        places = (place + 1, place + 4) if across == 3 else (2 * place + 1, 2 * place + 2)
        confusion(below.add_subplot(down, across, places[0]), scores.confusion, target, name)
        _roc(below.add_subplot(down, across, places[1]), scores, result, name)
    if len(shown) < len(names):
        notes.append(f"Only the first {len(shown)} models are drawn in detail.")
    if target.labels and len(result.scores[BASELINE].repeats) > 1:
        notes.append("Counts and AUC are means over the repeats, and each repeat has its own curves.")
    footnote(picture, *notes)
    return picture


def _comparison(axes: Axes, result: Evaluation) -> None:
    measure = "accuracy" if result.target.labels else "rmse"
    values = [scores.measures[measure] for scores in result.scores.values()]
    axes.barh(
        range(len(values)), values, 0.6, color=["#DDDDDD" if name == BASELINE else "#A9D3EC" for name in result.scores]
    )
    has_folds = len(result.scores[BASELINE].trials) > 1
    for place, scores in enumerate(result.scores.values()):
        if has_folds:
            axes.plot(scores.trials, np.full(len(scores.trials), place), "|", color="black", markersize=7)
        number = f"{values[place]:.3f}" if result.target.labels else f"{values[place]:.4g}"
        axes.annotate(
            number,
            (1, place),
            (5, 0),
            xycoords=axes.get_yaxis_transform(),
            textcoords="offset points",
            va="center",
            fontsize=9,
        )
    axes.set_yticks(range(len(values)), apart(list(result.scores), 30))
    axes.invert_yaxis()
    axes.set_xlim(0, 1.01 if result.target.labels else None)
    title = "accuracy, higher is better" if result.target.labels else "RMSE, lower is better"
    label(axes, title + "; each tick is one set of test rows" * has_folds, "model")


def _roc(axes: Axes, scores: TestScores, result: Evaluation, name: str) -> None:
    labels = result.target.labels or ()
    codes = range(len(labels)) if result.positive is None else [labels.index(result.positive)]
    areas = {code: float(np.mean([each.auc(code) for each in scores.repeats])) for code in codes}
    areas = {code: area for code, area in areas.items() if np.isfinite(area)}  # a class may be in no test row
    shown = sorted(sorted(areas, key=areas.__getitem__)[:MOST_CURVES])
    axes.plot([0, 1], [0, 1], color="#BBBBBB", linewidth=0.8)
    label(axes, "false positive rate", "true positive rate")
    lines, titles = [], apart([labels[code] for code in shown], 18)
    for place, code in enumerate(shown):
        points = np.vstack([part for each in scores.repeats for part in (each.roc(code), [np.nan] * 2)])[:-1]
        lines += axes.plot(*points.T, label=f"{titles[place]}: AUC {areas[code]:.3f}", **style(place))
    if lines:
        axes.legend(lines, [str(each.get_label()) for each in lines], loc="lower right", fontsize=8)
    cut = f"the {len(shown)} worst of {len(areas):,} classes" * (len(shown) < len(areas))
    caption(axes, f"{name}: ROC" + ", each class against the rest" * (len(areas) > 1), cut, width=48)


class _EvaluationPlot(Plot):
    def priority_of(self, symbol: Symbol) -> int:
        """A comparison of several models comes before any of them. One of the members is the baseline."""
        return 75 if len(symbol.type.members) > 2 else self.priority


EVALUATE = _EvaluationPlot(plot_evaluate, 30)
