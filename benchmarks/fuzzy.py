"""Fuzzy inference, beside fuzzylite (Debian's package), pyfuzzylite and scikit-fuzzy.

Set FUZZY_SYSTEMS to a folder of .fis, .fll, .fcl or .model files, to measure those too.
"""

import itertools
import os
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np
from harness import (
    COMMAND,
    COMPARISON,
    ROOT,
    against,
    duration,
    figure,
    one_core,
    paired,
    peer,
    process,
    seconds,
    table,
)

import rulelang
from rulelang.errors import CallError

TITLE = "Fuzzy inference"
TERMS = ["NB", "NM", "NS", "ZE", "PS", "PM", "PB"]
SURFACE = (ROOT / "models/fuzzy/surface.model").read_text()
SIGMA = 0.15
ROWS = 1_000_000
# Each is a change to the surface's .fll file.
SETTINGS = {
    "implication: product": ("implication: Minimum", "implication: AlgebraicProduct"),
    "aggregation: sum": ("aggregation: Maximum", "aggregation: UnboundedSum"),
    "aggregation: bounded_sum": ("aggregation: Maximum", "aggregation: BoundedSum"),
    "aggregation: probor": ("aggregation: Maximum", "aggregation: AlgebraicSum"),
    "defuzzify: bisector": ("Centroid", "Bisector"),
    "defuzzify: mean_of_max": ("Centroid", "MeanOfMaximum"),
    "default: previous": ("Centroid 100", "Centroid 100\nlock-previous: true"),
}

# The peak is read from /proc, since a process inherits its parent's `ru_maxrss`.
MEMORY = """
import sys, numpy, rulelang
def peak():
    return next(int(line.split()[1]) for line in open("/proc/self/status") if line.startswith("VmHWM"))
surface = rulelang.load(sys.argv[1]).main
e, de = numpy.random.default_rng(0).random((2, 10_000_000))
surface(e[:100_000], de[:100_000])
before = peak()
answers = surface(e, de)
print((peak() - before) / 1024, answers.nbytes / 2**20)
"""


def gaussian_surface():
    terms = "; ".join(f"{name} = gaussian({(k - 3) / 3}, {SIGMA})" for k, name in enumerate(TERMS))
    return SURFACE.replace(f"du in -1..1 {{ partition: {', '.join(TERMS)} }}", f"du in -1..1 {{ {terms} }}")


def surface_as_fll(has_gaussian_outputs=False):
    triangles = [f"term: {name} Triangle {(k - 4) / 3} {(k - 3) / 3} {(k - 2) / 3}" for k, name in enumerate(TERMS)]
    gaussians = [f"term: {name} Gaussian {(k - 3) / 3} {SIGMA}" for k, name in enumerate(TERMS)]
    lines = ["Engine: surface"]
    for name in ("e", "de"):
        lines += [f"InputVariable: {name}", "range: -1 1", "lock-range: true", *triangles]
    lines += ["OutputVariable: du", "range: -1 1", "aggregation: Maximum", "defuzzifier: Centroid 100"]
    lines += gaussians if has_gaussian_outputs else triangles
    lines += [
        "RuleBlock:",
        "conjunction: Minimum",
        "disjunction: Maximum",
        "implication: Minimum",
        "activation: General",
    ]
    for i, j in itertools.product(range(7), repeat=2):
        lines.append(f"rule: if e is {TERMS[i]} and de is {TERMS[j]} then du is {TERMS[min(max(i + j - 3, 0), 6)]}")
    return "\n".join(lines) + "\n"


def fuzzylite_row(fll, block):
    """fuzzylite's time for a row, by its own benchmark command. It must agree with `block` as well as its grid allows."""
    points = np.random.default_rng(0).uniform(-1, 1, (20_000, 2))
    with tempfile.TemporaryDirectory() as folder:
        engine, data, answers, times = (Path(folder, name) for name in ("a.fll", "in.fld", "out.fld", "times.tsv"))
        engine.write_text(fll)
        np.savetxt(data, points, fmt="%.6f", header="e de", comments="")
        process("fuzzylite", "-i", engine, "-o", answers, "-of", "fld", "-d", data, "-decimals", 6)
        assert np.abs(np.loadtxt(answers, skiprows=1)[:, 2] - block(*points.T)).max() < 0.01
        process("fuzzylite", "benchmark", engine, data, 7, times)
        cells = times.read_text().split()  # its header has more columns than its row, which ends with the runs
    assert "nanoseconds" in cells
    return np.median([float(cell) for cell in cells[-7:]]) * 1e-9 / len(points)


def large_model():
    lines = ["fuzzy large {", "output y in -1..1 { partition: a, b, c, d, e }"]
    lines += [f"input x{k} in -1..1 {{ partition: a, b, c, d, e }}" for k in range(5)]
    for terms in itertools.product(range(5), repeat=5):
        condition = " and ".join(f"x{k} is {'abcde'[term]}" for k, term in enumerate(terms))
        lines.append(f"if {condition} then y is {'abcde'[round(sum(terms) / 5)]}")
    return "\n".join([*lines, "}"])


def answered_rows(block, count):
    """A column for each input, drawn evenly from its range or among its terms, without the rows that have no answer."""
    generator, columns = np.random.default_rng(0), []
    for variable in block.value.system.inputs:
        ends = variable.range or (np.inf,)
        if not np.isfinite(ends).all():
            ends = [x for term in variable.terms.values() for x in term.joints() + term.landmarks() if np.isfinite(x)]
        columns.append(generator.uniform(min(ends), max(ends), count))
    try:
        block(*columns)
    except CallError as error:
        return [np.delete(column, error.rows) for column in columns]
    return columns


def as_fll(path, folder):
    """fuzzylite's own reading of a file. If it has none, our export of it, at fuzzylite's default of 100 samples."""
    if path.suffix != ".model" and (text := process("fuzzylite", "-i", path, "-of", "fll", "-decimals", 9)).count(
        "rule:"
    ):
        return text
    try:
        process(COMMAND, "convert", path, exported := Path(folder, f"{path.name}.fll"), "--dialect", "pyfuzzylite")
    except subprocess.CalledProcessError:
        return None
    return re.sub(r"(defuzzifier: \w+) 1000", r"\1 100", exported.read_text())


def fuzzylite_cpu(fll, block, columns, folder):
    """The CPU time of a row. Taking off that of one run leaves out starting and reading."""
    engine, data, count = Path(folder, "a.fll"), Path(folder, "in.fld"), 5000
    engine.write_text(fll)
    np.savetxt(data, np.transpose(columns)[:count], fmt="%.9f", header=" ".join(block.inputs), comments="")

    def cpu(runs):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        process("fuzzylite", "benchmark", engine, data, runs, times := Path(folder, f"{runs}.tsv"))
        assert "nanoseconds" in times.read_text()  # fuzzylite ends with status 0 even if it fails.
        times.unlink()
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before

    return (cpu(21) - cpu(1)) / (20 * count)


def our_cpu(block, columns):
    """The median CPU time of a row, over a quarter of a second."""
    times = []
    while len(times) < 3 or sum(times) < 0.25:
        start = time.process_time()
        block(*columns)
        times.append(time.process_time() - start)
    return statistics.median(times) / len(columns[0])


def with_settings(columns, folder):
    """A row for each setting, with triangles and with Gaussians for output terms."""
    for has_gaussians, (name, change) in itertools.product((False, True), SETTINGS.items()):
        (path := Path(folder, "changed.fll")).write_text(fll := surface_as_fll(has_gaussians).replace(*change))
        block, work = rulelang.load(path).main, f"`{name}`{', Gaussian outputs' * has_gaussians}"
        yield against(work, our_cpu(block, columns), "fuzzylite", fuzzylite_cpu(fll, block, columns, folder))


def collection(place):
    """The table for a folder of systems, slowest first, and its summary."""
    measured, unread = [], []
    with tempfile.TemporaryDirectory() as folder:
        for path in sorted(each for each in place.iterdir() if each.suffix in (".fis", ".fll", ".fcl", ".model")):
            block = rulelang.load(path).main
            columns = answered_rows(block, ROWS)
            shared = seconds(partial(block, *columns), runs=11) / len(columns[0])
            with one_core():
                ours, fll = our_cpu(block, columns), as_fll(path, folder)
                if fll:
                    measured.append((path.name, ours, shared, fuzzylite_cpu(fll, block, columns, folder)))
                else:
                    unread.append(f" fuzzylite can't run `{path.name}`, which takes {duration(ours)}.")
    measured.sort(key=lambda each: each[3] / each[1])
    alone, together = ([each[3] / each[k] for each in measured] for k in (1, 2))
    rows = [
        (*against(f"`{name}`", ours, "fuzzylite", theirs), figure(theirs / shared))
        for name, ours, shared, theirs in measured
    ]
    cores = len(os.sched_getaffinity(0))
    return f"""
On {len(rows)} systems from other people's files, a batch on one core is a median of {figure(statistics.median(alone))} times faster than
in fuzzylite's C++, and at worst {figure(min(alone))} times. A large batch uses every core by default, and fuzzylite uses one.
On {cores} cores the median is {figure(statistics.median(together))} times, and the worst {figure(min(together))}.

Inputs are uniform and random, and times on one core are CPU times for a row. fuzzylite takes as many samples as the file says,
or else 100. Where it can't read a file, it runs our export.{"".join(unread)}
Set `FUZZY_SYSTEMS` to a folder of systems to measure your own.

{table((*COMPARISON, f"Times faster on {cores} cores"), rows)}
"""


def section():
    surface, gaussian = rulelang.loads(SURFACE).main, rulelang.loads(gaussian_surface()).main
    e, de = np.random.default_rng(0).uniform(-1, 1, (2, ROWS))
    path, large = ROOT / "models/fuzzy/surface.model", large_model()
    all_cores = seconds(lambda: surface(e, de), runs=21) / ROWS
    with one_core(), tempfile.TemporaryDirectory() as folder:
        fll, data = Path(folder, "surface.fll"), Path(folder, "rows.csv")
        fll.write_text(surface_as_fll())
        np.savetxt(data, np.c_[e, de], fmt="%.6f", delimiter=",", header="e,de", comments="")
        peers = peer("fuzzy_peers.py", fll)
        assert all(abs(each["answer"] - surface(0.3, -0.1)) < 0.01 for each in peers.values())
        row, their_row = seconds(lambda: surface(e, de), runs=21) / ROWS, fuzzylite_row(surface_as_fll(), surface)
        timer = timeit.Timer("surface(e=0.3, de=-0.1)", globals={"surface": surface})
        call = seconds(lambda: timer.timeit(100_000)) / 100_000
        curved = seconds(lambda: gaussian(e, de), runs=3) / ROWS
        their_curved = fuzzylite_row(surface_as_fll(has_gaussian_outputs=True), gaussian)
        settings = list(with_settings([e[:100_000], de[:100_000]], folder))
        start, imports = paired(
            lambda: process(COMMAND, "run", ROOT / "models/tipper.model"),
            lambda: process(sys.executable, "-c", "import numpy, lark, typer"),
        )
        first_answer = seconds(lambda: rulelang.loads(large).main(0.1, 0.2, 0.3, 0.4, 0.5), runs=3)
        large_block = rulelang.loads(large).main
        columns = np.random.default_rng(0).uniform(-1, 1, (5, ROWS))
        large_row = seconds(lambda: large_block(*columns), runs=5) / ROWS
        whole_file = seconds(
            lambda: process(COMMAND, "run", path, "--data", data, "--out", Path(folder, "o.csv")), runs=3
        )
    grown, answers = map(float, process(sys.executable, "-P", "-c", MEMORY, path).split())
    rows = [
        against("a row of a batch", row, "fuzzylite 6 (C++)", their_row),
        *(against("a row of a batch", row, name, each["row"]) for name, each in peers.items()),
        against(
            f"a row of a batch, on {len(os.sched_getaffinity(0))} cores", all_cores, "fuzzylite, on one", their_row
        ),
        against("one call from Python, by keyword", call, "fuzzylite's row, in C++", their_row),
        *(against("one call from Python, by keyword", call, name, each["call"]) for name, each in peers.items()),
        against("a row with Gaussian output terms", curved, "fuzzylite", their_curved),
        against("`rulelang run` of the tipper, whole process", start, "`import numpy, lark, typer`", imports),
    ]
    return f"""
The system is [the 49-rule surface](../models/fuzzy/surface.model), on uniform random inputs, with input checks on.
Our answers are exact. The fuzzylites sample the output at 100 points, the C++ default, and scikit-fuzzy at 121.
Batches use the processor's widest vectors. With AVX2 alone, our lead on one core is about 60% of that with AVX-512.

{table(COMPARISON, rows)}

- 3,125 rules written as sentences take {duration(first_answer)} from text to the first native answer, and
  {duration(large_row)} for a row of a batch.
- A CSV file of a million rows takes {duration(whole_file)} through `rulelang run --data --out`.
- A batch of ten million rows raises peak memory by {figure(grown)} MiB; its answers take {figure(answers)} MiB.

With one setting changed, these are the CPU times for a row of a batch of 100,000:

{table(COMPARISON, settings)}
{collection(Path(os.environ["FUZZY_SYSTEMS"])) if "FUZZY_SYSTEMS" in os.environ else ""}"""
