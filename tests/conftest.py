import gc
import os
import signal
import sys

import pytest

# Hundreds of tests start the command, and without cached bytecode each start would compile all that it imports.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False

# The tests already run on every core, where the idle threads of BLAS would only spin against them.
os.environ.setdefault("OMP_NUM_THREADS", "1")

# The collector would keep searching all that the imports and the earlier tests have made.
gc.set_threshold(10_000)

# A shell's background job ignores Ctrl-C, and the tests of it would then never end.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_finish():
    """The modules and the tests themselves last to the end, so no collection need search them."""
    gc.freeze()


@pytest.fixture
def as_drafts(monkeypatch):
    """For tests whose programs each run a few rows once, which would never repay optimizing them."""
    monkeypatch.setattr("rulelang.backends.llvm.kernel.LIKELY_BATCHES", 0)
