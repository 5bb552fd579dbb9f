"""Command-line flags for the library's options, made from their declarations."""

import re
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import field, fields, make_dataclass
from typing import Annotated, Any, TypeAlias

from cyclopts import Group, Parameter

from glassnet.errors import GlassnetError
from glassnet.io.read_options import ReadOptions
from glassnet.options import flag

READING = Group.create_ordered("Reading the file")
Column: TypeAlias = Annotated[str | None, Parameter(metavar="COLUMN")]
Columns: TypeAlias = Annotated[list[str] | None, Parameter(metavar="COLUMN", json_list=False)]
Task: TypeAlias = Annotated[
    str | None, Parameter(metavar="NAME", help="classification or regression. Default: inferred from the target.")
]
By: TypeAlias = Annotated[
    list[str] | None,
    Parameter(
        metavar="COLUMN",
        json_list=False,
        help="Also give the scores and calibration for each value, or range of values, of COLUMN. May be repeated.",
    ),
]
Threshold: TypeAlias = Annotated[
    str | None,
    Parameter(
        metavar="[LABEL=]P",
        help="With two classes, predict LABEL where its probability is at least P. Default LABEL: the one that the"
        " model's own threshold is on, or else the one that sorts last.",
    ),
]
Kinds: TypeAlias = Annotated[
    list[str] | None,
    Parameter(
        group=READING,
        metavar="COLUMN=KIND",
        json_list=False,
        help="Read a column as a number, category, ordinal, text, text_category, date or duration, or ignore it, as in"
        " --kind zip=category. May be repeated.",
    ),
]

_ALIASES = {"solver": "--optimizer", "learning_rate": "--learning-rate", "batch_size": "--batch-size"}
_METAVARS = {
    "activation": "NAMES",
    "batch_size": "ROWS",
    "dropout": "RATES",
    "grow_to": "SIZE",
    "header": "LINE",
    "hidden_layer_sizes": "SIZES",
    "missing_values": "CODES",
    "separator": "CHARACTER",
    "time_limit": "SECONDS",
}


def _per_layer(convert: Callable[[str], Any], example: str) -> Callable[[str, str], Any]:
    """Return a parser of one value, or of several that become a tuple."""

    def parse(name: str, text: str) -> Any:
        if convert is int and text in ("none", "0"):
            return ()
        try:
            values = tuple(map(convert, re.split(r" *, *| +", text.strip())))
        except ValueError:
            raise GlassnetError(f"cannot read {flag(name)} {text!r}; write it like {example}") from None
        return values if len(values) > 1 else values[0]

    return parse


def _parse_missing_values(name: str, text: str) -> Any:
    """Return a list of codes, or a dict of such lists if they are written as COLUMN=CODE."""
    by_column: dict[str, list[str]] = {}
    for each in text.split(","):
        column, _, code = each.rpartition("=")
        by_column.setdefault(column.strip(), []).append(code.strip())
    if "" in by_column and len(by_column) > 1:
        raise GlassnetError(f"cannot read {flag(name)} {text!r}; write it like -999,NA or like age=-1,income=-999")
    return by_column.get("", by_column)


# The options that may have several types are taken as text, and parsed by these.
_PARSERS: dict[str, Callable[[str, str], Any]] = {
    "hidden_layer_sizes": _per_layer(int, '64,32, or "none"'),
    "activation": _per_layer(str, "relu,tanh"),
    "dropout": _per_layer(float, "0.2,0.1"),
    "batch_size": lambda _, text: int(text) if text.isdecimal() else text,
    "missing_values": _parse_missing_values,
}


def flags_for(options: type, names: Collection[str] | None = None, group: Group | str = "Parameters") -> Any:
    """Return a dataclass that adds a flag to a command for each of these options."""
    declared = []
    for option in fields(options):
        name = option.name
        if not option.metadata or (names is not None and name not in names):
            continue
        kind = option.type
        default = option.default
        if name in _PARSERS:
            kind = str | None
            default = default and str(default)
        parameter = Parameter(
            name=flag(name),
            alias=_ALIASES.get(name),
            metavar=_METAVARS.get(name, "NAME" if kind in (str, str | None) else None),
            help=option.metadata["help"],
            show_default=bool(default),
            allow_leading_hyphen=name == "missing_values",
        )
        declared.append((name, Annotated[kind, parameter], field(default=default)))
    flags = make_dataclass("Flags", declared, frozen=True, kw_only=True)
    flags.__module__ = __name__  # Cyclopts does not look inside a class that seems to be the standard library's
    return Parameter(name="*", group=group)(flags)


def as_options(*all_flags: Any) -> dict[str, Any]:
    """Return the flags that were given, as the library's keywords."""
    options = {}
    for flags in filter(None, all_flags):
        for each in fields(flags):
            value = getattr(flags, each.name)
            if value != each.default:
                options[each.name] = _PARSERS[each.name](each.name, value) if each.name in _PARSERS else value
    return options


def parse_kinds(given: list[str] | None) -> dict[str, str] | None:
    kinds = {}
    for each in given or []:
        name, equals, kind = each.rpartition("=")
        if not equals:
            raise GlassnetError(f"cannot read --kind {each!r}; write it like zip=category")
        kinds[name] = kind
    return kinds or None


def parse_threshold(text: str | None) -> float | dict[str, float] | None:
    if text is None:
        return None
    label, _, number = text.rpartition("=")
    try:
        return {label: float(number)} if label else float(number)
    except ValueError:
        raise GlassnetError(f"cannot read --threshold {text!r}; give a probability, as in 0.2 or yes=0.2") from None


def parse_miss_cost(text: str | None) -> dict[str, float] | None:
    if text is None:
        return None
    label, _, number = text.rpartition("=")
    with suppress(ValueError):
        if label:
            return {label: float(number)}
    raise GlassnetError(f"cannot read --miss-cost {text!r}; give a class and the cost of missing it, as in yes=4")


ReadFlags: Any = flags_for(ReadOptions, group=READING)
