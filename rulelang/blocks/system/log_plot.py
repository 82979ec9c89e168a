"""Free runs drawn over the log that they should follow."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from rulelang.blocks.system.logs import end_to_end
from rulelang.drawing.layout import GREY, caption, footnote, label, short, style
from rulelang.stdlib.control.identification.logs import Array, Log


def plot_over_log(
    log: Log, runs: Mapping[str, Array], inputs: Sequence[str], outputs: Sequence[str], note: str
) -> Figure:
    """A panel for each output, and a low one for each input. Experiments follow one another, with a line between."""
    times, starts = end_to_end(log)
    breaks = np.cumsum([len(each.times) for each in log.experiments])[:-1]

    def broken(values: Array) -> tuple[Array, Array]:
        return np.insert(times, breaks, np.nan), np.insert(values, breaks, np.nan)

    heights = [3.0] * len(outputs) + [1.3] * len(inputs)
    picture = Figure(figsize=(10, sum(heights) + 0.9), dpi=120, layout="constrained")
    panels = picture.subplots(len(heights), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    for place, (axes, name) in enumerate(zip(panels, [*outputs, *inputs], strict=True)):
        if place < len(outputs):
            read, scores = log.outputs[:, place], []
            axes.plot(times, read, ".", color="#AAAAAA", markersize=3, label="log", rasterized=len(times) > 5000)
            for index, (model, run) in enumerate(runs.items()):
                axes.plot(*broken(run[:, place]), label=short(model), linewidth=1.3, **style(index))
                scores.append(
                    f"{np.sqrt(np.nanmean((run[:, place] - read) ** 2)):.4g}" + f" for {model}" * (len(runs) > 1)
                )
            caption(axes, f"RMSE {', '.join(scores)}", width=110)
        else:
            axes.plot(*broken(log.inputs[:, place - len(outputs)]), color=GREY, drawstyle="steps-post", linewidth=1)
        for start in starts:
            axes.axvline(start, color="#DDDDDD", linewidth=0.8)
        label(axes, "time from the start" * (axes is panels[-1]), name)
    footnote(picture, note)
    return picture
