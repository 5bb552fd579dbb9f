"""The standard streams, made to behave alike on every system."""

import errno
import io
import sys
from typing import Any, TextIO


def prepare_streams() -> None:
    """Use UTF-8 for pipes and files. On Windows they would have a code page, which lacks Greek and most labels."""
    if isinstance(sys.stdin, io.TextIOWrapper) and not sys.stdin.isatty():
        sys.stdin.reconfigure(encoding="utf-8-sig", errors="replace")
    sys.stdout = _for_writing(sys.stdout)
    sys.stderr = _for_writing(sys.stderr)


def _for_writing(stream: TextIO) -> TextIO:
    if not isinstance(stream, io.TextIOWrapper):
        return stream
    if sys.platform == "win32" and not stream.isatty():
        pipe = io.BufferedWriter(_WindowsPipe(stream.fileno(), "w", closefd=False))
        stream = io.TextIOWrapper(pipe, "utf-8", line_buffering=stream.line_buffering or stream.write_through)
    # A label may have letters that a terminal's encoding lacks.
    stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors="backslashreplace")
    return stream


class _WindowsPipe(io.FileIO):
    """Raises BrokenPipeError once its reader has gone, which Windows reports as an invalid argument."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if error.errno == errno.EINVAL:
                raise BrokenPipeError(errno.EPIPE, "Broken pipe") from None
            raise
