"""What glassnet raises and warns, and the checks that word the commonest mistakes."""

import difflib
import math
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from numbers import Integral, Real


class GlassnetError(ValueError):
    """A mistake in the data, a file or an option. The message is one line: the cause, then the cure."""


class DivergenceError(GlassnetError):
    """Training made the loss explode."""


class Interrupted(KeyboardInterrupt):
    """The message says what was kept."""


class DataWarning(UserWarning):
    """Something in the data was left out, or is unlike anything seen in training."""


def listed(names: Iterable[object], most: int = 8) -> str:
    """Names quoted for a message, cut short so that it stays one line."""
    quoted = [repr(name if len(name) <= 40 else name[:39] + "…") for name in map(str, names)]
    return ", ".join(quoted[:most]) + (f" and {len(quoted) - most:,} more" if len(quoted) > most else "")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def interruption_notice(path: object) -> str:
    return f"{path} is from a run that was interrupted, so it has no scores and may be undertrained."


def suggestion(name: object, choices: Collection[str], most: int = 8) -> str:
    """The second half of a message about a name that is not among `choices`."""
    close = difflib.get_close_matches(str(name), list(choices), n=1)
    return f"did you mean {close[0]!r}?" if close else f"choose from {listed(choices, most)}"


@contextmanager
def needing_extra(extra: str, work: str, *packages: str) -> Iterator[None]:
    """Around the import of what needs those optional packages."""
    try:
        yield
    except ModuleNotFoundError as error:
        if str(error.name).partition(".")[0] not in packages:
            raise
        raise GlassnetError(
            f'{work} needs the {extra} extra; run `pip install {" ".join(packages)}`, or install ".[{extra}]"'
        ) from None


def check_choice(what: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise GlassnetError(f"unknown {what} {value!r}; {suggestion(value, choices)}")


def check_range(what: str, value: object, low: float = 0, below: float = math.inf) -> None:
    """Refuse anything but a number with low ≤ value < below. NaN fails."""
    if not (isinstance(value, Real) and low <= float(value) < below):
        limit = "" if below == math.inf else f" and below {below:g}"
        raise GlassnetError(f"{what} must be a number of at least {low:g}{limit}, not {value!r}")


def check_count(what: str, value: object, low: int = 1) -> None:
    if not (isinstance(value, Integral) and int(value) >= low):
        raise GlassnetError(f"{what} must be a whole number of at least {low}, not {value!r}")
