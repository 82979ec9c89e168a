"""Learning a tree, against Weka's J48 and scikit-learn; one prediction, against scikit-learn. Needs Debian's `weka`."""

import re
import tempfile
import time
from pathlib import Path

import numpy as np
from harness import COMPARISON, against, one_core, paired, process, table

import rulelang

TITLE = "Trees"
ROWS, FEW_ROWS = 100_000, 1000
CALLS = 1000
J48 = ("java", "-cp", "/usr/share/java/weka.jar", "weka.classifiers.trees.J48", "-no-cv", "-t")
MODEL = 'data cases { from: "cases.arff"; target: y }\ntree learned { learn: cases }'


def cases(rows):
    """The inputs, the classes and a number to predict."""
    generator = np.random.default_rng(0)
    x = generator.normal(size=(rows, 10)).round(3)
    score = x[:, 0] * x[:, 1] + x[:, 2] + (x[:, 3] > 0.5) - (x[:, 4] > 0) * x[:, 5]
    y = np.where(generator.random(rows) < 0.1, generator.integers(0, 3, rows), np.digitize(score, [-0.5, 0.7]))
    return x, np.array(["a", "b", "c"])[y], score + generator.normal(size=rows) / 2


def learning(x, y, peer, what):
    """A row of the table. The peer stops at as many leaves as ours keeps."""
    columns = {**{f"x{place}": each for place, each in enumerate(x.T)}, "y": y}
    model = rulelang.loads("data cases { target: y }\ntree learned { learn: cases }", data={"cases": columns})
    recipe, rows = model.module.names["learned"].definition.recipe, model["cases"].table
    peer.set_params(max_leaf_nodes=int(model.evaluate("learned.leaves")), random_state=0)
    ours, theirs = paired(lambda: recipe.fit(rows, np.random.default_rng(0)), lambda: peer.fit(x, y), 3)
    return against(f"Learn {what} from {len(x):,} rows", ours, "scikit-learn", theirs)


def section():
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    x, y, numbers = cases(ROWS)
    header = [
        "@relation cases",
        *(f"@attribute x{each} numeric" for each in range(10)),
        "@attribute y {a,b,c}",
        "@data",
    ]
    lines = [",".join([*map(str, row), label]) for row, label in zip(x.tolist(), y, strict=True)]
    with tempfile.TemporaryDirectory() as folder, one_core():
        Path(folder, "cases.arff").write_text("\n".join(header + lines))
        Path(folder, "cases.model").write_text(MODEL)
        model = rulelang.load(Path(folder, "cases.model"))
        start = time.process_time()
        leaves = int(model.evaluate("learned.leaves"))
        training = time.process_time() - start
        report = process(*J48, Path(folder, "cases.arff"))
        weka_leaves, weka_training = (
            re.search(rf"{key}\s*:\s*([\d.]+)", report)[1] for key in ("Leaves", "build model")
        )

        peer = DecisionTreeClassifier()
        fits = [
            learning(x[:count], target[:count], each, what)
            for target, each, what in ((y, peer, "classes"), (numbers, DecisionTreeRegressor(), "numbers"))
            for count in (FEW_ROWS, ROWS)
        ]
        learned = model["learned"]
        plain, arrays = x[:CALLS].tolist(), list(x[:CALLS, None])
        ours, theirs = paired(lambda: [learned(*row) for row in plain], lambda: [peer.predict(row) for row in arrays])
    rows = [
        against(f"Learn classes from {ROWS:,} rows", training, "Weka's J48", float(weka_training)),
        *fits,
        against("One prediction from Python", ours / CALLS, "scikit-learn", theirs / CALLS),
    ]
    return f"""
Ten numeric columns, and either a noisy number or three classes, of which a tenth are drawn at random. Learning has default
settings, and reading the file is not timed. From {ROWS:,} rows of classes we get {leaves:,} leaves, and J48 gets {int(weka_leaves):,}.
scikit-learn grows CART, and is told to stop at as many leaves as ours. Our time includes pruning. For numbers that means
growing trial trees to choose the size: ten from {FEW_ROWS:,} rows, and one from {ROWS:,}.

{table(COMPARISON, rows)}
"""
