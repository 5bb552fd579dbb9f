"""Reading JSON records with Python's `json`, which takes any layout and names the line of a mistake.

A value becomes the cell that a clean CSV file would have. Polars's own JSON readers are not used, since they drop
late and repeated keys without a word, respell or round numbers, and refuse NaN.
"""

import json
import re
from collections.abc import Collection, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple, TypeAlias

import polars as pl

from glassnet import limits
from glassnet.errors import GlassnetError, listed

# A number is held as the bytes that spell it, and an object as its pairs, so that nothing is rounded or overwritten.
Pairs: TypeAlias = tuple[tuple[str, Any], ...]
Record: TypeAlias = dict[str, Any]  # with no objects: the key b within a is a.b

_DECODER = json.JSONDecoder(
    object_pairs_hook=tuple,
    parse_int=str.encode,
    parse_float=str.encode,
    parse_constant=lambda token: None if token == "NaN" else token.encode(),
)
_SPACE = re.compile(r"[ \t\n\r\ufeff]*")  # files that were joined may each have had a byte order mark
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_BLOCK_ROWS = 10_000  # that are held as Python's objects at a time
SAVE_AS_RECORDS = 'save it with an object for each row, as pandas does with orient="records"'


class _ListText(str):
    """A list as JSON, which is its cell."""


class Block(NamedTuple):
    """The cells of some records."""

    n_rows: int
    cells: dict[str, pl.Series]  # by key, in the order in which those first come; a missing value is ""
    text_keys: set[str]  # that have a string or a list anywhere
    fullest: list[str]  # the keys of the first record that has the most


class LineError(Exception):
    """A mistake at a line of some text, which may be only a part of its file."""

    def __init__(self, text: str, position: int, problem: str) -> None:
        super().__init__(problem)
        self.line = text.count("\n", 0, position) + 1


def read_blocks(text: str) -> Iterator[Block]:
    """Yield the cells of objects, or of lists of objects, that follow one another."""
    records = _records(text)
    while rows := list(islice(records, _BLOCK_ROWS)):
        keys = dict.fromkeys(chain.from_iterable(rows))
        check_size(len(rows), len(keys))
        cells = {}
        text_keys = set()
        for key in keys:
            values = [row.get(key) for row in rows]
            cells[key] = pl.Series(list(map(_as_cell, values)), dtype=pl.String)
            if not {str, _ListText}.isdisjoint(map(type, values)):
                text_keys.add(key)
                cells[key] = cells[key].str.strip_chars()
        fullest = max(rows, key=len)
        yield Block(len(rows), cells, text_keys, list(fullest))


def check_size(n_rows: int, n_keys: int) -> None:
    cure = "leave some keys out, such as those of an object whose keys differ in every record"
    limits.COLUMNS._replace(cure=cure).check(n_keys, "it")
    limits.CELLS._replace(cure=cure).check(n_rows * n_keys, "it")


def _records(text: str) -> Iterator[Record]:
    may_have_surrogates = bool(_SURROGATE.search(text))
    position = _skip_space(text, 0)
    is_in_list = False
    while position < len(text) or is_in_list:
        if not is_in_list and text[position] == "[":
            position = _skip_space(text, position + 1)
            is_in_list = True
        if is_in_list and text.startswith("]", position):
            position = _skip_space(text, position + 1)
            is_in_list = False
            continue
        record, end = _read_record(text, position)
        if may_have_surrogates:
            _refuse_half_characters(record, text, position)
        yield record
        position = _skip_space(text, end)
        if is_in_list and text.startswith(",", position):
            position = _skip_space(text, position + 1)
        elif is_in_list and position < len(text) and text[position] != "]":
            raise _syntax_error(text, position, json.JSONDecodeError("Expecting ',' or ']'", text, position))


def _skip_space(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    assert space
    return space.end()


def _read_record(text: str, start: int) -> tuple[Record, int]:
    """Return the record that starts here, and where it ends."""
    record: Record = {}
    try:
        pairs, end = _DECODER.raw_decode(text, start)
        if type(pairs) is not tuple:
            raise LineError(text, start, f"has {_as_json(pairs)[:30]} where a record should be; {SAVE_AS_RECORDS}")
        _flatten(pairs, "", record)
    except json.JSONDecodeError as error:
        raise _syntax_error(text, start, error) from None
    except KeyError as error:
        raise LineError(text, start, f"has a record with the key {listed(error.args)} twice; keep one") from None
    except RecursionError:
        raise LineError(text, start, "is nested too deeply; flatten its records") from None
    return record, end


def _syntax_error(text: str, start: int, error: json.JSONDecodeError) -> LineError:
    """Word a mistake in the record that has this start."""
    end = len(text.rstrip())
    if error.pos >= end or error.msg.startswith("Unterminated"):
        return LineError(text, end, "is cut short; copy the file again, or remove its unfinished record")
    if start < error.pos and text.startswith("\n{", error.pos - 1):  # the next record
        return LineError(text, len(text[: error.pos].rstrip()), "is cut short; mend it, or remove it")
    cause = error.msg[0].lower() + error.msg[1:].removesuffix(" at")
    return LineError(text, error.pos, f"is not valid JSON at character {error.colno} ({cause}); mend it, or remove it")


def _flatten(pairs: Pairs, prefix: str, record: Record) -> None:
    """Add an object's values to a record. Raise KeyError for a key that it already has."""
    for key, value in pairs:
        name = prefix + key
        if value and type(value) is tuple:
            _flatten(value, f"{name}.", record)
        elif name in record:
            raise KeyError(name)
        else:
            record[name] = _ListText(_as_json(value)) if type(value) is list else value


def _refuse_half_characters(record: Record, text: str, start: int) -> None:
    try:
        _as_json(tuple(record.items())).encode()
    except UnicodeEncodeError as error:
        half = error.object[error.start]
        raise LineError(text, start, f"has {half!a}, which is half of a character; mend it, or remove it") from None


def _as_cell(value: Any) -> str:
    if type(value) is bytes:
        return value.decode()
    if value is None or value == ():
        return ""
    return str(value)


def _as_json(value: Any) -> str:
    """Return a value as `json.dumps` lays it out, with its numbers as they were spelt."""
    if type(value) is bytes:
        return value.decode()
    if type(value) is list:
        return "[" + ", ".join(map(_as_json, value)) + "]"
    if type(value) is tuple:
        return "{" + ", ".join(f"{_as_json(key)}: {_as_json(each)}" for key, each in value) + "}"
    return json.dumps(value, ensure_ascii=False)


def refuse_whole_table(text: str, expected_names: Collection[str]) -> None:
    """Refuse a file's lone object, if it seems to hold a table and not to be one row of the expected columns."""
    start = _skip_space(text, 0)
    pairs, _ = _DECODER.raw_decode(text, start)
    record, _ = _read_record(text, start)
    if_one_row = "or if it is one row, put it between [ and ]"
    wrappers = [key for key, value in record.items() if type(value) is _ListText and value.startswith("[{")]
    if not set(wrappers) <= set(expected_names):
        key = max(wrappers, key=lambda each: len(record[each]))
        raise GlassnetError(f"its records seem to be inside the key {key!r}; save that list alone, {if_one_row}")

    values = [value for _, value in pairs]
    are_lists = all(type(value) is list for value in values)
    are_objects = all(type(value) is tuple for value in values)
    are_alike = are_objects and len({tuple(key for key, _ in value) for value in values}) == 1
    if are_lists or (are_alike and record.keys().isdisjoint(expected_names)):
        raise GlassnetError(f"it seems to hold a whole table in one object; {SAVE_AS_RECORDS}, {if_one_row}")
