from types import SimpleNamespace

import pytest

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
