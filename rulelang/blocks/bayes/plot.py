"""Each class's distribution of the most telling inputs."""

from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rulelang.blocks.learning.plot import beside_answers, feature_title, learner_plot
from rulelang.drawing.layout import apart, bars, caption, label, style
from rulelang.drawing.request import Request
from rulelang.drawing.rows import key, most_telling, name_values
from rulelang.stdlib.data.table import Column
from rulelang.stdlib.learning.classifiers.bayes import Categorical, Normal, Word
from rulelang.stdlib.limits import MOST_GROUPS

MOST_LIKELIHOODS = 5


def plot_bayes(request: Request) -> Figure:
    fitted, rows = request.value.fitted, request.rows
    likelihoods = dict(zip(fitted.features, fitted.predictor.likelihoods, strict=True))
    words = {column.name: each.shares for column, each in likelihoods.items() if isinstance(each, Word)}
    others = [column for column in likelihoods if column.name not in words]
    telling = (
        [each.name for each in most_telling(rows.features, rows[str(rows.target)], MOST_LIKELIHOODS)] if rows else []
    )
    varied = [column for column in others if not _is_silent(likelihoods[column])]
    shown = sorted(varied, key=lambda each: [*telling, each.name].index(each.name))[:MOST_LIKELIHOODS]
    picture, axes = beside_answers(request, len(shown) + bool(words), (5.8, 3.8))
    labels = fitted.target.labels
    classes = np.sort(np.argsort(-fitted.predictor.priors, kind="stable")[:MOST_GROUPS])
    for panel, column in zip(axes, shown, strict=False):
        _likelihood(
            panel,
            replace(column, name=feature_title(fitted, column)),
            likelihoods[column],
            {int(code): labels[code] for code in classes},
        )
        key(panel, panel.lines, fitted.target.name)
    if shown:
        inputs = f"{len(shown)} of {len(others):,} inputs" * (len(shown) < len(others))
        caption(
            axes[0], inputs, f"the {len(classes)} commonest of {len(labels):,} classes" * (len(classes) < len(labels))
        )
    if words:
        logs = np.log(np.maximum(list(words.values()), 1e-300))
        names = [f"{word}: {labels[code]}" for word, code in zip(words, logs.argmax(axis=1), strict=True)]
        lead = np.diff(np.sort(logs, axis=1)[:, -2:], axis=1).sum(axis=1)
        bars(axes[-1], names, lead, "log of the odds over the next class", "word: class")
    return picture


def _is_silent(likelihood: Normal | Categorical) -> bool:
    """A column that was constant has one stand-in curve for all classes, which is not its distribution."""
    return isinstance(likelihood, Normal) and not (np.ptp(likelihood.means) or np.ptp(likelihood.deviations))


def _likelihood(axes: Axes, column: Column, likelihood: Normal | Categorical, classes: dict[int, str]) -> None:
    label(axes, column.name, "density" if isinstance(likelihood, Normal) else "share of the class")
    for place, (code, name) in enumerate(zip(classes, apart(list(classes.values())), strict=True)):
        if isinstance(likelihood, Normal):
            z, deviation = np.linspace(-3.5, 3.5, 141), likelihood.deviations[code]
            density = np.exp(-(z**2) / 2) / (deviation * np.sqrt(2 * np.pi))
            axes.plot(likelihood.means[code] + z * deviation, density, label=name, **style(place))
        else:
            axes.plot(likelihood.shares[code], marker="o", label=name, **style(place))
    axes.set_ylim(bottom=0)
    name_values(axes.xaxis, column)


BAYES = learner_plot(plot_bayes, 40)
