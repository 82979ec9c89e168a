"""Predictions beside onnxruntime's, and simulation and design beside CasADi's."""

import gc
import json
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np
from harness import COMPARISON, against, one_core, peer, table

import rulelang

TITLE = "Compiled peers"
ROWS, NEW_ROWS, CALLS = 3000, 10_000, 100
LEARNERS = {
    "tree": "",
    "forest": "trees: 50",
    "network": "layer hidden = dense(32, relu); layer y = dense(3, softmax); epochs: 5",
    "bayes": "",
    "svm": "kernel: rbf",
    "knn": "k: 5",
}
PLANTS = [("chain", 30, 1000), ("chain", 3, 1000), ("chain", 3, 100_000), ("rope", 5), ("rope", 40)]


def least(work, number):
    work()
    return min(timeit.repeat(work, timer=time.process_time, number=number, repeat=3)) / number


def predictions():
    import pandas as pd

    generator = np.random.default_rng(0)
    x, new = generator.normal(size=(ROWS, 8)), generator.normal(size=(NEW_ROWS, 8))
    y = np.digitize(x[:, 0] * x[:, 1] + np.sin(2 * x[:, 2]) + x[:, 3] + generator.normal(size=ROWS) / 2, [-0.6, 0.6])
    blocks = [f"{kind} my_{kind} {{ learn: cases; {settings} }}" for kind, settings in LEARNERS.items()]
    frame = pd.DataFrame(x).add_prefix("x").assign(y=np.array(["a", "b", "c"])[y])
    model = rulelang.loads("\n".join(["data cases { target: y }", *blocks]), data={"cases": frame})
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder, "cases.npz"), x=x, y=y, new=new)
        theirs = peer("onnx_models.py", path, int(model.evaluate("my_tree.leaves")))
    rows = new[:CALLS].tolist()
    for kind, (call, row) in theirs.items():
        block = model[f"my_{kind}"]
        calls = least(lambda block=block: [block(*each) for each in rows], 1)
        yield against(f"`{kind}`: one call", calls / CALLS, "onnxruntime", call)
        yield against(f"`{kind}`: a row of a batch", least(partial(block, *new.T), 1) / NEW_ROWS, "onnxruntime", row)


def chain(count, steps=10):
    lines = ["system masses {", "input x0", f"pull{count + 1} = 0"]
    for i in range(1, count + 1):
        lines += [f"state x{i} = 0", f"state v{i} = 0", f"pull{i} = x{i} - x{i - 1} + 0.5 * (x{i} - x{i - 1})^3"]
        lines += [f"x{i}' = v{i}", f"v{i}' = pull{i + 1} - pull{i} - 0.1 * v{i}"]
    lines += ["}", f"simulate shaken {{ time: 0..{steps / 20}; step: 0.05; masses.x0 = sin(t) }}"]
    return rulelang.loads("\n".join(lines)).evaluate(f"last(shaken.masses.x{count})")


def rope(count):
    text = f"""
const n = {count}
const longest = (1.5 / (n + 1))^2
evolve hanging {{
  gene x[n] in 0..1
  gene y[n] in -1..0
  minimize: sum(y)
  require x[0]^2 + y[0]^2 <= longest and (1 - last(x))^2 + last(y)^2 <= longest
  require (x[1:] - x[:-1])^2 + (y[1:] - y[:-1])^2 <= longest
}}"""
    return rulelang.loads(text)["hanging"].value


def plants():
    for (name, *sizes), (answer, theirs) in zip(PLANTS, peer("casadi_plants.py", json.dumps(PLANTS)), strict=True):
        work = {"chain": chain, "rope": rope}[name]
        work(4)  # so that imports are not timed
        gc.collect()  # or the earlier benchmarks' garbage would be
        start = time.process_time()
        found = work(*sizes)
        ours = time.process_time() - start
        np.testing.assert_allclose(found, answer, rtol=1e-3, atol=1e-3)
        title = "Shake a chain of {} masses for {:,} steps" if name == "chain" else "Hang a rope of {} knots"
        yield against(title.format(*sizes), ours, "CasADi", theirs)


def section():
    with one_core():
        rows = list(predictions()), list(plants())
    return f"""
Each model learns from {ROWS:,} rows of eight numbers and three classes. onnxruntime runs scikit-learn's model of the same
kind and settings, in single precision, and we compute in double. Calls are from Python, each for another row, and a batch has {NEW_ROWS:,} rows.
Times are CPU times, without learning and compiling.

{table(COMPARISON, rows[0])}

The chain has stiffening springs. The rope's knots are placed so that it hangs lowest,
with no link stretched. CasADi uses CVODES and IPOPT. Both times run from the statement of the problem to its answer, so
ours include compiling. The answers agree to 0.001.

{table(COMPARISON, rows[1])}
"""
