"""Clusters: the rows with their centres, a dendrogram, and a U-matrix."""

from collections import Counter
from dataclasses import replace
from itertools import combinations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from rulelang.blocks.clusters.settings import SHAPE
from rulelang.blocks.learning.plot import feature_title
from rulelang.drawing.layout import GREY, caption, footnote, label, mark, panels, plain
from rulelang.drawing.request import Plot, Request
from rulelang.drawing.rows import groups_of, key, sample, scatter
from rulelang.stdlib.data.table import Column
from rulelang.stdlib.learning.clusters.centres import Array, Centres
from rulelang.stdlib.learning.clusters.som import Lattice
from rulelang.stdlib.limits import MOST_GROUPS, MOST_LEAVES
from rulelang.support.wording import counted

SIZE = (7.0, 5.0)


def plot_clusters(request: Request) -> Figure:
    picture, [axes] = panels(1, size=(7.6, 5.2))
    footnote(picture, _scatter(axes, request))
    return picture


def plot_hierarchy(request: Request) -> Figure:
    found = request.value.fitted.predictor
    if not len(found.findings.get("heights", ())):  # a written one keeps no merges
        return plot_clusters(request)
    picture, axes = panels(2, size=SIZE)
    _dendrogram(axes[0], found, len(request.rows or ()) == len(found.centres))
    footnote(picture, _scatter(axes[1], request))
    return picture


def plot_som(request: Request) -> Figure:
    block = request.value
    distances = block.member("u_matrix")
    grid = Lattice(len(distances), len(distances.T), block.family.settings[SHAPE])
    shown = request.chosen(request.over, block.fitted.features)
    picture, axes = panels(1 + len(shown), 3, (8.4 - len(shown), min(7.0, 1.2 + 5.6 * grid.rows / grid.columns) + 0.6))
    _cells(axes[0], grid, distances.ravel(), "mean distance to its neighbours", "Greys")
    caption(axes[0], "U-matrix: dark ridges lie between groups")
    if grouping := block.fitted.predictor.grouping:
        footnote(picture, _hits(axes[0], request, grid, grouping.groups))
    for panel, column in zip(axes[1:], shown, strict=True):
        place = block.fitted.features.index(column)
        _cells(panel, grid, block.fitted.predictor.centres[:, place], feature_title(block.fitted, column), "viridis")
    return picture


def _scatter(axes: Axes, request: Request) -> str:
    fitted = request.value.fitted
    found: Centres = fitted.predictor
    points = found.grouping.points if found.grouping else found.centres
    numbers, groups = np.unique(found.grouping.groups if found.grouping else found.numbers, return_inverse=True)
    centres = found.grouping.centres[numbers.astype(int)] if found.grouping else request.value.member("centres")
    width = points.shape[1]
    places = [fitted.features.index(each) for each in request.chosen(request.over, fitted.features)]
    if places or width <= 2:
        places = places or list(range(width))
        origin, directions = np.zeros(width), np.eye(width)[places]
        titles = [feature_title(fitted, fitted.features[each]) for each in places]
        dates = [fitted.features[each].is_date for each in places]
    else:
        origin, directions, titles = _components(points)
        dates = [False, False]
    names = tuple(
        f"{number:.0f}" + f" ({counted(int(size), 'row')})" * bool(found.grouping)
        for number, size in zip(numbers, np.bincount(groups), strict=True)
    )
    clusters = Column(fitted.target.name, groups.astype(float), "nominal", names)
    rows, note = sample(len(points))
    sides = zip(titles, directions @ (points[rows] - origin).T, dates, strict=True)
    columns = [Column(title, values, is_date=is_date) for title, values, is_date in sides]
    scatter(axes, columns[0], [*columns, clusters.take(rows)][1], clusters.take(rows))
    axes.set_ylabel(plain([*titles, clusters.name][1], 45))
    spots = np.vstack([directions @ (centres - origin).T, np.arange(len(centres))])[:2]
    shares = spots.T / [np.ptp(axes.get_xlim()), np.ptp(axes.get_ylim())]
    is_numbered = len(centres) <= 2 * MOST_GROUPS and all(abs(a - b).max() > 0.035 for a, b in combinations(shares, 2))
    axes.plot(*spots, "o", color="white", markeredgecolor="black", markersize=14 if is_numbered else 5, label="centre")
    for number, (x, y) in zip(numbers, spots.T if is_numbered else (), strict=False):
        axes.text(x, y, f"{number:.0f}", ha="center", va="center_baseline", fontsize=8, fontweight="bold")
    key(axes, axes.lines, clusters.name)
    return note


def _components(points: Array) -> tuple[Array, Array, list[str]]:
    mean = points.mean(axis=0)
    variances, directions = np.linalg.eigh((points - mean).T @ (points - mean))
    shares, directions = variances[::-1][:2].clip(0) / (variances.sum() or 1), directions.T[::-1][:2]
    directions *= np.sign(directions[[0, 1], abs(directions).argmax(axis=1)])[:, None]  # Signs would be arbitrary.
    return (
        mean,
        directions,
        [f"principal component {place} ({share:.0%} of variance)" for place, share in enumerate(shares, 1)],
    )


def _dendrogram(axes: Axes, found: Centres, has_all_rows: bool) -> None:
    """Once any row is left out, a leaf's place is no longer its row's number."""
    merges, heights, count = found.findings["merges"].astype(int), found.findings["heights"], len(found.centres)
    sizes, firsts = [1] * count, list(range(count))
    for left, right in merges:
        sizes.append(sizes[left] + sizes[right])
        firsts.append(firsts[left])
    hidden = count + max(0, count - MOST_LEAVES)  # any node before this is drawn as a leaf
    leaves: list[int] = []

    def draw(node: int) -> tuple[float, float]:
        if node < hidden:
            leaves.append(node)
            return len(leaves) - 1, 0.0
        (left, low), (right, high), top = *map(draw, merges[node - count]), heights[node - count]
        axes.plot([left, left, right, right], [low, top, top, high], color="#333333", linewidth=1)
        return (left + right) / 2, top

    draw(2 * count - 2)
    names = [f"row {each + 1:,}" if each < count and has_all_rows else counted(sizes[each], "row") for each in leaves]
    label(axes, "rows, in the order of the tree", "distance at which they merge")
    axes.set_xticks(range(len(leaves)), names, rotation=90, fontsize=8)
    clusters = len(np.unique(found.numbers))
    if clusters <= min(len(leaves), MOST_GROUPS):
        for place, leaf in enumerate(leaves):
            axes.plot(place, 0, **mark(int(found.numbers[firsts[leaf]])))
    if 1 < clusters <= min(count - 1, MOST_LEAVES):
        cut = axes.axhline(heights[count - clusters - 1 :][:2].mean(), color=GREY, linestyle="--")
        axes.legend([cut], [f"cut into {clusters} clusters"], fontsize=8)
    caption(axes, "Dendrogram" + f": the last {MOST_LEAVES - 1} of {count - 1:,} merges" * (count > MOST_LEAVES))


def _cells(axes: Axes, grid: Lattice, values: Array, title: str, colours: str) -> None:
    corners, radius = (6, 1 / np.sqrt(3)) if grid.is_hexagonal else (4, np.sqrt(0.5))
    angles = (np.arange(corners) + 0.5) * 2 * np.pi / corners
    outline = radius * np.column_stack([np.cos(angles), np.sin(angles)])
    cells = PolyCollection(
        list(grid.places[:, None, ::-1] + outline), array=values, cmap=colours, edgecolors="#CCCCCC", linewidths=0.3
    )
    axes.add_collection(cells)
    axes.set(aspect="equal", frame_on=False, xmargin=0.01, ymargin=0.01)
    axes.autoscale_view()
    axes.invert_yaxis()
    label(axes, "column", "row")
    axes.set_xticks(range(0, grid.columns, -(-grid.columns // 12)))
    rows = np.arange(0, grid.rows, -(-grid.rows // 12))
    axes.set_yticks(grid.places[rows * grid.columns, 0], map(str, rows))
    axes.figure.colorbar(cells, ax=axes, label=plain(title, 45), location="bottom", shrink=0.6, aspect=30)


def _hits(axes: Axes, request: Request, grid: Lattice, units: Array) -> str:
    """A mark in each unit that has rows."""
    rows, counts = request.rows, np.bincount(units.astype(int), minlength=len(grid.places))
    assert rows
    target = rows[rows.target] if rows.target and rows[rows.target].labels and len(rows) == len(units) else None
    if target:
        winners = np.full(len(counts), np.nan)
        for (unit, code), _ in reversed(
            Counter(
                zip(units[np.isfinite(target.values)], target.values[np.isfinite(target.values)], strict=True)
            ).most_common()
        ):
            winners[unit] = code
        target = replace(target, values=winners[counts > 0])
    places, counts = grid.places[counts > 0], counts[counts > 0]
    areas = min(170 / max(grid.rows, grid.columns), 22) ** 2 * counts / counts.max()
    handles = []
    for name, chosen, look in groups_of(target, len(counts)):
        y, x = places[chosen].T
        axes.scatter(
            x,
            y,
            areas[chosen],
            look["color"],
            marker=look["marker"],
            edgecolors="white",
            linewidths=0.7,
        )
        handles += axes.plot([], [], label=name, **look)
    key(axes, handles, target.name if target else "")
    return (
        f"A mark's area counts the unit's rows, up to {counts.max():,}."
        + " Its shape is their commonest class." * bool(target)
    )


SOM = Plot(plot_som, 90, plot_som)
HIERARCHY = Plot(plot_hierarchy, 85, plot_hierarchy)
KMEANS = CMEANS = COMPETITIVE = Plot(plot_clusters, 80, plot_clusters)
