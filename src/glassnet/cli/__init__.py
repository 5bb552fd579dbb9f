"""The `glassnet` command: a file for each subcommand, with its arguments and its printing. `pipeline` does the work."""

import logging
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TextIO

from cyclopts import App, CycloptsError, MissingArgumentError, Parameter

from glassnet import __version__
from glassnet.cli.streams import prepare_streams
from glassnet.errors import DataWarning, GlassnetError, Interrupted
from glassnet.options import COMMAND, as_command_line
from glassnet.pipeline.signals import stop_as_ctrl_c_does

_INTERRUPTED = 130
_COMMANDS = {
    "train": "Train a model on a table and save it, with scores from cross-validation or a test split.",
    "predict": "Write CSV with a row for each row of data: the prediction, then each class's probability.",
    "evaluate": "Score a saved model on a table that has its target.",
    "info": "Show a saved model's scores, its threshold and the columns that it needs.",
    "columns": "Show how a file is read: each column's kind, and why.",
    "export": "Write a saved model, with its encoder and all its networks, as one ONNX graph.",
    "explain": "Work a problem line by line: each formula, the numbers put into it, and the result.",
    "quiz": "Practise on fresh problems, sit an exam, or write a sheet to print.",
    "lab": "Train a network live in the browser, open up any update, and practise.",
}

app = App(
    name="glassnet",
    help="Train a neural network on a table and predict with it, or work one by hand.",
    version=__version__,
    help_format="plaintext",
    default_parameter=Parameter(negative=()),
    print_error=False,
    exit_on_error=False,
    suppress_keyboard_interrupt=False,
    result_action="return_none",
)
for _position, (_name, _summary) in enumerate(_COMMANDS.items()):  # each is imported only when it is run
    app.command(f"glassnet.cli.{_name}:{_name}", name=_name, help=_summary, sort_key=_position)


def main() -> None:
    prepare_streams()
    stop_as_ctrl_c_does()
    status = run(sys.argv[1:])
    if status == _INTERRUPTED:  # an orderly exit would wait for the compiler's thread
        os._exit(status)
    sys.exit(status)


def run(arguments: Sequence[str]) -> int:
    """Run one command, and return its exit status."""
    try:
        with _running(as_command_line(["glassnet", *arguments])):
            app(list(arguments))
        sys.stdout.flush()
    except MissingArgumentError as error:
        if not error.argument:
            return _fail(str(error), 2)
        return _fail(f"{error.argument.name} needs a value, and none was given. See --help.", 2)
    except CycloptsError as error:
        return _fail(f"{error} See --help.", 2)
    except GlassnetError as error:
        return _fail(str(error))
    except BrokenPipeError:  # such as `| head`
        _silence(sys.stdout)
    except SystemExit as ending:  # which is how Rich meets it
        if not isinstance(ending.__context__, BrokenPipeError):
            raise
    except OSError as error:
        return _fail(f"cannot use {error.filename}: {error.strerror}" if error.filename else str(error))
    except MemoryError:
        return _fail("out of memory; use fewer rows or columns, or a smaller network")
    except Interrupted as interruption:
        return _fail(str(interruption), _INTERRUPTED)
    except KeyboardInterrupt:
        return _fail("interrupted; no file was changed", _INTERRUPTED)
    return 0


class _NoticeHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _print_notice(record.getMessage())


@contextmanager
def _running(command: str) -> Iterator[None]:
    """Print the library's warnings and log as plain lines on stderr, with options named by their flags."""
    show_other_warning = warnings.showwarning

    def show_warning(message: Warning | str, category: type[Warning], *where: Any, **more: Any) -> None:
        if issubclass(category, DataWarning):
            _print_notice(str(message))
        else:
            show_other_warning(message, category, *where, **more)

    logger = logging.getLogger("glassnet")
    level = logger.level
    handler = _NoticeHandler()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    token = COMMAND.set(command)
    try:
        with warnings.catch_warnings(action="always", category=DataWarning):
            warnings.showwarning = show_warning
            yield
    finally:
        COMMAND.reset(token)
        logger.removeHandler(handler)
        logger.setLevel(level)


def _print_notice(notice: str) -> None:
    try:
        print(notice, file=sys.stderr)
    except OSError:  # that nobody is listening is no reason to stop work
        _silence(sys.stderr)


def _silence(stream: TextIO) -> None:
    """Send a stream nowhere. Python would otherwise meet its closed pipe again when it flushes on exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _fail(message: str, status: int = 1) -> int:
    _print_notice(" ".join(["error:", *message.splitlines()]))
    return status
