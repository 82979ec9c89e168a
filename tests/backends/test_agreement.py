"""Plain Python, NumPy and both native entries agree on random programs."""

import math
import platform

import llvmlite.binding as llvm
import numpy as np
import pytest
from backends.random_programs import INPUTS, Plain, columns, formula
from numpy.testing import assert_array_equal

from rulelang.backends.llvm import NativeKernel, lowering
from rulelang.backends.llvm import kernel as native
from rulelang.backends.llvm.machine import Processor
from rulelang.backends.numpy import NumpyKernel
from rulelang.stdlib.graph import minimum, trace
from rulelang.stdlib.graph.splines import Splines

ROWS = 43
SPLINES = Splines(np.zeros(1, int), np.zeros(3, int), np.array([0, 1, 1.01]), np.linspace(0, 1, 48).reshape(3, 8, 2))


def with_splines(seed):
    return trace(lambda *x: [*formula(seed, rounded=True)(*x), *SPLINES(x[0], minimum(9.0, abs(x[1])))], INPUTS)


def assert_rows_match_batch(kernel, data, batch):
    statuses = dict(zip(batch.failed, batch.statuses, strict=True))
    for position, inputs in enumerate(zip(*data, strict=True)):
        outputs, status = kernel.row(inputs)
        assert status == statuses.get(position, 0)
        if not status:
            assert list(map(repr, outputs)) == list(map(repr, batch.outputs[:, position].tolist()))


@pytest.mark.parametrize("seed", range(30))
def test_numpy_agrees_with_plain_python(seed):
    program, data = trace(formula(seed), INPUTS), columns(seed, 12)
    batch = NumpyKernel(program).rows(data, 12)
    faults = {row: program.faults[status - 1] for row, status in zip(batch.failed, batch.statuses, strict=True)}
    for position, inputs in enumerate(np.transpose(data).tolist()):
        plain = Plain()
        expected = formula(seed, plain)(*inputs)
        assert faults.get(position) == plain.fault
        assert_array_equal(batch.outputs[:, position], np.nan if plain.fault else expected)


@pytest.mark.parametrize("seed", range(16))
def test_native_agrees_with_numpy(seed, monkeypatch):
    if seed % 2:
        monkeypatch.setattr(lowering, "SEGMENT", 7)
    program, data = trace(formula(seed), INPUTS), columns(seed, ROWS)
    monkeypatch.setattr(native, "DRAFT_SHARE", math.inf if seed % 4 < 2 else 0)
    kernel = NativeKernel(program)
    batch = kernel.rows(data, ROWS)
    for found, expected in zip(batch, NumpyKernel(program).rows(data, ROWS), strict=True):
        assert_array_equal(found, expected)
    assert_rows_match_batch(kernel, data, batch)


@pytest.mark.parametrize("seed", range(100, 104))
def test_one_row_has_the_bits_of_a_batch_with_rounded_functions_too(seed, monkeypatch):
    program, data = trace(formula(seed, rounded=True), INPUTS), columns(seed, ROWS)
    kernels = []
    for share in (0, math.inf) if seed % 2 else (math.inf, 0):  # one is a draft, and the other is optimized
        monkeypatch.setattr(native, "DRAFT_SHARE", share)
        kernels.append(NativeKernel(program))
    assert_rows_match_batch(kernels[0], data, kernels[1].rows(data, ROWS))


@pytest.mark.skipif(platform.machine().lower() not in ("x86_64", "amd64"), reason="names an x86 processor")
@pytest.mark.parametrize("seed", [104, 105])
def test_a_processor_with_narrow_vectors_and_no_fused_multiply(seed):
    program, data = with_splines(seed), columns(seed, ROWS)
    kernel = NativeKernel(program, Processor("x86-64", ""))
    batch = kernel.rows(data, ROWS)
    np.testing.assert_allclose(batch.outputs, NumpyKernel(program).rows(data, ROWS).outputs, rtol=1e-9)
    assert_rows_match_batch(kernel, data, batch)


@pytest.mark.parametrize(
    ("triple", "processor"),
    [
        ("x86_64-pc-windows-msvc-elf", Processor("skylake-avx512", "+avx,+fma,+avx512f")),
        ("x86_64-unknown-linux-gnu", Processor("sandybridge", "+avx")),
        ("arm64-apple-darwin", Processor("apple-m1", "+neon")),
    ],
)
def test_the_code_suits_other_systems(triple, processor):
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    try:
        target = llvm.Target.from_triple(triple)
    except RuntimeError:
        pytest.skip("this LLVM was built without that target")
    machine = target.create_target_machine(cpu=processor.name, features=processor.features, opt=0, jit=True)
    kernel = NativeKernel(with_splines(104), processor)
    for kept in (None, 0):
        module = llvm.parse_assembly(f'target datalayout = "{machine.target_data}"\n{kernel.text(kept)}')
        module.verify()
        assert b"entry" in machine.emit_object(module)
