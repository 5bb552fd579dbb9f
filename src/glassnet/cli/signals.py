"""The signals that stop a command as Ctrl-C does: also a job scheduler's, and a closed terminal's."""

import contextlib
import signal
import threading
from collections.abc import Iterator

_STOPS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


def treat_as_ctrl_c() -> None:
    for number in _STOPS:
        if signal.getsignal(number) == signal.SIG_DFL:  # and not ignored, as under nohup
            signal.signal(number, signal.default_int_handler)


@contextlib.contextmanager
def undisturbed() -> Iterator[None]:
    """People press Ctrl-C twice."""
    numbers = _STOPS if threading.current_thread() is threading.main_thread() else []
    handlers = {number: signal.signal(number, signal.SIG_IGN) for number in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
