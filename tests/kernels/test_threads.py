import multiprocessing
import os
import threading
import time

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from gpubench.backends.cpu.backend import CpuBackend
from gpubench.backends.threads import one_blas_thread, run_tasks


def nested_products():
    found = []
    run_tasks(lambda a: run_tasks(lambda b: found.append(a * b), range(5)), range(7))
    return sorted(found)


def test_tasks_may_run_tasks_and_each_runs_once():
    assert nested_products() == sorted(a * b for a in range(7) for b in range(5))


def test_with_little_memory_blocks_run_one_at_a_time(monkeypatch):
    backend, users = CpuBackend(), set()
    monkeypatch.setattr(backend, "free_bytes", lambda: 4 * backend.block_bytes)
    backend.run_blocks(lambda _: users.add(threading.get_ident()) or time.sleep(0.001), range(20))
    assert users == {threading.get_ident()}


@pytest.mark.parametrize("faulty", range(4))
def test_an_error_on_any_thread_reaches_the_caller(faulty):
    with pytest.raises(ZeroDivisionError):
        run_tasks(lambda task: 1 / (task - faulty), range(4))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_forked_child_can_run_tasks():
    expected = nested_products()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(nested_products).get(600) == expected


def test_the_callers_blas_threads_come_back_when_the_last_user_leaves():
    def counts():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(2):
        before = counts()
        with one_blas_thread:
            with one_blas_thread:
                pass
            assert counts() <= {1}
        assert counts() == before
