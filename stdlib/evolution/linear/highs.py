"""HiGHS, in a process that runs this file. In ours, it would be deaf to Ctrl-C and print among our output."""

import atexit
import math
import os
import pickle
import signal
import subprocess
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

_idle: dict[int, list["subprocess.Popen[bytes]"]] = {}  # by their parent, since a fork must not share them


def solve(**arguments: Any) -> dict[str, Any]:
    """The process is kept for the next call, as starting it takes longer than most problems do."""
    idle, pipe = _idle.setdefault(os.getpid(), []), subprocess.PIPE
    try:
        worker = idle.pop()
    except IndexError:
        worker = subprocess.Popen([sys.executable, "-P", __file__], stdin=pipe, stdout=pipe)
    assert worker.stdin and worker.stdout
    try:
        pickle.dump(arguments, worker.stdin)
        worker.stdin.flush()
        result: dict[str, Any] = pickle.load(worker.stdout)
    except BaseException as error:
        _end(worker)
        if isinstance(error, EOFError | BrokenPipeError):
            raise ChildProcessError("The process of the linear solver ended early.") from error
        raise
    idle.append(worker)
    return result


def _end(worker: "subprocess.Popen[bytes]") -> None:
    with suppress(BrokenPipeError), worker:
        worker.kill()


@atexit.register
def _end_idle() -> None:
    for worker in _idle.pop(os.getpid(), []):
        _end(worker)


def _solved(columns: Any, rows: Any, is_whole: Any, start: Any, options: dict[str, float]) -> dict[str, Any]:
    """The columns have costs and two bounds. The rows have two bounds, and then the arrays of a matrix by rows."""
    from highspy import Highs, HighsModelStatus, MatrixFormat, ObjSense

    solver: Any = Highs()  # type: ignore[no-untyped-call]
    sizes = len(columns[0]), len(rows[0]), len(rows[-1])
    for name, value in {"output_flag": False, "mip_rel_gap": 0.0, **options}.items():
        solver.setOptionValue(name, value)
    solver.passModel(*sizes, MatrixFormat.kRowwise, ObjSense.kMinimize, 0.0, *columns, *rows, is_whole)
    if start is not None and is_whole.any():
        solver.setSolution(len(start), range(len(start)), start)
    solver.run()
    status, info, solution = solver.getModelStatus(), solver.getInfo(), solver.getSolution()
    is_optimal, is_infeasible = status == HighsModelStatus.kOptimal, status == HighsModelStatus.kInfeasible
    bound = info.mip_dual_bound if is_whole.any() and info.valid else -math.inf
    return {
        "point": solution.col_value if solution.value_valid and (is_optimal or is_whole.any()) else None,
        "bound": math.inf if is_infeasible else info.objective_function_value if is_optimal else bound,
        "nodes": max(0, info.mip_node_count),
        "is_final": is_optimal or is_infeasible,
    }


def _serve() -> None:
    """A thread solves, so that this one can see the parent end and leave no long search behind."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)

    def answer(arguments: dict[str, Any]) -> None:
        try:
            pickle.dump(_solved(**arguments), answers)
            answers.flush()
        except Exception:  # noqa: BLE001 - the parent would otherwise wait for ever
            traceback.print_exc()
            os._exit(1)

    solver = ThreadPoolExecutor(1)
    with suppress(EOFError):
        while True:
            solver.submit(answer, pickle.load(sys.stdin.buffer))
    os._exit(0)


if __name__ == "__main__":
    _serve()
