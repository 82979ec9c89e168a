"""What the plots of all learners share: a panel of the answers, and the regions over chosen inputs."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rulelang.blocks.learning.regions_plot import has_regions, regions
from rulelang.drawing.layout import footnote, panels
from rulelang.drawing.request import Plot, Request
from rulelang.drawing.subject import Subject
from rulelang.drawing.trials import confusion, predicted_against_actual
from rulelang.errors import Error
from rulelang.stdlib.data.table import Column, Table
from rulelang.stdlib.learning import Fitted
from rulelang.stdlib.learning.evaluation import try_out
from rulelang.stdlib.learning.transforms import Encoded, Imputed
from rulelang.support.wording import listing

SIZE = (6.6, 4.6)


def plot_regions(request: Request) -> Figure:
    picture, [axes] = panels(1, size=(8, 5.6))
    footnote(picture, _answers(axes, request))
    return picture


def learner_plot(draw: Callable[[Request], Figure] = plot_regions, priority: int = 35) -> Plot:
    return Plot(draw, priority, plot_regions, shows_call=True, holds_inputs=True)


def beside_answers(request: Request, count: int, size: tuple[float, float] = SIZE) -> tuple[Figure, list[Axes]]:
    """Empty panels, followed by one of its answers if it has rows to show them on."""
    has_answers = bool(request.rows or request.inputs)
    picture, axes = panels(count + has_answers, 3 if count > 1 else 2, size)
    if has_answers:
        footnote(picture, _answers(axes[-1], request))
    return picture, axes[:count]


def feature_title(fitted: Fitted, feature: Column) -> str:
    """Its name, which says so if its numbers are not the data's."""
    changes = (each for each in fitted.transforms if not isinstance(each, Imputed | Encoded))
    return feature.name + ", as prepared" * any(feature.name in each.columns for each in changes)


def _answers(axes: Axes, request: Request) -> str:
    fitted, rows, noun, remark = request.value.fitted, request.rows, "training rows", ""
    if rows is None:
        remark = "The inputs are as prepared." * bool(fitted.transforms)
        fitted, rows, noun = _kept_rows(request)
        request = replace(request, inputs=_as_kept(request))
    if has_regions(fitted, rows):
        is_raw = request.rows is not None and request.is_raw
        return f"{remark} {regions(axes, request, fitted, rows, noun, is_raw)}".strip()
    if request.over or request.inputs or not rows.target:
        raise Error(f"`{request.name}` can't be drawn over its inputs: it has state, reads text, or no input varies.")
    trial = try_out(fitted, rows, fitted.target)
    note = "These are training rows, which flatter a model. An evaluate block tests it on others."
    if not fitted.target.labels:
        return f"{note} {predicted_against_actual(axes, trial, fitted.target)}"
    confusion(axes, trial.confusion(), fitted.target, request.name)
    return note


def _kept_rows(request: Request) -> tuple[Fitted, Table, str]:
    """A written block has no data, but may keep cases. They are prepared, so its bare predictor goes with them."""
    fitted: Fitted = request.value.fitted
    if (kept := request.value.family.cases(fitted)) is None:
        raise Error(f"`{request.name}` is written, so it has no rows to plot its answers over.")
    noun, cases, answers = kept
    targets = [] if answers is None else [replace(fitted.target, values=answers)]
    columns = [replace(each, values=values) for each, values in zip(fitted.features, cases.T, strict=True)]
    table = Table((*columns, *targets), fitted.target.name if targets else None)
    return Fitted(fitted.features, (), fitted.predictor, fitted.outputs), table, noun


def _as_kept(request: Request) -> Mapping[str, Any]:
    """The given inputs, computed and prepared as the rows are that a written block keeps."""
    fitted: Fitted = request.value.fitted
    if not (request.inputs and (fitted.transforms or request.is_raw)):
        return request.inputs
    subject = Subject(request.model, request.name, is_raw=request.is_raw)
    point = subject.point(request.inputs)
    if lacking := [each for each in subject.block.inputs if each not in request.inputs]:
        raise Error(
            f"`{request.name}` keeps only rows that are computed or prepared. "
            f"To place a call among them, give {listing(lacking)} too."
        )
    pairs = zip(fitted.features, np.array(fitted.prepared(subject.core_point(point)), float), strict=True)
    return {each.name: each.labels[int(x)] if each.labels and np.isfinite(x) else float(x) for each, x in pairs}
