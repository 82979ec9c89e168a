"""A random forest, against scikit-learn's own, and as C against emlearn's."""

import re
import tempfile
from pathlib import Path

import numpy as np
from harness import COMMAND, COMPARISON, against, duration, one_core, paired, peer, process, seconds, table

import rulelang

TITLE = "Ensembles"
ROWS = 50_000
TREES = 5
CALLS = 100
BLOCKS = 4  # a block learns once, so each timed run has its own
BATCHES = [(150, 100), (150, 20_000), (5000, 100), (5000, 20_000)]  # the rows learned from, and those predicted
C_ROWS, EXPORT_ROWS = 500, 5000


def batch(frame, learned, predicted):
    from sklearn.ensemble import RandomForestClassifier

    x, text = frame.drop(columns="y").to_numpy(), "data cases { target: y }; forest woods { learn: cases; trees: 100 }"
    woods, new = rulelang.loads(text, data={"cases": frame[:learned]})["woods"], x[-predicted:]
    theirs = RandomForestClassifier(100, random_state=0).fit(x[:learned], frame.y[:learned] == "yes")
    times = paired(lambda: woods(*new.T), lambda: theirs.predict(new), 3)
    return against(f"Predict {predicted:,} rows: 100 trees from {learned:,} rows", times[0], "scikit-learn", times[1])


def in_c(frame, folder):
    """Each library's instructions for a prediction, and its bytes of code and constants."""
    frame.to_csv(folder / "few.csv", index=False)
    forest = "forest woods { learn: few; trees: 20; max_depth: 8 }"
    (folder / "few.model").write_text(f'data few {{ from: "few.csv"; target: y }}\n{forest}')
    process(COMMAND, "convert", folder / "few.model", folder / "woods.c", "--block", "woods", "--float")
    include = peer("emlearn_forest.py", folder / "few.csv", folder / "theirs.c")
    rows = ",".join("{" + ",".join(map(str, row)) + "}" for row in frame.drop(columns="y").to_numpy()[:CALLS])
    programs = {
        "rulelang": ("woods", "woods_run", '#include "woods.h"\nwoods_outputs y; woods_inputs x[]', "x + i, &y"),
        "emlearn": ("theirs", "theirs_predict", "int theirs_predict(const float *, int); float x[][10]", "x[i], 10"),
    }
    for library, (name, function, start, arguments) in programs.items():
        code, main, program = folder / f"{name}.o", folder / "main.c", folder / "main"
        main.write_text(
            f"{start} = {{{rows}}};\nint main() {{ for (int i = 0; i < {CALLS}; i++) {function}({arguments}); }}"
        )
        process("gcc", "-O2", f"-I{include}", "-c", folder / f"{name}.c", "-o", code)
        process("gcc", main, code, "-lm", "-o", program)
        counts = folder / "counts"
        process(
            "valgrind", "--tool=callgrind", f"--toggle-collect={function}", f"--callgrind-out-file={counts}", program
        )
        instructions = int(re.search(r"summary: (\d+)", counts.read_text())[1]) / CALLS
        yield library, f"{instructions:,.0f}", f"{int(process('size', code).split()[9]) / 1000:.0f} KB"


def exporting(frame, folder):
    """The seconds of the whole command, from a saved forest, and the size of its C."""
    frame.to_csv(folder / "many.csv", index=False)
    (folder / "many.model").write_text('data many { from: "many.csv"; target: x0 }\nforest woods { learn: many }')
    process(COMMAND, "run", folder / "many.model", "--save", folder / "saved.model")
    code = folder / "many.c"
    return seconds(lambda: process(COMMAND, "convert", folder / "saved.model", code), 3), code.stat().st_size


def section():
    import pandas as pd
    from sklearn.ensemble import RandomForestClassifier

    generator = np.random.default_rng(0)
    x = generator.normal(size=(ROWS, 10)).round(3)
    y = np.where(x[:, 0] * x[:, 1] + x[:, 2] + generator.normal(size=ROWS) / 2 > 0, "yes", "no")
    forests = (f"forest woods{each} {{ learn: cases; trees: {TREES} }}" for each in range(BLOCKS))
    with tempfile.TemporaryDirectory() as folder, one_core():
        frame = pd.DataFrame(x).add_prefix("x").assign(y=y)
        batches, compiled = [batch(frame, *each) for each in BATCHES], list(in_c(frame[:C_ROWS], Path(folder)))
        export, size = exporting(frame[:EXPORT_ROWS], Path(folder))
        frame.to_csv(Path(folder, "cases.csv"), index=False)
        Path(folder, "cases.model").write_text("\n".join(['data cases { from: "cases.csv"; target: y }', *forests]))
        model, places = rulelang.load(Path(folder, "cases.model")), iter(range(BLOCKS))
        other, classes = RandomForestClassifier(TREES, random_state=0), y == "yes"
        fitting = paired(
            lambda: model.evaluate(f"woods{next(places)}.trees"), lambda: other.fit(x, classes), BLOCKS - 1
        )
        woods, plain, arrays = model["woods0"], x[:CALLS].tolist(), list(x[:CALLS, None])
        woods(*plain[0])
        ours, theirs = paired(lambda: [woods(*row) for row in plain], lambda: [other.predict(row) for row in arrays], 5)
    rows = [
        against(f"Learn from {ROWS:,} rows", fitting[0], "scikit-learn", fitting[1]),
        against("One prediction from Python", ours / CALLS, "scikit-learn", theirs / CALLS),
        *batches,
    ]
    return f"""
A forest of {TREES} trees, on ten numeric columns and two noisy classes. Reading the file is not timed. Our time includes
the out-of-bag score, and scikit-learn's does not. Both have one core, and rulelang has scikit-learn grow its trees.

{table(COMPARISON, rows)}

As C, a forest of 20 trees of depth 8 from {C_ROWS} of those rows, in floats, by `gcc -O2`. Callgrind counts the
instructions. rulelang checks the inputs and averages the trees' probabilities, and emlearn counts their votes.

{table(("Written by", "Instructions a prediction", "Object size"), compiled)}

A saved forest of 100 unpruned trees, which predicts a number from {EXPORT_ROWS:,} rows, converts to {size / 1e6:.0f} MB of C in {duration(export)}.
"""
