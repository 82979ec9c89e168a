"""What the benchmarks share: timing, the peers' environment, and tables."""

import json
import os
import statistics
import subprocess
import sys
import time
import venv
from contextlib import contextmanager
from pathlib import Path

HERE = Path(__file__).parent
ROOT = HERE.parent
COMMAND = Path(sys.executable).with_name("rulelang")


def seconds(work, runs=7):
    """The median wall time of `work()`, after one run to warm up."""
    work()
    return statistics.median(_once(work) for _ in range(runs))


def paired(ours, theirs, runs=11):
    """The median wall times of two jobs run in turn, so that a drift of the machine's speed touches both."""
    ours(), theirs()
    return tuple(map(statistics.median, zip(*((_once(ours), _once(theirs)) for _ in range(runs)), strict=True)))


def _once(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def process(*words):
    """Run a command with Python's bytecode cache on, as it is for users, and give its output."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    return subprocess.run(list(map(str, words)), env=environment, capture_output=True, text=True, check=True).stdout


@contextmanager
def one_core():
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def peer(script, *arguments):
    """Run a script of `peers/` in the peers' own environment, made on first use, and read the JSON that it prints.

    A script that has requirements of its own, in a `.txt` file beside it, gets an environment of its own.
    """
    home, wanted = ROOT / f".venv-{Path(script).stem}", (HERE / "peers" / script).with_suffix(".txt")
    if not wanted.exists():
        home, wanted = ROOT / ".venv-peers", HERE / "peers/requirements.txt"
    installed = home / "requirements.txt"
    if not installed.exists() or installed.read_text() != wanted.read_text():
        venv.create(home, symlinks=True, with_pip=True)
        process(home / "bin/python", "-m", "pip", "install", "-r", wanted)
        installed.write_text(wanted.read_text())
    return json.loads(process(home / "bin/python", HERE / "peers" / script, *arguments))


def duration(value):
    unit, name = next((each for each in ((1, "s"), (1e-3, "ms"), (1e-6, "µs")) if value >= each[0]), (1e-9, "ns"))
    return f"{figure(value / unit)} {name}"


def figure(value):
    return f"{float(f'{value:.3g}'):,g}"


def against(work, ours, peer_name, theirs):
    """A row for `COMPARISON`."""
    ratio = f"{figure(theirs / ours)} times faster" if ours < theirs else f"{figure(ours / theirs)} times slower"
    return work, duration(ours), peer_name, duration(theirs), ratio


COMPARISON = ("Work", "rulelang", "Peer", "Its time", "rulelang is")


def table(header, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ("---",) * len(header), *rows))
