"""Keeps linear algebra to one thread, in work that is made of many small products."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib import import_module
from typing import Any

_LOCK, _LIMIT = threading.Lock(), ExitStack()
_users = 0


@cache
def _pools() -> Any:
    from threadpoolctl import ThreadpoolController

    import_module("scipy.linalg")  # Only a library that is loaded can be limited.
    return ThreadpoolController()


@contextmanager
def single_threaded() -> Iterator[None]:
    """NumPy and SciPy each have a pool of threads that spin between calls, so together they are slower than one thread.

    The limit holds for the whole process, and so the last user to leave lifts it.
    """
    global _users
    with _LOCK:
        if not _users:
            _LIMIT.enter_context(_pools().limit(limits=1, user_api="blas"))
        _users += 1
    try:
        yield
    finally:
        with _LOCK:
            _users -= 1
            if not _users:
                _LIMIT.close()
