"""A picture of a plan must show the plan that was found."""

import numpy as np
import pytest

import rulelang
from rulelang.report.plots import figure

PLAN = """
const oven = ["big", "small", "big"]
const cross = [[0, 0, 3, 4], [0, 0, 3, 4], [3, 3, 0, 5], [4, 4, 5, 0]]
evolve rounds {
  gene order in permutations(4)
  van = mod(cumsum(order < 2), 2)
  far = order > 1
  minimize: tour_length(order, cross)
  require totals(far, by: van, count: 2) <= 1
  evaluations: 200
}
evolve bake {
  gene begin[3] in integers(0..9)
  gene shift[2, 2] in {off, on}
  end = begin + [2, 3, 4]
  minimize: sum(end) + sum(oven == "big") + sum((shift == "on") * [[1, -1], [1, 1]])
  require begin[2] >= end[0]
}
"""


@pytest.fixture(scope="module")
def model():
    return rulelang.loads(PLAN, engine="numpy")


def bars(picture):
    return [(bar.get_x(), bar.get_width(), round(bar.get_center()[1])) for bar in picture.axes[0].patches]


def test_machines_keep_their_whole_numbers():
    text = """const machine = [10001, 10002]
      evolve e { gene begin[2] in 0..1; end = begin + 1; minimize: sum(end * machine); generations: 1 }"""
    axes = figure(rulelang.loads(text, engine="numpy")).axes[0]
    assert [each.get_text() for each in axes.get_yticklabels()] == ["10001", "10002"]


def test_a_gantt_chart_has_a_bar_for_each_step(model):
    assert bars(figure(model, "bake")) == [(0, 2, 0), (0, 3, 1), (2, 4, 2)]
    assert bars(figure(model, "bake", over=["begin", "end", "oven"])) == [(0, 2, 0), (0, 3, 1), (2, 4, 0)]


def test_a_gantt_chart_finds_the_machines_that_only_a_def_reads():
    text = """const machine = ["saw", "drill", "saw"]
    def ends(begin) = begin + 1 + (machine == "saw")
    evolve e { gene begin[3] in integers(0..1); end = ends(begin); minimize: sum(end); evaluations: 8 }"""
    assert bars(figure(rulelang.loads(text, engine="numpy"), "e")) == [(0, 2, 1), (0, 1, 0), (0, 2, 1)]


def test_a_grid_marks_each_cell(model):
    cells = {each.get_position(): each.get_text() for each in figure(model, over="shift").axes[0].texts}
    assert cells == {(0, 0): "Of", (1, 0): "On", (0, 1): "Of", (1, 1): "Of"}


def test_each_van_has_its_own_round(model):
    *rounds, _ = figure(model, "rounds").axes[0].lines
    lengths = sorted(np.linalg.norm(np.diff(each.get_xydata(), axis=0), axis=1).sum() for each in rounds)
    assert lengths == pytest.approx([6, 8])


@pytest.mark.parametrize(
    ("block", "over", "message"),
    [
        ("bake", "begin,edn", "no vector or matrix `edn`.*`end`"),
        ("bake", "begin,shift", "differ in size"),
        ("bake", "end,begin", "no `begin` before its `end`"),
        ("rounds", "order,far", "change only at the depot"),
    ],
)
def test_what_makes_no_picture_is_refused(model, block, over, message):
    with pytest.raises(rulelang.Error, match=message):
        figure(model, block, over=over.split(","))
