"""Lags, windows, `where` and weights, and computed columns that go with a model. pandas gives the expected values."""

import pickle
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
import pytest
from backends.compiling import build, run
from numpy.testing import assert_allclose, assert_array_equal

import rulelang
from rulelang.blocks.data.derivation import Derivation
from rulelang.cli.batch import run_batch
from rulelang.formats.c import export

KEYS = "time: t; group: run"


def log(count=90):
    """Three runs, with their rows shuffled together and a few cells missing."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "t": random.permutation(count) * 1.0,
            "run": random.choice(["a", "b", "c"], count),
            "x": np.where(random.random(count) < 0.04, np.nan, random.normal(size=count).round(1)),
            "mode": random.choice(["on", "off", "idle", None], count),
        }
    )
    before = frame.sort_values("t").groupby("run").x.shift()
    return frame.assign(y=np.where(frame.x - before.sort_index() > 0, "up", "down"))


def loaded(columns, blocks="", frame=None):
    text = f"def gain(v) = 2 * v\ndata log {{ {KEYS}; target: y\n{columns}\n}}\n{blocks}"
    return rulelang.loads(text, data={"log": log() if frame is None else frame}, engine="numpy")


def in_file_order(model, name):
    return pd.Series(model["log"][name], model["log"]["t"])[log().t].to_numpy()


@pytest.mark.parametrize("window", ["sum", "mean", "min", "max", "std", "median"])
def test_windows_are_those_of_pandas(window):
    sizes = (2, 3, 6, 7, 200)
    model = loaded("\n".join(f"column w{n} = rolling_{window}(x, {n})" for n in sizes))
    for n in sizes:
        expected = log().sort_values("t").groupby("run").x.rolling(n).agg(window).droplevel(0).sort_index()
        assert_allclose(in_file_order(model, f"w{n}"), expected, atol=1e-7 if window == "std" else 1e-12)


def test_lags_are_those_of_pandas():
    model, runs = loaded("column a = lag(x, 2); column b = lag(mode)"), log().sort_values("t").groupby("run")
    assert_array_equal(in_file_order(model, "a"), runs.x.shift(2).sort_index())
    assert list(in_file_order(model, "b")) == list(runs["mode"].shift().fillna("").sort_index())


def test_no_lag_reaches_over_a_long_pause_or_a_row_that_is_left_out():
    model = rulelang.loads(
        """data a { time: t; max_gap: 2; column before = lag(x); where: x != 3 }
        data b { from: a; column again = lag(x) }""",
        data={"a": {"t": [0, 1, 2, 3, 9, 11], "x": [1, 2, 3, 4, 5, 6]}},
    )
    assert_array_equal(model["b"]["before"], [np.nan, 1, 3, np.nan, 5])
    assert_array_equal(model["b"]["again"], [np.nan, 1, np.nan, np.nan, 5])


def test_windows_start_anew_where_the_log_stopped_and_a_model_keeps_that():
    rows = {"t": [0, 2, 4, 6, 900, 902, 904, 906], "x": [1, 2, 1, 2, 9, 8, 9, 8], "y": list("abababab")}
    text = "data d { time: t; target: y; column rise = x - lag(x) }\ntree m { learn: d }"
    model = rulelang.loads(text, data={"d": rows})
    assert_array_equal(model["d"]["rise"], [np.nan, 1, -1, 1, np.nan, -1, 1, -1])
    assert model["m"].value.derivation.max_gap == 200 and not model.warnings


@pytest.mark.parametrize(
    ("body", "warns"),
    [
        ("column a = lag(x)", True),
        ("column a = rise(x)", True),
        ("where: x > lag(x)", True),
        ("column a = 2 * x", False),
        ("column a = lag(x); max_gap: 100", False),
        ("column a = lag(x); group: run", False),
    ],
)
def test_a_window_across_a_long_pause_is_reported(body, warns):
    rows = {"t": [0, 1, 2, 3, 50, 51], "x": [1, 2, 3, 4, 5, 6], "run": list("aaaabb")}
    model = rulelang.loads(f"def rise(x) = x - lag(x)\ndata d {{ time: t; {body} }}", data={"d": rows})
    assert ["The longest is 47, after 3," in each.message for each in model.warnings] == [True] * warns


def test_a_model_with_computed_inputs_is_tested_on_a_raw_table():
    x, later = np.random.default_rng(0).integers(0, 1000, (2, 40))
    old, new = ({"x": each, "y": np.where(np.diff(each, prepend=0) > 0, "up", "down")} for each in (x, later))
    text = """data old { target: y; column rise = x - lag(x) }; data new { target: y }
              tree t { learn: old }; evaluate score { models: t; by: test(new) }"""
    model = rulelang.loads(text, data={"old": old, "new": new}, engine="numpy")
    assert model.evaluate("score.t.accuracy") == np.mean(model["t"](x=later) == new["y"]) > 0.85
    with pytest.raises(rulelang.ModelError, match="`new` repeats `old`"):
        rulelang.loads(text, data={"old": old, "new": old})


@pytest.mark.parametrize("test", ['> date("2024-01-16")', 'in date("2024-01-17")..date("2024-02-01")'])
def test_a_spreadsheets_day_numbers_are_no_dates_until_declared(test):
    rows = {"d": {"day": [45306, 45308]}}
    with pytest.raises(rulelang.ModelError, match="`day` holds none"):
        rulelang.loads(f"data d {{ where: day {test} }}", data=rows)
    model = rulelang.loads(f"data d {{ column day {{ scale: date }}; where: day {test} }}", data=rows)
    assert model.evaluate('d.day == [date("2024-01-17")]')


def test_a_date_in_quotes_gets_a_hint():
    with pytest.raises(rulelang.ModelError, match=r'write `date\("2024-01-02"\)`'):
        rulelang.loads('data d { where: day < "2024-01-02" }', data={"d": {"day": ["2024-01-01", "2024-01-03"]}})


def test_windows_follow_a_computed_time():
    model = rulelang.loads("data a { time: t; column b = lag(x); column t = -x }", data={"a": {"x": [1, 3, 2]}})
    assert_array_equal(model["a"]["b"], [np.nan, 3, 2])


def test_a_join_keeps_the_time_and_the_group_and_may_be_on_them():
    runs = "data runs { rows {\n| run | size |\n| a | 1 |\n| b | 2 |\n| c | 4 |\n} }"
    model = loaded("", f"{runs}\ndata both {{ from: join(log, runs); column s = lag(size) }}")
    assert model.evaluate("sum(is_missing(both.s))") == 3
    assert [each.name for each in model["both"].table.features] == ["x", "mode", "size", "s"]


def test_a_formula_does_not_go_along_once_its_column_means_something_else():
    again = "data again { from: log; column x { scale: nominal } }\nbayes m { learn: again }"
    assert loaded("column twice = 2 * x", again)["m"].inputs == ("x", "mode", "twice")


@pytest.mark.parametrize(
    ("source", "inputs"),
    [
        ("a; time: t", ("x", "size")),
        ("a; group: run", ("x", "before", "size")),
        ("a; max_gap: 0.5", ("x", "before", "size")),
        ("join(a, repeats)", ("x", "before", "size")),
        ("join(a, sizes)", ("x", "inches", "size")),
    ],
)
def test_a_formula_goes_along_only_while_it_gives_the_same_values(source, inputs):
    tables = {
        "a": {"t": [1, 2, 3, 4], "run": list("aabb"), "x": [3, 1, 4, 1], "size": [5, 9, 2, 6], "y": list("abab")},
        "repeats": {"t": [1, 1, 2, 3, 4]},
        "sizes": {"run": list("ab"), "size": [7, 8]},
    }
    text = f"""data a {{ time: t; target: y; ignore: size; column before = lag(x); column inches = size / 25.4 }}
        data repeats {{}}; data sizes {{}}; data b {{ from: {source}; ignore: run }}; tree m {{ learn: b }}"""
    assert rulelang.loads(text, data=tables, engine="numpy")["m"].inputs == inputs


def test_a_join_does_not_hide_an_input_that_is_computed_from_the_target():
    text = """data a { target: y }; data b { ignore: y; column z = 2 * y }
        data both { from: join(a, b, on: k) }; tree m { learn: both }"""
    with pytest.raises(rulelang.ModelError, match="`z` is computed from `y`"):
        rulelang.loads(text, data={key: {"k": [1, 2], "y": [0.5, 0.7]} for key in "ab"})


def test_a_raw_column_in_the_place_of_a_computed_one_needs_its_name():
    text = """data d { target: y; column inches = length / 25.4; ignore: length }
        tree m { learn: d; min_rows: 1 }; cmeans c { learn: d; k: 2 }"""
    model = rulelang.loads(text, data={"d": {"length": [10, 20, 80, 90], "y": list("aabb")}})
    assert model.evaluate("m(length: 15)") == model["m"](length=15) == "a"
    assert_allclose(model.evaluate("c.degrees(length: [10, 20, 80, 90])"), model.evaluate("c.degrees(d)"))
    calls = "m(15)", "m.probabilities(15)", "c.degrees(15)"
    for call in (lambda: model["m"](15), *(partial(model.evaluate, each) for each in calls)):
        with pytest.raises(rulelang.Error, match="takes `length` only by name"):
            call()


def test_a_column_may_have_the_name_of_a_function_that_its_block_calls():
    text = """data d { where: date > date("2024-01-01") }
        fuzzy f { input ramp { high = ramp(0, 4) }; output y { one = 1 }; defuzzify: weighted_sum
          if ramp is high then y is one }"""
    model = rulelang.loads(text, data={"d": {"date": ["2024-01-01", "2024-02-01"]}}, engine="numpy")
    assert len(model["d"]) == 1 and model["f"](1) == 0.25


def test_a_row_that_sorting_has_moved_is_named_by_its_time_and_group():
    rows = {"t": [3, 2, 1], "run": list("aaa"), "x": [0, 1, 2]}
    with pytest.raises(rulelang.ModelError, match=r'row 3 \(once sorted; `t` is 3 and `run` is "a"\)'):
        rulelang.loads(f"data d {{ {KEYS}; column z = 1 / x }}", data={"d": rows})


FORMULAS = [
    "gain(x) - mean(x) + -1",
    "rolling_std(x, 5) + rolling_median(x, 4) + rolling_max(x, 3) * rolling_min(lag(x), 2)",
    "rolling_mean(x, 7) - rolling_sum(x > 0, 3)",
    'x > 0 or mode == "on"',
    'not (lag(x > 0) and mode in {"on", "idle"})',
    'if x in -1..0.5 then lag(mode) else if is_missing(lag(x)) then "new" else mode',
    "lag(mode) != mode",
    "max(x, 0, lag(x))^0 + sign(x) + (0 < x <= 1)",
    "if x > 0 then true else is_nan(lag(x))",
    "if x > 0 then sqrt(x) else nan",
    "mod(t, 4)",
]


def test_a_model_computes_its_columns_exactly_as_its_data_did():
    names = [f"c{at}" for at in range(len(FORMULAS))]
    model = loaded("\n".join(map("column {} = {}".format, names, FORMULAS)), "tree m { learn: log; max_depth: 1 }")
    block, table = model["m"], model["log"].table
    assert block.inputs == ("x", "mode", "t")
    derivation = block.value.derivation
    whole = derivation.completed(replace(table, formulas={}))
    for name in names:
        assert_array_equal(whole[name].values, table[name].values, name)
    session = block.start()
    rows = log().query(f"run == '{model['log']['run'][0]}'").sort_values("t")[list(block.inputs)].to_dict("records")
    for at, row in enumerate(rows[:9]):
        stepped = session.explain(**row)["computed"]
        session.step(**row)
        expected = {name: None if np.isnan(table[name].values[at]) else model["log"][name][at] for name in names}
        assert stepped == expected


RISE = "ignore: mode; column before = lag(x); column rise = x - before"


@pytest.mark.parametrize(
    "learner", ["tree m { learn: log }", "rules m { learn: log }", "fuzzy m { learn: log; algorithm: tree }"]
)
def test_new_rows_need_only_raw_columns(learner, tmp_path):
    model = loaded(RISE, learner)
    columns = {name: model["log"][name] for name in ("x", "before", "rise")}
    expected = pd.Series(model["m"].core(**columns), model["log"]["t"])[log().t].to_numpy()
    assert np.mean(expected == log().y) > 0.8
    assert list(model.evaluate("m(log)")) == list(model["m"].core(**columns))
    model.save(tmp_path / "saved.model")
    saved = rulelang.load(tmp_path / "saved.model", engine="numpy")["m"]
    for block in (model["m"], saved):
        assert block.inputs == ("x",)
        assert list(block(log().drop(columns="y"))) == list(expected)
        assert_allclose(block.value.member("probabilities").initial_state, [np.nan])
    log().sort_values("t").drop(columns="y").to_csv(tmp_path / "in.csv", index=False)
    assert run_batch(saved, tmp_path / "in.csv", tmp_path / "out.csv", False)
    assert list(pd.read_csv(tmp_path / "out.csv").y) == list(expected[np.argsort(log().t)])


def test_rows_that_would_give_wrong_lags_are_refused(tmp_path):
    model = loaded(RISE, "tree m { learn: log }")
    with pytest.raises(rulelang.Error, match="looks at earlier rows"):
        model["m"](x=1.0)
    log().to_csv(tmp_path / "in.csv", index=False)
    with pytest.raises(rulelang.ModelError, match="earlier than the one before"):
        run_batch(model["m"], tmp_path / "in.csv", tmp_path / "out.csv", False)
    assert list(pickle.loads(pickle.dumps(model["m"]))(log())) == list(model["m"](log()))


WRITTEN = """rules alarm {
  column drop = rolling_mean(flow, 3) - flow
  column flow
  input drop
  output state in {ok, fault}
  missing: allowed
  if drop > 1 then state is fault
  default: ok
}"""


def test_lags_go_to_c(tmp_path):
    for suffix, text in export(
        rulelang.loads(WRITTEN)["alarm"].value, "alarm.h", single=False, self_test=False
    ).items():
        (tmp_path / f"alarm{suffix}").write_text(text, encoding="utf-8")
    (tmp_path / "main.c").write_text(
        """#include <stdio.h>
        #include "alarm.h"
        int main(void) {
            double flows[] = {9, 1, 9, 9, 6, 6};
            alarm_state state; alarm_reset(&state);
            for (int i = 0; i < 6; i++) {
                alarm_inputs in = {flows[i]}; alarm_outputs out;
                if (alarm_step(&state, &in, &out)) return 1;
                printf("%d", (int)out.state);
            }
            return 0;
        }\n"""
    )
    build(tmp_path, "main.c", "alarm.c")
    assert run("./program", folder=tmp_path) == "000010"


def test_a_system_keeps_the_state_of_a_block_with_lags():
    model = rulelang.loads(
        WRITTEN + '\nsystem s { period: 1; input q; output bad = alarm(q) == "fault" }', engine="numpy"
    )
    session = model["s"].start()
    assert [bool(session.step(each)) for each in (9, 1, 9, 9, 6, 6)] == [False] * 4 + [True, False]


@pytest.mark.parametrize(
    ("columns", "blocks", "message"),
    [
        ('column a = rolling_mean(y == "up", 3)', "tree m { learn: log }", "`a` is computed from `y`, the target"),
        ('ignore: a; column a = y == "up"; column b = a == "true"', "tree m { learn: log }", "`b` is computed from"),
        ('column a = cumsum(y == "up")', "tree m { learn: log }", "`a` is computed from `y`"),
        ("column a = lag(x, -1)", "", "`rows` of `lag` must be"),
        ("column a = rolling_mean(mode, 2)", "", "needs numbers"),
        ("where: x", "", "must be true or false"),
        ("where: x > 99", "", "No row meets"),
        ("", "const a = lag(log.x)", "only for computing a column"),
        ("", "tree m { learn: log; weight: -1 }", "weight of row 1 .* is -1"),
        ("", "tree m { learn: log; weight: abs(x) }", "is missing"),
        ("", "tree m { learn: log }\ndata new { column x = [1, 2] }\nshow m(new)", "`new` has no column `mode`"),
        ("", WRITTEN.replace("missing: allowed", ""), "missing in the first rows"),
        ("", WRITTEN.replace("rolling_mean(flow, 3)", "cumsum(flow)"), "one row at a time"),
    ],
)
def test_mistakes(columns, blocks, message):
    with pytest.raises(rulelang.ModelError, match=message):
        loaded(columns, blocks)


def test_a_target_that_restates_a_column_is_no_secret_to_it():
    text = "data d { target: high; column high = x > 2; MORE }\nbayes m { learn: d }"
    rows = {"d": {"x": [1.5, 2.5, 3.5, 0.5], "z": [0.1, 0.4, 0.2, 0.3]}}
    [warning] = rulelang.loads(text.replace("MORE", ""), data=rows).warnings
    assert "computed from the input `x`" in warning.message
    with pytest.raises(rulelang.ModelError, match="which the target `high` restates"):
        rulelang.loads(text.replace("MORE", "ignore: x; column r = x / z"), data=rows)


def test_the_past_of_the_target_is_no_leak():
    block = loaded("ignore: x, mode; column before = lag(y)", "bayes m { learn: log }")["m"]
    assert block.inputs == ("y",)
    assert block(y=["up", "up"])[1] == block(y=["up", "down"])[1]


def test_a_weight_is_as_good_as_copies_of_a_row():
    frame = log().dropna().assign(w=lambda each: 1 + 2 * (each.y == "up") + (each.x > 0))
    weighted = loaded("", "bayes m { learn: log; weight: w }", frame)["m"]
    copied = loaded("", "bayes m { learn: log }", frame.loc[frame.index.repeat(frame.w)].drop(columns="w"))["m"]
    assert weighted.inputs == ("x", "mode")
    shares = (rulelang.Block(each.value.member("probabilities"), "numpy")(frame) for each in (weighted, copied))
    assert_allclose(*shares)


@pytest.mark.parametrize("learner", ["tree", "rules", "knn"])
def test_weights_find_more_of_a_rare_class(learner):
    random = np.random.default_rng(0)
    x = random.normal(size=200)
    frame = {"x": x, "y": np.where(x + 1.5 * random.normal(size=200) > 2, "fault", "ok")}
    blocks = f"{learner} a {{ learn: d; below_baseline: allowed }}\n{learner} b {{ learn: d; weight: balanced }}"
    model = rulelang.loads(f"data d {{ target: y }}\n{blocks}", data={"d": frame}, engine="numpy")
    assert model.evaluate('sum(b(d) == "fault")') > model.evaluate('sum(a(d) == "fault")')


def test_a_recurrent_network_starts_anew_with_each_group():
    frame = log().dropna()
    network = "network m { learn: log; layer h = recurrent(2, tanh); layer y = dense(2, softmax); epochs: 1; below_baseline: allowed }"
    model = loaded("ignore: mode", network, frame)
    block, rows = rulelang.Block(model["m"].value.member("probabilities"), "numpy"), model["log"]
    apart = np.concatenate([block(x=rows["x"][rows["run"] == each])[0] for each in dict.fromkeys(rows["run"])])
    assert_allclose(model["m"].value.fitted.predict_table(rows.table)[:, 0], apart)
    assert_allclose(model.evaluate(f"m.probabilities(log).{block.outputs[0]}"), apart)


def test_a_tree_writes_dates_as_dates(tmp_path):
    frame = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=20), "y": ["old"] * 10 + ["new"] * 10})
    rulelang.loads("data d { target: y }\ntree m { learn: d }", data={"d": frame}).save(tmp_path / "m.model")
    assert '<= "2024-01-10" -> old' in (tmp_path / "m.model").read_text()
    saved = rulelang.load(tmp_path / "m.model")
    assert list(saved["m"](frame)) == list(frame.y)
    assert "IF day <= 2024-01-10 THEN" in saved.evaluate("m.rules")


def test_a_table_needs_only_the_raw_columns():
    text = "data d { target: y; column c = a - b; ignore: a, b }\ndata fresh {}\nknn near { learn: d; k: 1 }"
    tables = {"d": {"a": [1.5, 5, 9], "b": [1, 2, 3], "y": [10.5, 20, 30]}, "fresh": {"a": [16, 3], "b": [10, 2.5]}}
    assert rulelang.loads(text, data=tables).evaluate("near(fresh)").tolist() == [30, 10.5]


@pytest.mark.parametrize("domain", ["", "in {true, false}"])
def test_a_column_of_truths_is_a_truth_and_a_label(domain):
    formulas = [
        "if BIG then x else 0",
        'BIG and mode == "on" or not lag(BIG, 1)',
        "rolling_sum(BIG, 2) + BIG * mean(BIG) + mean(x[BIG])",
        "if x < 1 then BIG else false",
        "BIG == true",
    ]
    forms = {"plain": "big", "label": '(big == "true")', "inline": "(x > 0)"}
    columns = [f"column {n}{i} = {x.replace('BIG', big)}" for n, big in forms.items() for i, x in enumerate(formulas)]
    table = loaded("\n".join([f"column big {domain} = x > 0", *columns]))["log"].table
    again = Derivation.of(table.formulas, table).completed(replace(table, formulas={}))
    for at, name, each in product(range(len(formulas)), forms, (table, again)):
        assert_array_equal(each[f"{name}{at}"].values, table[f"inline{at}"].values)
