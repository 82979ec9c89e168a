"""Rosters and a job shop, written as a user would, beside models made by hand for HiGHS and CP-SAT."""

import json
import os
import re
import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import HERE, duration, figure, one_core, peer, process, table

TITLE = "Linear problems"
ROSTER = """
def window(days, size) = [sum(days[day:day + size]) for day in indexes(len(days) - size + 1)]
evolve ward {
  gene shift[12, 28] in {off, early, late, night}
  works = shift != "off"
  minimize: sum(works * dislike)
  require sum(shift == "early", axis: 0) >= 3, sum(shift == "late", axis: 0) >= 3, sum(shift == "night", axis: 0) >= 2
  require 18 <= sum(works, axis: 1) <= 20, sum(shift == "night", axis: 1) <= 5
  require [window(days, 6) for days in works] <= 5
  require not (shift[:, :-1] == "night" and shift[:, 1:] in {"early", "late"})
}
"""
SHOP = """
const step = indexes(len(job))
evolve shop {
  gene begin[len(job)] in integers(0..sum(hours))
  end = begin + hours
  minimize: max(end)
  require all(job[1:] != job[:-1] or begin[1:] >= end[:-1])
  require [step == i or machine != machine[i] or end <= begin[i] or begin >= end[i] for i in step]
}
"""
# Fisher and Thompson's instance.
FT06 = {
    "job": np.arange(6).repeat(6).tolist(),
    "machine": [int(each) for each in "201354124503235014102345214503135042"],
    "hours": [int(each, 11) for each in "13673685aaa4548917555389935431339a41"],
}
PROBLEMS = {
    **{
        f"a 12 by 28 roster, seed {seed}": (
            "roster",
            ROSTER,
            {"dislike": np.random.default_rng(seed).integers(1, 10, (12, 28)).tolist()},
        )
        for seed in (1, 2)
    },
    "job shop ft06": ("shop", SHOP, FT06),
}


def measured(work, *arguments):
    """Its answer, and the CPU time of the processes that it runs."""
    before = sum(os.times()[2:4])
    return work(*arguments), sum(os.times()[2:4]) - before


def ours(text, given):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "linear.model")
        path.write_text("".join(f"const {name} = {each}\n" for name, each in given.items()) + text)
        report = process(sys.executable, "-m", "rulelang", "run", path)
    return re.search(r"least value (\S+)", report)[1] + ", proved" * ("had proved" in report)


def highs(*arguments):
    """It runs in our own environment, so that both sides have one version of the solver."""
    return int(process(sys.executable, HERE / "peers/linear_peers.py", "HiGHS", *arguments))


def section():
    rows = []
    peer(
        "linear_peers.py", "CP-SAT", "shop", json.dumps({"job": [0], "machine": [0], "hours": [1]})
    )  # It installs them.
    with one_core():
        for title, (problem, text, given) in PROBLEMS.items():
            runs = [
                measured(ours, text, given),
                measured(highs, problem, json.dumps(given)),
                measured(peer, "linear_peers.py", "CP-SAT", problem, json.dumps(given)),
            ]
            ratio = figure(runs[0][1] / min(seconds for _, seconds in runs[1:]))
            rows.append((title, *(f"{value} in {duration(seconds)}" for value, seconds in runs), ratio))
    return f"""
The rosters have the rules of `models/evolution/roster.model`, at a larger size and with random dislikes. The peers get models
made by hand for them, and prove their answers. Each time is the CPU time of one whole command, with start-up.

{table(("Problem", "rulelang", "HiGHS", "CP-SAT", "Our time, over the quicker peer's"), rows)}
"""
