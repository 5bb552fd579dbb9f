"""The `glassnet` command: arguments and printing only. Each command imports what it needs, to start quickly."""

import io
import logging
import os
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, MissingArgumentError, Parameter

from glassnet import __version__
from glassnet.cli.columns import columns
from glassnet.cli.learn import explain, quiz
from glassnet.cli.printing import notify, silence
from glassnet.cli.reporting import ARGUMENTS
from glassnet.cli.signals import treat_as_ctrl_c
from glassnet.cli.train import train
from glassnet.cli.use import evaluate, export, predict
from glassnet.errors import GlassnetError, Interrupted

_INTERRUPTED = 130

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
app.command(train, sort_key=1)
app.command(predict, sort_key=2)
app.command(evaluate, sort_key=3)
app.command(columns, sort_key=4)
app.command(export, sort_key=5)
app.command(explain, sort_key=6)
app.command(quiz, sort_key=7)


def run(arguments: Sequence[str]) -> int:
    """Run one command, and return its exit status."""
    logger, handler = logging.getLogger("glassnet"), logging.StreamHandler()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        ARGUMENTS.set(arguments)
        app(list(arguments))
        sys.stdout.flush()
    except MissingArgumentError as error:
        return _fail(
            f"{error.argument.name} needs a value, and none was given. See --help." if error.argument else str(error), 2
        )
    except CycloptsError as error:
        return _fail(f"{error} See --help.", 2)
    except GlassnetError as error:
        return _fail(str(error))
    except BrokenPipeError:  # such as `| head`
        silence(sys.stdout)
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
    finally:
        logger.removeHandler(handler)
    return 0


def _fail(message: str, status: int = 1) -> int:
    notify(" ".join(["error:", *message.splitlines()]))
    return status


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a label may have letters that the console's encoding lacks
        sys.stdout.reconfigure(errors="backslashreplace")
    treat_as_ctrl_c()
    status = run(sys.argv[1:])
    if status == _INTERRUPTED:  # an orderly exit would wait for the compiler's thread
        os._exit(status)
    sys.exit(status)
