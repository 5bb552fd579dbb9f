from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from threadpoolctl import threadpool_info

from glassnet import threads


@pytest.mark.parametrize(
    ("environment", "expected"),
    [({}, 8), ({"VECLIB_MAXIMUM_THREADS": "2"}, 2), ({"OMP_NUM_THREADS": "1"}, 1), ({"OMP_NUM_THREADS": "4,2"}, 8)],
)
def test_a_workers_limit_holds_where_no_blas_can_be_seen(monkeypatch, environment, expected):
    monkeypatch.setattr(threads, "_machine", lambda: (SimpleNamespace(lib_controllers=[]), 8))
    monkeypatch.setattr("os.environ", environment)
    assert threads.thread_count(None) == expected
    assert threads.thread_count(3) == 3


def test_the_last_thread_to_need_one_blas_thread_lifts_the_limit():
    before = threadpool_info()
    first = threads.one_blas_thread()
    second = threads.one_blas_thread()
    with ThreadPoolExecutor(1) as other:
        first.__enter__()
        other.submit(second.__enter__).result()
        first.__exit__(None, None, None)
        assert all(each.num_threads == 1 for each in threads._machine()[0].lib_controllers)
        other.submit(second.__exit__, None, None, None).result()
        assert threadpool_info() == before
