"""The signals that stop a run."""

import _thread
import ctypes
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

# Besides Ctrl-C: a job scheduler's, a closed terminal's, and Ctrl-Break on Windows.
_OTHERS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]

if sys.platform == "win32":
    _CTRL_CLOSE_EVENT = 2

    def _on_console_event(event: int) -> bool:
        """Windows calls this on a thread of its own. Closing ends the process when it returns, or after 5 seconds."""
        if event == _CTRL_CLOSE_EVENT:
            _thread.interrupt_main()
            time.sleep(5)
        return False

    _CONSOLE_HANDLER = ctypes.WINFUNCTYPE(ctypes.c_int, ctypes.c_uint)(_on_console_event)


def stop_as_ctrl_c_does() -> None:
    """Make every request to stop raise KeyboardInterrupt, so that a run can save its work."""
    for number in _OTHERS:
        if signal.getsignal(number) == signal.SIG_DFL:  # and not ignored, as under nohup
            signal.signal(number, signal.default_int_handler)
    if sys.platform == "win32":  # where a closed terminal sends no signal
        ctypes.windll.kernel32.SetConsoleCtrlHandler(_CONSOLE_HANDLER, True)


@contextmanager
def ignoring_stop_signals() -> Iterator[None]:
    """People press Ctrl-C twice."""
    signals = [signal.SIGINT, *_OTHERS] if threading.current_thread() is threading.main_thread() else []
    handlers = {number: signal.signal(number, signal.SIG_IGN) for number in signals}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
