"""Plots show the model's own numbers."""

import io
import warnings
from pathlib import Path

import numpy as np
import pytest
from matplotlib.patches import FancyArrowPatch
from typer.testing import CliRunner

import rulelang
from rulelang.blocks import KINDS, part_of
from rulelang.cli import app
from rulelang.drawing.layout import apart, wrapped
from rulelang.drawing.request import Plot
from rulelang.report.plots import figure, write_picture

MODELS = Path(__file__).parents[2] / "models"
IRIS = "data iris { from: sample(iris) }\n"
PRICES = 'data shop {\n rows {\n | price |\n | "$x^$" |\n | "$x^$" |\n | "free" |\n }\n}\n'


def test_a_surface_has_the_first_input_across_and_a_hole_where_no_rule_fires():
    model = rulelang.loads("""fuzzy f {
      input a in 0..1 { low = triangle(-1, 0, 0.5) }
      input b in 0..2 { some = triangle(-1, 1, 3) }
      output y { sum = a + 10 * b }
      if a is low and b is some then y is sum
    }""")
    surface = figure(model).axes[2]
    values = surface.collections[0].get_array()
    assert (surface.get_xlabel(), surface.get_ylabel()) == ("a", "b")
    assert values[-1, 30] == pytest.approx(20.2)
    assert values.mask[:, 76:].all()


def test_a_response_is_the_simulated_one():
    model = rulelang.loads("simulate s { time: 0..1; step: 0.5; y = 2 * t; measure: y; reference: 1.5 }")
    assert [list(line.get_ydata()) for line in figure(model).axes[0].lines] == [[0, 1, 2], [1.5] * 3]


def test_a_front_has_its_objectives_in_order():
    model = rulelang.loads("evolve e { gene x in 1..2; maximize: x; minimize: x^2; generations: 2 }", engine="numpy")
    across, up = figure(model).axes[0].collections[0].get_offsets().T
    assert np.allclose(up, across**2)


@pytest.mark.parametrize(("suffix", "start"), [("PNG", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_each_format_takes_dollars_as_text(tmp_path, suffix, start):
    (model := tmp_path / "shop.model").write_text(PRICES)
    out = tmp_path / f"shop.{suffix}"
    assert CliRunner().invoke(app, ["plot", str(model), "--out", str(out)]).exit_code == 0
    assert out.read_bytes().startswith(start)


def test_labels_are_counted():
    assert [bar.get_width() for bar in figure(rulelang.loads(PRICES)).axes[0].patches] == [2, 1]


def test_a_kind_without_a_plot_is_refused():
    with pytest.raises(rulelang.Error, match="no plot of the const `a`"):
        figure(rulelang.loads("const a = 1"), "a")


def test_a_learned_fuzzy_block_draws_its_own_answers():
    table = "data d {\n target: y\n rows {\n | x | y |\n | 0 | 0 |\n | 1 | 2 |\n | 2 | 5 |\n | 3 | 6 |\n }\n}\n"
    model = rulelang.loads(table + "fuzzy f { learn: d }", engine="numpy")
    x, y = figure(model).axes[-1].lines[0].get_data()
    assert np.allclose(y, model["f"](x))


def test_tuning_shows_a_simulation_once_before_and_after():
    model = rulelang.loads("""system amp { input x in 0..1; param gain = 1 in 0..4; output y = gain * x }
      simulate s { time: 0..1; step: 0.5; amp.x = 1; measure: amp.y; reference: 3 }
      tune tuned { adjust: amp.gain; minimize: s.iae + s.ise; evaluations: 300 }""")
    response, _ = figure(model).axes
    assert figure(model, "tuned.s").axes[0].lines[0].get_ydata()[-1] == pytest.approx(3, abs=0.1)
    x, y = figure(model, "tuned.amp", over="x").axes[0].lines[0].get_data()
    assert y == pytest.approx(3 * x, abs=0.1)
    ends = {line.get_label(): line.get_ydata()[-1] for line in response.lines}
    assert ends == pytest.approx({"before": 1, "after": 3, "reference": 3}, abs=0.1)


def texts(axes):
    return [each.get_text() for each in axes.texts]


def with_table(text, **columns):
    return rulelang.loads(text, data={"d": columns}, engine="numpy")


def plotted(*arguments):
    return CliRunner().invoke(app, ["plot", *map(str, arguments)])


def test_every_kind_has_a_plot():
    assert all(isinstance(part_of(kind, "plot"), Plot) for kind in KINDS)


def test_held_out_curves_and_counts_agree_with_scikit_learn():
    from sklearn.metrics import auc, confusion_matrix, roc_auc_score
    from sklearn.neighbors import KNeighborsClassifier

    generator = np.random.default_rng(1)
    y = np.arange(120) % 3
    x, names = y + generator.normal(size=120), np.array(["a", "b", "c"])[y]
    model = rulelang.loads(
        "data d { target: y }\ndata t { target: y }\nknn k { learn: d; k: 7; weights: inverse_distance }\n"
        "evaluate e { models: k; by: test(t) }",
        data={"d": {"x": x[:60], "y": names[:60]}, "t": {"x": x[60:], "y": names[60:]}},
    )
    peer = KNeighborsClassifier(7, weights="distance").fit(x[:60, None], y[:60])
    _, matrix, roc = figure(model, "e").axes
    assert list(map(int, texts(matrix))) == list(confusion_matrix(y[60:], peer.predict(x[60:, None])).flat)
    for code, (line, text) in enumerate(zip(roc.lines[1:], roc.get_legend().texts, strict=True)):
        area = roc_auc_score(y[60:] == code, peer.predict_proba(x[60:, None])[:, code])
        assert auc(*line.get_data()) == pytest.approx(area)
        assert text.get_text() == f"{'abc'[code]}: AUC {area:.3f}"


def test_a_regression_is_drawn_on_rows_that_it_did_not_learn_from():
    text = "data d { target: y }\nknn k { learn: d; k: 1 }\nevaluate e { models: k; by: folds(4) }"
    model = with_table(text, x=[0.0, 1.5, 4.5, 10.5], y=[0.5, 1.5, 2.5, 3.5])
    points = figure(model, "e").axes[1].lines[0].get_xydata()
    assert sorted(points.tolist()) == [[0.5, 1.5], [1.5, 0.5], [2.5, 1.5], [3.5, 2.5]]


@pytest.mark.parametrize("source", ["matrix", "file"])
def test_a_drawn_tour_is_as_long_as_the_shortest(tmp_path, source):
    places = np.array([[0, 0], [30, 40], [30, 0], [0, 40], [15, 60]])
    header = "DIMENSION: 5\nEDGE_WEIGHT_TYPE: EUC_2D\nNODE_COORD_SECTION\n"
    (tmp_path / "house.tsp").write_text(header + "".join(f"{at} {x} {y}\n" for at, (x, y) in enumerate(places, 1)))
    matrix = np.linalg.norm(places[:, None] - places, axis=2).tolist() if source == "matrix" else 'tsplib("house.tsp")'
    (path := tmp_path / "tour.model").write_text(
        f"const km = {matrix}\nevolve e {{ gene p in permutations(5); minimize: tour_length(p, km) }}"
    )
    axes = figure(rulelang.load(path)).axes[0]
    route = axes.lines[0].get_xydata()
    assert np.linalg.norm(np.diff(route, axis=0), axis=1).sum() == pytest.approx(30 + 2 * 40 + 2 * 25)
    assert ("Not a map" in axes.get_title()) == (source == "matrix")


def test_a_formula_is_drawn_through_its_data():
    model = rulelang.loads("""const xs = [1, 2, 3]
      evolve e { gene f in formulas(inputs: {x}, using: {multiply}, size: 3); generations: 1
        minimize: sum((f(xs) / [1, 4, 9] - 1)^2) }""")
    curve, data = figure(model).axes[0].lines
    assert np.allclose(curve.get_ydata(), curve.get_xdata() ** 2)
    assert data.get_xydata().tolist() == [[1, 1], [2, 4], [3, 9]]


def test_a_call_thickens_its_path_through_a_tree():
    inputs = {"vibration": 6, "bearing": "hot", "duty": "main"}
    [axes] = figure(rulelang.load(MODELS / "trees/triage.model"), inputs=inputs).axes
    thick = [box.get_bbox() for box in axes.patches if box.get_linewidth() > 2]
    on_path = [text.get_text() for box in thick for text in axes.texts if box.contains(*text.get_position())]
    assert on_path == ["vibration?", "bearing?", "stop"]


def test_a_big_tree_is_cut_says_so_and_has_no_text_on_other_text():
    x = np.arange(128) + 0.5
    model = with_table("data d { target: y }\ntree t { learn: d; prune: false; min_rows: 1 }", x=x, y=x / 3)
    picture = figure(model, "t")
    assert picture.get_supxlabel() == "Cut at depth 4 of 7; the whole tree has 128 leaves."
    assert texts(picture.axes[0]).count("… 8 leaves") == 16
    rooms = [each.get_window_extent() for each in picture.axes[0].texts]
    assert all(room.count_overlaps(rooms) == 1 for room in rooms)


def test_weights_are_drawn_by_sign_and_size():
    model = rulelang.loads(
        "network n { input a; input b; input c\n layer y = dense(1, linear, weights: [[4, 0, -2]], bias: [1]) }"
    )
    strong, weak = figure(model).axes[0].patches
    assert (strong.get_linestyle(), weak.get_linestyle()) == ("-", "--")
    assert strong.get_linewidth() / weak.get_linewidth() == pytest.approx(2, rel=0.1)


def test_a_wide_layer_is_abridged_beside_its_learning_curve():
    text = (
        "network n { learn: iris; epochs: 4; validation: 0.2; layer h = dense(50, tanh); layer o = dense(3, softmax) }"
    )
    model = rulelang.loads(IRIS + text)
    topology, curve = figure(model).axes
    assert [len(layer.get_xdata()) for layer in topology.lines] == [4, 13, 3]
    assert np.array_equal(curve.lines[1].get_ydata(), model.evaluate("n.validation_loss"))


def test_a_dendrogram_and_its_components_agree_with_peers():
    from scipy.cluster.hierarchy import linkage
    from sklearn.decomposition import PCA

    points = np.random.default_rng(2).normal(size=(40, 3)) * [3, 2, 1]
    model = with_table(
        "data d { }\nhierarchy h { learn: d; linkage: complete; k: 2 }", **dict(zip("abc", points.T, strict=True))
    )
    tree, cloud = figure(model).axes
    tops = sorted(line.get_ydata()[1] for line in tree.lines if len(line.get_ydata()) == 4)
    assert tops == pytest.approx(linkage(points, "complete")[-29:, 2])
    drawn = np.vstack([line.get_xydata() for line in cloud.lines[:2]])
    assert np.allclose(np.sort(abs(drawn), axis=0), np.sort(abs(PCA(2).fit_transform(points)), axis=0))
    assert cloud.get_xlabel().startswith("principal component 1")


def test_a_u_matrix_has_the_distances_between_neighbours():
    model = rulelang.loads("som s { input x; grid: 1, 3; centres: [[0], [1], [5]] }")
    assert list(figure(model).axes[0].collections[0].get_array()) == [1, 2.5, 4]


def test_a_slice_holds_the_other_inputs():
    corners = np.array([[a, b, c] for a in (0.5, 1.5) for b in (0.5, 1.5) for c in (0.5, 1.5)])
    names = np.where(corners[:, 0] == corners[:, 2], "same", "other")
    model = with_table(
        "data d { target: y }\nknn k { learn: d; k: 1 }", **dict(zip("abc", corners.T, strict=True)), y=names
    )
    for held, left in ((0.5, 0), (1.5, 1)):
        answers = figure(model, inputs={"c": held}, over=["a", "b"]).axes[0].collections[0].get_array()
        assert (answers[:, :60] == left).all()
        assert (answers[:, 60:] == 1 - left).all()


def test_learners_plot_before_and_after_they_are_saved(tmp_path):
    blocks = ["knn a { learn: iris }", "svm b { learn: iris; kernel: rbf }", "bayes c { learn: iris }"]
    blocks += ["forest f { learn: iris; trees: 3 }", "boost g { learn: iris; count: 3 }", "vote v { of: a, c }"]
    blocks += ["kmeans k { learn: iris; k: 3 }", "hierarchy h { learn: iris; k: 3 }"]
    learned = rulelang.loads(IRIS + "\n".join(blocks), engine="numpy")
    learned.save(tmp_path / "saved.model")
    for model, names in ((learned, "cfv"), (rulelang.load(tmp_path / "saved.model", engine="numpy"), "abcfgkh")):
        assert all(figure(model, name).axes[0].has_data() for name in names)


def test_a_huge_table_is_sampled_and_says_so():
    x = np.arange(5000) / 7
    picture = figure(with_table("data d { }", x=x, y=2 * x), over=["y", "x"])
    across, up = picture.axes[0].lines[0].get_data()
    assert np.array_equal(across, 2 * up)
    assert f"{len(up):,} of 5,000 rows" in picture.get_supxlabel()


def test_relations_lie_to_the_right_of_those_that_they_read():
    [axes] = figure(rulelang.load(MODELS / "rules/plant.model"), "plant").axes
    x = {each.get_text(): each.get_position()[0] for each in axes.texts}
    assert x["pipe"] == x["shut"] < x["supplied"] < x["dry"]
    arrows = axes.findobj(FancyArrowPatch)
    assert (len(arrows), sum(each.get_linestyle() != "solid" for each in arrows)) == (7, 2)


def test_a_system_has_an_arrow_for_each_signal_that_is_read():
    model = rulelang.loads("system s { period: 1; input u; state x = 0; output y = 2 * x; next x = u - y }")
    assert len(figure(model).axes[0].findobj(FancyArrowPatch)) == 3


def test_association_rules_lie_at_their_support_and_confidence():
    model = with_table(
        "data d { }\nassociate r { learn: d; support: 0.5; confidence: 0.6 }", a=[1, 1, 1, 0], b=[1, 1, 0, 0]
    )
    points = figure(model).axes[0].collections[0].get_offsets()
    assert np.allclose(sorted(points.tolist()), [[0.5, 2 / 3], [0.5, 1]])


@pytest.mark.parametrize("format", ["svg", "pdf"])
def test_the_same_model_gives_the_same_bytes(format, monkeypatch):
    streams = [io.BytesIO(), io.BytesIO()]
    for moment, stream in enumerate(streams):
        monkeypatch.setenv("SOURCE_DATE_EPOCH", str(moment * 10**6))
        write_picture(figure(rulelang.loads(PRICES)), stream, format)
    assert streams[0].getvalue() == streams[1].getvalue()


def test_letters_that_no_font_has_get_one_warning(tmp_path):
    (model := tmp_path / "shop.model").write_text(PRICES.replace("free", "温度\U00018b00\U00018b01"), "utf-8")
    with warnings.catch_warnings(action="error"):
        picture, drawing = (plotted(model, "--out", tmp_path / name) for name in ("a.png", "a.svg"))
    assert (picture.exit_code, picture.stderr.count("warning"), drawing.stderr) == (0, 1, "")
    assert "温度" in (tmp_path / "a.svg").read_text("utf-8")


def test_the_command_takes_the_options_of_run(tmp_path):
    (model := tmp_path / "m.model").write_text(
        "const k = 1\nextern f(x)\nsystem s { input x; output y = x }\n"
        "evolve e { gene x in 0..1; minimize: f(x) + k; evaluations: 20 }"
    )
    (python := tmp_path / "f.py").write_text("def f(x):\n    return x\n")
    out, expected = tmp_path / "a.svg", io.BytesIO()
    assert plotted(model, "--out", out, "--set", "k=7", "--seed", 3, "--python", python).exit_code == 0
    write_picture(figure(rulelang.load(model, set={"k": 7}, seed=3, functions={"f": lambda x: x})), expected, "svg")
    assert out.read_bytes() == expected.getvalue()


@pytest.mark.parametrize(
    ("file", "arguments", "message"),
    [
        ("tipper", ["service=much"], "must be a number"),
        ("tipper", ["--over", "a,b,c"], "one name, or two different ones"),
        ("trees/wine", ["--over", "flavanoid"], "`flavanoids`"),
        ("rules/plant", ["a=1"], "no block to plot for given inputs"),
        ("rules/plant", ["--block", "plant", "--over", "a"], "no plot of the logic `plant` over chosen inputs"),
    ],
)
def test_a_wrong_request_gets_a_message_and_no_file(tmp_path, file, arguments, message):
    result = plotted(MODELS / f"{file}.model", *arguments, "--out", tmp_path / "a.png")
    assert (result.exit_code, list(tmp_path.iterdir())) == (1, [])
    assert message in result.stderr


def test_a_linear_machine_names_the_class_that_a_positive_weight_favours():
    model = with_table(
        "data d { target: y }\nsvm s { learn: d; kernel: linear }", x=[0.5, 1, 4, 5], y=["low", "low", "high", "high"]
    )
    axes = figure(model).axes[0]
    assert axes.get_xlabel().endswith("for high" if axes.patches[0].get_width() > 0 else "for low")


def test_a_long_name_breaks_after_an_underscore():
    assert wrapped("if coolant_inlet_temperature is high", 15) == ["if", "coolant_inlet_", "temperature is", "high"]
    assert wrapped("x" * 100, 4, 2) == ["xxxx", "xxxx…"]


@pytest.mark.parametrize(
    "text",
    [
        "fuzzy f { input x in -1e308..1e308 { a = ramp(0, 1) }; output y { p = 1 }; if x is a then y is p }",
        "fuzzy f { input x in 0..1 { a = ramp(0, 1) }; output y { p = 1e308 }; if x is a then y is p }",
        "simulate s { time: 0..1; step: 1; y = (2 * t - 1) * 1e308 }",
    ],
)
def test_numbers_that_overflow_an_axis_are_refused(text):
    with pytest.raises(rulelang.Error, match="too large for an axis"):
        figure(rulelang.loads(text, engine="numpy"))


@pytest.mark.parametrize(("command", "suffix"), [("plot", "png"), ("view", "html")])
@pytest.mark.parametrize("read", ["main.model", "used.model", "rows.csv", "f.py"])
def test_an_input_is_never_replaced_under_another_name(tmp_path, command, suffix, read):
    contents = {"main.model": 'use "used.model"', "used.model": 'data d { from: "rows.csv" }', "rows.csv": "x\n1\n2\n"}
    for name, content in (contents | {"f.py": ""}).items():
        (tmp_path / name).write_text(content)
    (out := tmp_path / f"out.{suffix}").hardlink_to(tmp_path / read)
    words = [command, tmp_path / "main.model", "--python", tmp_path / "f.py", "--out", out]
    assert "won't be replaced" in CliRunner().invoke(app, list(map(str, words))).stderr


PARTS = {
    "length": [1.5, 2.5, 3.5, 4.5, 5.5, 6.5] * 3,
    "width": [1.5] * 6 + [3.5] * 6 + [5.5] * 6,
}
PARTS["y"] = np.where(np.multiply(PARTS["length"], PARTS["width"]) > 12, "big", "small")
AREAS = "data d { target: y; column area = length * width; ignore: width }\n"


def test_a_call_names_the_inputs_that_run_takes(tmp_path):
    (path := tmp_path / "f.model").write_text("""fuzzy f {
      column `Run hours`
      column days = `Run hours` / 24
      input days in 0..10 { many = triangle(0, 10, 20) }
      output y { twice = 2 * days }
      if days is many then y is twice
    }""")
    labels = [each.get_xlabel() for each in figure(rulelang.load(path), inputs={"Run hours": 72}).axes]
    assert labels[-2:] == ["days = 3", "y = 6"]
    assert "`Run hours` must be a number" in plotted(path, "run_hours=x", "--out", tmp_path / "f.svg").output
    with pytest.raises(rulelang.Error, match="but not both"):
        figure(rulelang.load(path), inputs={"Run hours": 72, "days": 3})


def test_computed_inputs_follow_the_columns_along_the_axes():
    model = with_table(AREAS + "tree t { learn: d }", **PARTS)
    note = " ".join(figure(model, "t", {"length": 4, "width": 5}).get_supxlabel().split())
    assert 'area = 20, which gives y = "big"' in note
    x, answers = figure(model, "t", {"width": 4}, "length").axes[0].lines[-1].get_data()
    assert np.array_equal(np.array(["small", "big"])[answers.astype(int)], model["t"](length=x, width=4))
    assert answers[x < 9.75 / 4].max() == 0  # That is the largest small area, and 12.25 the least big one.
    assert answers[x > 12.25 / 4].min() == 1


def test_a_call_is_prepared_as_the_rows_of_a_saved_block_are(tmp_path):
    with_table(AREAS + "knn k { learn: d; prepare: normalize }", **PARTS).save(path := tmp_path / "k.model")
    axes = figure(rulelang.load(path), "k", {"length": 4, "width": 5}).axes[0]
    star = dict(zip((axes.get_xlabel(), axes.get_ylabel()), axes.lines[-1].get_xydata()[0], strict=True))
    assert star == pytest.approx({"length": (4 - 1.5) / 5, "area": (20 - 2.25) / (35.75 - 2.25)})


def test_a_density_says_that_it_is_prepared_and_a_constant_has_none():
    text = "data d { target: y }\nbayes b { learn: d; prepare: standardize(x) }"
    model = with_table(text, x=[1.5, 2.5, 7.5, 8.5], same=[4.5] * 4, y=list("aabb"))
    assert [each.get_xlabel() for each in figure(model, "b").axes] == ["x, as prepared", "x"]


def test_rows_with_no_place_are_counted():
    model = with_table("data d {}", a=[1.5, np.nan, 2.5], b=[1.5, 2.5, 3.5])
    assert figure(model, over=["a", "b"]).axes[0].get_title() == "Not drawn: 1 row with a missing value."


def test_a_date_at_the_end_of_the_calendar_is_drawn():
    model = with_table("data d {}", until=np.array(["1969-12-01", "9999-12-31"], "datetime64[D]"))
    assert "1970-01-01" in [each.get_text() for each in figure(model).axes[0].get_xticklabels()]


def test_an_input_is_held_at_its_default():
    model = rulelang.loads("system s { input a in 0..1; input b = 2 in 0..10; output y = a + b }")
    assert figure(model, over="a").axes[0].lines[0].get_ydata()[0] == 2


def test_a_reference_that_is_a_constant_is_drawn():
    model = rulelang.loads("const goal = 3\nsimulate s { time: 0..1; step: 0.5; y = t; measure: y; reference: goal }")
    assert list(figure(model).axes[0].lines[1].get_ydata()) == [3] * 3


def test_long_names_that_differ_in_the_middle_stay_apart():
    names = [f"bearing of the pump {number} in the north hall" for number in range(12)]
    assert len(set(apart(names, 18))) == 12


def test_many_objectives_are_drawn_against_the_first():
    objectives = ", ".join(f"(x - {at})^2" for at in range(7))
    model = rulelang.loads(f"evolve e {{ gene x in 0..6; minimize: {objectives}; generations: 1 }}", engine="numpy")
    picture = figure(model)
    assert (len(picture.axes), picture.get_supxlabel()) == (7, "Of 7 objectives, the first against the next 6.")
