"""What glassnet raises and warns, and the checks that word the commonest mistakes."""

import difflib
import inspect
import math
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Self, TypeAlias

Notify: TypeAlias = Callable[[str], None]  # takes a one-line notice for the user


class GlassnetError(ValueError):
    """A mistake in the data, a file or an option. The message is one line: the cause, then the cure.

    Examples
    --------
    >>> import glassnet
    >>> try:
    ...     glassnet.read_table("nowhere.csv")
    ... except glassnet.GlassnetError as error:
    ...     print(error)
    there is no file 'nowhere.csv'; check its name and folder
    """


class DivergenceError(GlassnetError):
    """Training made the loss explode. The message names the epoch and the learning rate.

    Examples
    --------
    >>> import glassnet
    >>> model = glassnet.TabularRegressor(solver="sgd", learning_rate=50)
    >>> try:
    ...     model.fit([[x / 7] for x in range(100)], range(100))
    ... except glassnet.DivergenceError:
    ...     print("try a lower rate")
    try a lower rate
    """


class DataWarning(UserWarning):
    """Something in the data was left out, is unlike anything seen in training, or may flatter the scores.

    Examples
    --------
    >>> import warnings, glassnet
    >>> with warnings.catch_warnings(action="ignore", category=glassnet.DataWarning):
    ...     model = glassnet.TabularClassifier().fit([[0.1], [0.5], [0.9]], ["no", None, "yes"])
    """


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, with a message that says what was kept."""

    result: Any = None  # of `train`, if that was already complete


class OutputError(GlassnetError):
    """Training is complete, but the report or the predictions could not be written."""

    result: Any = None


def warn(notice: str) -> None:
    """Issue a `DataWarning` that points at the user's own line."""
    package = str(Path(__file__).parent)
    level = 1
    frame = inspect.currentframe()
    while frame and frame.f_code.co_filename.startswith(package):
        level += 1
        frame = frame.f_back
    warnings.warn(str(notice), DataWarning, stacklevel=level)


def ignore(notice: str) -> None:
    """Drop a notice, as on a second pass over the same rows."""


class CountedNotice(str):
    """A notice with a count in it, which a `NoticeCollector` can add up. What follows may quote the first case."""

    pieces: tuple[str, int, str, str]

    def __new__(cls, before: str, count: int, noun: str, after: str = ".") -> Self:
        notice = super().__new__(cls, f"{before} {counted(count, noun)}{after}")
        notice.pieces = before, int(count), noun, after
        return notice

    def __getnewargs__(self) -> tuple[str, int, str, str]:  # type: ignore[override]
        return self.pieces


class NoticeCollector:
    """Collects the notices of a table's partitions, so that each is given once, with the counts added up."""

    def __init__(self) -> None:
        self._by_subject: dict[object, str] = {}

    def __call__(self, notice: str) -> None:
        if not isinstance(notice, CountedNotice):
            self._by_subject[notice] = notice
            return
        before, count, noun, after = notice.pieces
        earlier = self._by_subject.get((before, noun))
        if isinstance(earlier, CountedNotice):
            _, earlier_count, _, after = earlier.pieces
            count += earlier_count
        self._by_subject[before, noun] = CountedNotice(before, count, noun, after)

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_subject.values())

    def send_to(self, notify: Notify) -> None:
        for notice in self:
            notify(notice)


def listed(names: Iterable[object], most: int = 8) -> str:
    """Quote names for a message, cut short so that it stays one line."""
    quoted = [repr(name if len(name) <= 40 else name[:39] + "…") for name in map(str, names)]
    text = ", ".join(quoted[:most])
    if len(quoted) > most:
        text += f" and {len(quoted) - most:,} more"
    return text


def counted(number: int, noun: str) -> str:
    """Return a number with its noun, as in "1 row" or "2,000 categories"."""
    if number == 1:
        return f"1 {noun}"
    plural = noun[:-1] + "ies" if noun.endswith("ry") else noun + "s"
    return f"{number:,} {plural}"


def closest(name: object, choices: Collection[str]) -> str | None:
    """Return the choice that a misspelt name most likely means."""
    matches = difflib.get_close_matches(str(name), list(choices), n=1)
    return matches[0] if matches else None


def suggestion(name: object, choices: Collection[str], most: int = 8) -> str:
    """Return the second half of a message about a name that is not among `choices`."""
    match = closest(name, choices)
    return f"did you mean {match!r}?" if match else f"choose from {listed(choices, most)}"


@contextmanager
def prefixing_errors(prefix: str) -> Iterator[None]:
    """Put a file's name, or the like, before the message of any `GlassnetError` in the block."""
    try:
        yield
    except GlassnetError as error:
        raise GlassnetError(f"{prefix}: {error}") from None


@contextmanager
def needing_extra(extra: str, work: str, *packages: str) -> Iterator[None]:
    """Say how to install these optional packages, if the block fails to import one."""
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
