"""Declaring and validating options.

An option is one dataclass field, made by `option`, which holds its default, its constraint and its help. An estimator's
signature and docstring, the command line's flag and the validation all come from that field.
"""

import math
import os
import re
import shlex
import textwrap
from collections.abc import Callable, Iterable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field, fields
from functools import cache
from numbers import Integral, Real
from typing import Any

from glassnet.errors import GlassnetError, closest

# The command line that is running, if any. Messages then name options by their flags.
COMMAND: ContextVar[str | None] = ContextVar("command", default=None)

# The flags that are not simply the Python name with hyphens.
FLAGS = {
    "batch_size": "--batch",
    "column_kinds": "--kind",
    "hidden_layer_sizes": "--hidden",
    "learning_rate": "--rate",
    "n_jobs": "--jobs",
    "n_members": "--members",
    "random_state": "--seed",
    "schedule_decay": "--decay",
    "solver": "--optimiser",
}


def flag(name: str) -> str:
    """Return the command line's flag for an option."""
    return FLAGS.get(name, "--" + name.replace("_", "-"))


def as_typed(name: str, value: object = None) -> str:
    """Return an option as this user would type it, for a message: `--decimal comma`, or `decimal='comma'`."""
    if COMMAND.get() is None:
        return name if value is None else f"{name}={value!r}"
    if value is None or value is True:
        return flag(name)
    if isinstance(value, Mapping):
        return " ".join(f"{flag(name)} {key}={each}" for key, each in value.items())
    return f"{flag(name)} {value}"


def as_command_line(words: Iterable[str], system: str = os.name) -> str:
    """Return the words as they are typed in the system's shell."""
    return " ".join(map(_quoted_for_windows if system == "nt" else shlex.quote, words))


def _quoted_for_windows(word: str) -> str:
    """cmd.exe takes a single quote for a letter, and `subprocess.list2cmdline` leaves | and ; bare."""
    if re.fullmatch(r"[-\w+=:,./\\~]+", word):
        return word
    word = re.sub(r'(\\+)(?="|$)', r"\1\1", word)  # which would otherwise escape the quote
    return '"' + word.replace('"', '""') + '"'


@dataclass(frozen=True)
class Constraint:
    """The values that an option allows. Combine two with `|`."""

    description: str  # in scikit-learn's words, which the MLPs' errors must keep
    allows: Callable[[Any], bool]
    choices: tuple[str, ...] = ()  # the names among those values
    plain: str | None = None  # the description for the command line, if that differs; it may be empty

    @property
    def plain_description(self) -> str:
        return self.description if self.plain is None else self.plain

    def __or__(self, other: "Constraint") -> "Constraint":
        return Constraint(
            f"{self.description} or {other.description}",
            lambda value: self.allows(value) or other.allows(value),
            self.choices + other.choices,
            ", or ".join(filter(None, (self.plain_description, other.plain_description))),
        )


def among(*names: str) -> Constraint:
    description = f"a str among {{{', '.join(map(repr, names))}}}"
    *others, last = names
    plain = f"{', '.join(others)} or {last}" if others else last
    return Constraint(description, lambda value: isinstance(value, str) and value in names, names, plain)


def number(low: float = 0, high: float = math.inf, ends: str = "[)") -> Constraint:
    """Allow the numbers in an interval, whose `ends` are brackets as in mathematics."""

    def allows(value: Any) -> bool:
        if not isinstance(value, float | int | Real):
            return False
        is_at_closed_end = (value == low and ends[0] == "[") or (value == high and ends[1] == "]")
        return bool(is_at_closed_end or low < float(value) < high)

    description = f"a float in the range {ends[0]}{float(low)}, {float(high)}{ends[1]}"
    return Constraint(description, allows, plain=f"a number {_describe_range(low, high, ends)}")


def integer(low: int = 1, high: float = math.inf) -> Constraint:
    def allows(value: Any) -> bool:
        return isinstance(value, int | Integral) and low <= int(value) < high

    description = f"an int in the range [{low}, {high})"
    return Constraint(description, allows, plain=f"a whole number {_describe_range(low, high, '[)')}")


def _describe_range(low: float, high: float, ends: str) -> str:
    lower = f"of at least {low}" if ends[0] == "[" else f"above {low}"
    if high == math.inf:
        return lower
    return f"{lower} and at most {high}" if ends[1] == "]" else f"{lower} and below {high}"


def instance(kind: Any, name: str) -> Constraint:
    return Constraint(f"an instance of {name!r}", lambda value: isinstance(value, kind))


def sequence_of(each: Constraint) -> Constraint:
    def allows(value: Any) -> bool:
        is_sequence = isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) == 1
        return is_sequence and all(map(each.allows, value))

    return Constraint("a sequence of those", allows, plain="several of those")


def one_or_more(each: Constraint) -> Constraint:
    return each | sequence_of(each)


def _is_boolean(value: Any) -> bool:
    return isinstance(value, bool) or (getattr(value, "dtype", None) == "bool" and not value.ndim)


NONE = Constraint("None", lambda value: value is None, plain="")
BOOLEAN = Constraint("an instance of 'bool'", _is_boolean)
TEXT = instance(str, "str")
PATH = Constraint("a path", lambda value: isinstance(value, str | os.PathLike))


def option(default: Any, constraint: Constraint, help: str, *, kw_only: bool = True) -> Any:
    """Declare a dataclass field as an option. If its default is None, it also allows None."""
    if default is None:
        constraint |= NONE
    return field(default=default, kw_only=kw_only, metadata={"constraint": constraint, "help": help})


def check_option(name: str, value: Any, constraint: Constraint, owner: str) -> None:
    """Refuse a value that the constraint does not allow."""
    if constraint.allows(value):
        return
    if COMMAND.get():
        message = f"{flag(name)} must be {constraint.plain_description}, not {value!r}"
    else:
        message = f"The {name!r} parameter of {owner} must be {constraint.description}. Got {value!r} instead"
    match = closest(value, constraint.choices) if isinstance(value, str) else None
    raise GlassnetError(f"{message}; did you mean {match!r}?" if match else f"{message}.")


def validate(options: Any, owner: str | None = None) -> None:
    """Check every option of a dataclass. `owner` is the class or function that the user gave them to."""
    kind: type = type(options)
    for name, constraint in _constraints(kind):
        value = getattr(options, name)
        if not constraint.allows(value):
            check_option(name, value, constraint, owner or kind.__name__)


@cache
def _constraints(kind: Any) -> list[tuple[str, Constraint]]:
    return [(each.name, each.metadata["constraint"]) for each in fields(kind) if each.metadata]


def document_options(kind: Any) -> str:
    """Return a dataclass's options as the entries of a docstring's "Parameters" section."""
    lines = []
    for each in filter(lambda each: each.metadata, fields(kind)):
        lines.append(f"{each.name} : default={each.default!r}")
        lines += textwrap.wrap(each.metadata["help"], 108, initial_indent="    ", subsequent_indent="    ")
    return "\n    ".join(lines)
