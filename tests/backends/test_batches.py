import _thread
import math
import os
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from rulelang.backends.engines import compile_program
from rulelang.backends.llvm import NativeKernel
from rulelang.backends.llvm import kernel as native
from rulelang.backends.numpy import NumpyKernel
from rulelang.stdlib.graph import Buffer, Fault, LookupTable, is_finite, is_nan, loop, negation, refuse, trace


def sum_and_product(x, y):
    refuse(x < 0, Fault("input", "x", "is negative"))
    return [x + y, x * y]


@pytest.fixture(scope="module", params=["native", "numpy"])
def kernel(request):
    return compile_program(trace(sum_and_product, 2), request.param)


def assert_right(kernel, x, y):
    outputs, failed, statuses = kernel.rows([x, y], len(x))
    x, y = x.astype(float), y.astype(float)
    assert_array_equal(outputs, np.where(x < 0, np.nan, [x + y, x * y]))
    assert_array_equal(failed, np.flatnonzero(x < 0))
    assert statuses.tolist() == [1] * len(failed)


def test_every_short_length(kernel):
    for count in range(35):
        assert_right(kernel, np.arange(count) - 2.0, np.arange(count) * 0.5)


def test_any_type_and_layout(kernel):
    x = np.arange(37.0) - 3
    unaligned = np.frombuffer(b"\0" + x.tobytes(), offset=1)
    record = np.zeros(37, "u1, f8")
    record["f1"] = x
    layouts = [x[::-1], np.repeat(x, 3)[::3], np.broadcast_to(2.5, 37), unaligned, record["f1"]]
    for column in [*layouts, *(x.astype(kind) for kind in [">f8", "f4", "f2", "i8", ">i2", "?", "g", "O"])]:
        assert_right(kernel, column, x)


@pytest.mark.parametrize("cores", [1, 3])
def test_a_large_batch_on_any_number_of_cores(kernel, cores, monkeypatch):
    monkeypatch.setattr(native, "usable_cores", lambda: cores)
    monkeypatch.setattr(native, "THREAD_SECONDS", 1e-6)
    x, y = np.random.default_rng(0).uniform(-1, 20, (2, 200_003))
    assert_right(kernel, x, y.astype(np.float32))


def test_threads_share_a_kernel_from_its_first_use():
    kernel = NativeKernel(trace(sum_and_product, 2))

    def use(n):
        assert_right(kernel, np.arange(5000.0) - n, np.arange(5000.0))
        return kernel.row([n, 2.0])

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(use, range(12))) == [((n + 2, n * 2), 0) for n in range(12)]


def test_memory_beyond_the_outputs_is_small(kernel, monkeypatch):
    monkeypatch.setattr(native, "usable_cores", lambda: 2)
    columns = [np.broadcast_to(np.float32(1), 2_000_000)] * 2
    tracemalloc.start()
    outputs = kernel.rows(columns, 2_000_000).outputs
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak - outputs.nbytes < 4e6


def test_columns_of_the_wrong_length_or_number_are_refused():
    kernel = NativeKernel(trace(sum_and_product, 2))
    for columns in [np.ones(9), np.ones(8)], [np.ones(9)], [np.ones(9), np.ones((9, 1))]:
        with pytest.raises(ValueError, match="2 columns of 9 numbers"):
            kernel.rows(columns, 9)


def test_no_inputs_or_no_outputs():
    assert NativeKernel(trace(lambda: [2.5], 0)).rows([], 3).outputs.tolist() == [[2.5] * 3]
    checks_only = NativeKernel(trace(lambda x: sum_and_product(x, x)[:0], 1))
    assert checks_only.rows([np.array([1.0, -1.0])], 2).failed.tolist() == [1]


def test_a_buffer_larger_than_the_stack_and_a_large_table():
    def through_buffer(x):
        buffer = Buffer(1_200_000, 7.0)
        buffer.store(x, LookupTable(np.arange(1e6) * 2)[x])
        return [buffer[x] + buffer[x + 1]]

    kernel = NativeKernel(trace(through_buffer, 1))
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(kernel.row, [999_999.0]).result() == ((2_000_005,), 0)
        assert pool.submit(kernel.rows, [np.array([3.0, 1e9])], 2).result().outputs.tolist() == [[13, 3_999_996]]


def test_ctrl_c_stops_a_batch_that_would_take_hours():
    kernel = NativeKernel(trace(lambda x: loop(10**6, lambda _, y: [y * 0.5 + x], [x]), 1))
    kernel.rows([np.empty(0)], 0)
    before = set(threading.enumerate())
    timer = threading.Timer(0.03, _thread.interrupt_main)
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        kernel.rows([np.broadcast_to(1.0, 10**7)], 10**7)
    timer.join()
    assert set(threading.enumerate()) <= before


def test_ctrl_c_does_not_wait_for_one_long_row(monkeypatch):
    kernel = NativeKernel(trace(lambda x: loop(10**12, lambda _, y: [y * 0.5 + x], [x]), 1))
    released, finished = threading.Event(), threading.Event()

    def run(*_):
        _thread.interrupt_main()
        released.wait(10)
        finished.set()
        return []

    monkeypatch.setattr(kernel, "_run_in", run)
    with pytest.raises(KeyboardInterrupt):
        kernel.filled(np.ones((1, 100)))
    assert not finished.is_set()
    released.set()
    assert finished.wait(10)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system has no fork")
def test_a_forked_child_runs_old_kernels_and_compiles_new_ones(kernel, monkeypatch):
    monkeypatch.setattr(native, "THREAD_SECONDS", 1e-6)
    x = np.arange(70_000.0)
    assert_right(kernel, x, x)
    if (child := os.fork()) == 0:
        try:
            assert_right(kernel, x, x)
            assert_right(NativeKernel(kernel.program), x, x)
            os._exit(0)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0


def test_a_long_run_of_steps_hands_on_its_state_and_passes_over_failures():
    def running_sum(x, total, last):
        refuse(x < 0, Fault("input", "x", "is negative"))
        return [total + x, last, total + x, x]

    count = 4 * native.FEWEST_STEPS
    x, state = np.random.default_rng(0).integers(-1, 9, 2 * count)[::2], np.array([5.0, 7.0])
    batch = NativeKernel(trace(running_sum, 3)).steps([x], count, state)
    good = x[x >= 0]
    assert_array_equal(batch.failed, np.flatnonzero(x < 0))
    assert np.isnan(batch.outputs[:, x < 0]).all() and (batch.statuses == 1).all()
    assert_array_equal(batch.outputs[:, x >= 0], [5 + good.cumsum(), [7, *good[:-1]]])
    assert_array_equal(state, [5 + good.sum(), good[-1]])


@pytest.mark.parametrize("count", [2, 5])
def test_tables_that_share_an_index(count):
    columns, x = np.random.default_rng(0).random((count, 9)), np.array([*np.arange(-2, 12, 0.5), np.nan])
    program = trace(lambda x: [LookupTable(each)[x] for each in columns], 1)
    expected = columns[:, np.nan_to_num(x).clip(0, 8).astype(int)]
    assert_array_equal(NativeKernel(program).rows([x], len(x)).outputs, expected)


@pytest.mark.parametrize("seed", range(6))
def test_rare_faults_of_every_kind_are_found_among_many_good_rows(seed):
    random = np.random.default_rng(seed)
    kinds = [
        lambda x, _: is_nan(x),
        lambda x, _: abs(x) >= math.inf,
        lambda x, y: (y > 0.5) & negation(is_finite(x)),
        lambda x, y: negation(x < 1e300) & (y < 0.5),
        lambda x, _: negation(x > -1e300),
    ]
    chosen = [(kinds[kind], *random.permutation(3)[:2]) for kind in random.integers(0, len(kinds), 3 * seed + 1)]

    def formula(*x):
        for number, (kind, first, second) in enumerate(chosen):
            refuse(kind(x[first], x[second]), Fault("input", str(number), ""))
        return [x[0]]

    columns = random.random((3, 5003))
    columns.flat[random.integers(1500, columns.size, 30)] = random.choice([math.nan, math.inf, -math.inf, 1e308], 30)
    columns[:, 4000] = 1e308  # Its sum overflows, though no number in it does.
    program = trace(formula, 3)
    found, expected = (kernel(program).rows(list(columns), 5003) for kernel in (NativeKernel, NumpyKernel))
    for ours, theirs in zip(found, expected, strict=True):
        assert_array_equal(ours, theirs)
