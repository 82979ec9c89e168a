"""The limit on threads for linear algebra is the host's again once the last job ends."""

import scipy.linalg  # noqa: F401 (It has a pool of its own.)
from threadpoolctl import threadpool_info, threadpool_limits

from rulelang.stdlib.threads import single_threaded


def counts():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}


def test_jobs_that_overlap_restore_the_hosts_limit():
    with threadpool_limits(2, "blas"):
        before, first, second = counts(), single_threaded(), single_threaded()
        first.__enter__()
        with second:
            first.__exit__(None, None, None)
            assert counts() <= {1}
        assert counts() == before
