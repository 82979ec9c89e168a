"""Long work shows a line on a terminal, and nowhere else."""

import io
import sys
import time

import pytest

import rulelang
from rulelang.cli.common import tell
from rulelang.stdlib.progress import WATCHED, Stage, counting, share_done
from rulelang.support import progress
from rulelang.support.source import Diagnostic

SEARCH = "extern f(x)\nevolve lowest { gene x in 0..1; minimize: f(x); population: 4; generations: 3 }"


@pytest.fixture
def terminal(monkeypatch):
    """Call it in the test, since pytest sets standard error anew after the fixtures."""

    def opened(is_terminal=True, patience=0):
        stream = io.StringIO()
        stream.isatty = lambda: is_terminal
        monkeypatch.setattr(sys, "stderr", stream)
        monkeypatch.setattr(progress, "PATIENCE", patience)
        monkeypatch.setattr(progress, "REDRAWING", 0.002)
        return stream

    return opened


def wait_for(text, stream):
    end = time.monotonic() + 30
    while text not in stream.getvalue():
        assert time.monotonic() < end, stream.getvalue()
        time.sleep(0.002)


def test_inner_steps_fill_a_step_of_the_outer_loop(terminal):
    stream, shares = terminal(), []
    with progress.working("score"):
        for fold in counting("fold", range(2)):
            for epoch in counting("epoch", range(5)):
                shares.append(share_done(WATCHED.get()))
                if (fold, epoch) == (1, 2):
                    wait_for("fold 2 of 2, epoch 3 of 5", stream)
    assert shares == pytest.approx([each / 10 for each in range(10)])
    assert "score  70%|" in stream.getvalue()
    assert not stream.getvalue().rstrip("\r").rpartition("\r")[2].strip()  # The line is wiped.


def test_work_that_is_not_counted_shows_its_name_and_time_and_gives_way_to_a_message(terminal):
    stream = terminal()
    with progress.working("reading {a}\x1b.csv"):
        wait_for("reading {a} .csv 00:0", stream)
        tell(Diagnostic("a.csv", "Odd."))
    assert "\ra.csv: error: Odd.\n" in stream.getvalue()


def test_a_loop_that_ends_early_leaves_no_stage(terminal):
    terminal(patience=60)
    with progress.working("job"):
        for _ in counting("epoch", range(5)):
            break
        assert [each.note for each in WATCHED.get()] == ["job"]


@pytest.mark.parametrize(("is_terminal", "patience"), [(False, 0), (True, 60)])
def test_a_pipe_and_quick_work_show_nothing(terminal, is_terminal, patience):
    stream = terminal(is_terminal, patience)
    rulelang.loads(SEARCH, functions={"f": lambda x: time.sleep(0.001) or x})["lowest"]
    assert stream.getvalue() == ""


def test_a_search_shows_its_best_so_far(terminal):
    stream = terminal()

    def f(x):
        if any(each.done for each in WATCHED.get() or ()):
            wait_for(", best ", stream)
        return x

    rulelang.loads(SEARCH, functions={"f": f})["lowest"]
    assert ", best " in stream.getvalue()
    assert "\rlowest " in stream.getvalue()


@pytest.mark.parametrize("period", ["", "period: 1;"], ids=["continuous", "sampled"])
def test_a_run_with_a_dead_time_shows_its_steps_and_can_be_stopped_between_them(period, monkeypatch):
    def clock():
        if "step 2 of 1,000,001" in [each.note for each in WATCHED.get()]:
            raise KeyboardInterrupt
        return time.perf_counter()

    monkeypatch.setattr("rulelang.blocks.simulate.stepping.perf_counter", clock)
    model = rulelang.loads(
        f"system p {{ {period} input u; output y = transfer(exp(-30 * s), u) }}\n"
        "simulate run { time: 0..1e6; step: 1; p.u = 1 }",
        engine="numpy",
    )
    token = WATCHED.set([Stage()])
    with pytest.raises(KeyboardInterrupt):
        model["run"]
    WATCHED.reset(token)
