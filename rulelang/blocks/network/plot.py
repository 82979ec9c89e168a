"""A network: its neurons and weights, and how its loss fell."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator

from rulelang.blocks.learning.plot import learner_plot
from rulelang.drawing.layout import COLOURS, GREY, apart, label, short, style
from rulelang.drawing.request import Request
from rulelang.errors import Error
from rulelang.stdlib.learning import Fitted
from rulelang.stdlib.learning.networks.layers import INPUTS, Layer, Radial, Recurrent
from rulelang.stdlib.learning.networks.network import Network
from rulelang.stdlib.learning.networks.training import History
from rulelang.stdlib.limits import MOST_NEURONS_DRAWN

WIDEST = 3.5  # points, for the largest weight
_POSITIVE: dict[str, Any] = {"color": COLOURS[0], "linestyle": "-"}
_NEGATIVE: dict[str, Any] = {"color": COLOURS[1], "linestyle": "--"}
_CENTRE: dict[str, Any] = {"color": "#AAAAAA", "linestyle": "-"}


def plot_network(request: Request) -> Figure:
    if request.inputs:
        raise Error("A network's picture holds inputs only while it is over others. Choose those with `--over`.")
    fitted = request.value.fitted
    network, history = fitted.predictor.network, fitted.predictor.history
    widths = [3.2 + 1.9 * len(network.layers), *[5.4] * bool(history)]
    height = max(4.4, 2.4 + 0.28 * min(max(network.sizes.values()), MOST_NEURONS_DRAWN))
    picture = Figure(figsize=(sum(widths), height), dpi=120, layout="constrained")
    axes = picture.subplots(1, len(widths), width_ratios=widths, squeeze=False)[0]
    _topology(axes[0], fitted, network)
    if history:
        _learning_curve(axes[1], history)
    return picture


def _heights(size: int, tallest: int) -> dict[int, float]:
    """The height of each neuron that is drawn. A wide layer keeps its first and last, with a gap between."""
    half = MOST_NEURONS_DRAWN // 2
    slots = list(range(size)) if size <= MOST_NEURONS_DRAWN else [*range(half), -1, *range(size - half + 1, size)]
    step = min(2.0, (tallest - 1) / max(len(slots) - 1, 1))
    return {neuron: (place - (len(slots) - 1) / 2) * step for place, neuron in enumerate(slots) if neuron >= 0}


def _topology(axes: Axes, fitted: Fitted, network: Network) -> None:
    sizes = network.sizes
    tallest = max(2, min(max(sizes.values()), MOST_NEURONS_DRAWN))
    heights = {name: _heights(size, tallest) for name, size in sizes.items()}
    x = {name: place for place, name in enumerate(sizes)}
    largest = max(
        (abs(each.arrays["weights"]).max() for each in network.layers if not isinstance(each, Radial)), default=0
    )
    for layer in network.layers:
        start = 0
        for source in layer.sources:
            for neuron, end in heights[layer.name].items():
                for other, begin in heights[source].items():
                    if isinstance(layer, Radial):
                        look = _CENTRE | {"linewidth": 0.6}
                    elif weight := layer.arrays["weights"][neuron, start + other]:
                        look = (_POSITIVE if weight > 0 else _NEGATIVE) | {
                            "linewidth": 0.15 + WIDEST * abs(weight) / largest
                        }
                    else:
                        continue
                    _link(axes, (x[source], begin), (x[layer.name], end), tallest, look)
            start += sizes[source]
    for name, places in heights.items():
        shape = "ks" if name == INPUTS else "ko"
        axes.plot(
            [x[name]] * len(places), list(places.values()), shape, markersize=11, markerfacecolor="white", zorder=3
        )
        if len(places) < sizes[name]:
            axes.text(
                x[name], places[MOST_NEURONS_DRAWN // 2 - 1] + 1, "⋮", ha="center", va="center", fontsize=13, zorder=3
            )

    answers = fitted.target.labels or [each.name for each in fitted.outputs]
    if len(answers) != network.last.size:  # one neuron decides between two labels
        answers = [fitted.target.name] * network.last.size
    for name, names, side in ((INPUTS, [each.name for each in fitted.features], -1), (network.last.name, answers, 1)):
        texts = apart([names[neuron] for neuron in heights[name]], 22)
        for text, y in zip(texts, heights[name].values(), strict=True):
            align = "right" if side < 0 else "left"
            axes.annotate(
                text,
                (x[name], y),
                (10 * side, 0),
                textcoords="offset points",
                ha=align,
                va="center",
                fontsize=8,
            )
    titles = [f"inputs\n{network.width:,}", *map(_title, network.layers)]
    axes.set_xticks(list(x.values()), titles, fontsize=9)
    axes.set(yticks=[], xlim=(-0.12, len(x) - 0.88), frame_on=False)
    axes.invert_yaxis()
    axes.tick_params(length=0)
    kinds = {"positive": _POSITIVE, "negative": _NEGATIVE} if largest else {}
    kinds |= {"distance to a centre": _CENTRE} if any(isinstance(each, Radial) for each in network.layers) else {}
    title = f"Weights by width, up to {largest:.3g}; biases are not drawn" if largest else ""
    handles = [Line2D([], [], **each) for each in kinds.values()]
    axes.legend(
        handles,
        kinds,
        title=title,
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
        ncols=3,
        fontsize=8,
        title_fontsize=9,
        frameon=False,
    )


def _link(axes: Axes, start: tuple[int, float], end: tuple[int, float], tallest: int, look: dict[str, Any]) -> None:
    """One that skips a layer arches over it."""
    if end[0] - start[0] == 1:
        path = Path([start, end])
    else:
        top = -0.85 * tallest + (start[1] + end[1]) / 12
        path = Path([start, (start[0] + 0.5, top), (end[0] - 0.5, top), end], [Path.MOVETO, *[Path.CURVE4] * 3])
    axes.add_patch(PathPatch(path, fill=False, alpha=0.75, **look))


def _title(layer: Layer) -> str:
    kind = "rbf" if isinstance(layer, Radial) else layer.activation.name
    return f"{short(layer.name, 16)}\n{layer.size:,} {kind}" + "\nrecurrent" * isinstance(layer, Recurrent)


def _learning_curve(axes: Axes, history: History) -> None:
    for place, (name, losses) in enumerate({"training": history.training, "validation": history.validation}.items()):
        if losses:
            axes.plot(range(1, len(losses) + 1), losses, label=name, marker="o" * (len(losses) == 1), **style(place))
    if history.kept < len(history.training):
        axes.axvline(history.kept, color=GREY, linestyle=":", label=f"kept: epoch {history.kept:,}")
    both = history.training + history.validation
    if both and 0 < 30 * min(both) < max(both):
        axes.set_yscale("log")
    label(axes, "epoch", "mean loss of a row")
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    axes.set_title("Learning curve", fontsize=10)
    axes.legend(fontsize=8)


NETWORK = learner_plot(plot_network, 46)
