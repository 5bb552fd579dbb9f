"""The ordinary case of `json_records`, at Polars's speed: a record on each line, with no objects or lists in it.

Each key is put on a line of its own, beside its value, and Polars reads that as two columns. If every piece is then
valid JSON, the text was cut in the right places.
"""

import io
import json
import re

import numpy as np
import polars as pl

from glassnet.core import Array
from glassnet.io.json_records import Block, check_size

_NEWLINE, _SEPARATOR, _SPACE, _QUOTE, _COMMA, _COLON, _BRACE = b'\n\x1f ",:}'
_CACHED_BYTES = 2**16
_HEX = "[0-9a-fA-F]"
_CODE_POINT = rf"u(?:[0-9a-cefA-CEF]{_HEX}{{3}}|[dD][0-7]{_HEX}{{2}}|[dD][89abAB]{_HEX}{{2}}\\u[dD][c-fC-F]{_HEX}{{2}})"
STRING = rf'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\{_CODE_POINT})*"'
SCALAR = rf"(?:{STRING}|-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?|true|false|null|NaN|-?Infinity)"
_KEY = re.compile(rf"(?:\}}\{{| )?({STRING}) ?")
_WORDS = {"null": "", "NaN": "", "true": "True", "false": "False"}


def read_block(text: memoryview) -> Block | None:
    """Return the cells of some lines with no space around them, or None unless those are ordinary."""
    if bytes(text[:1]) + bytes(text[-1:]) != b"{}":
        return None
    lines = _pair_on_each_line(text)
    if lines is None:
        return None
    schema = {"key": pl.Categorical(pl.Categories.random()), "value": pl.String()}
    try:
        pairs = pl.read_csv(lines, has_header=False, separator=chr(_SEPARATOR), quote_char=None, schema=schema)
    except pl.exceptions.PolarsError:
        return None
    spelt_keys, values = pairs
    if spelt_keys.has_nulls() or values.has_nulls() or not values.str.contains(f"^{SCALAR}$").all():
        return None
    found = _read_keys(spelt_keys)
    if not found:
        return None

    keys, codes, starts = found
    lengths = np.diff(starts, append=len(values))
    n_rows = len(starts)
    check_size(n_rows, len(keys))
    cells, positions, text_pairs = _as_cells(values)
    by_key = np.zeros(len(keys) * n_rows, np.uint32)
    by_key[codes * n_rows + np.arange(n_rows).repeat(lengths)] = positions
    if np.count_nonzero(by_key) < len(values):  # a record has a key twice
        return None
    cells = cells.gather(by_key)
    columns = {key: cells.slice(code * n_rows, n_rows) for code, key in enumerate(keys)}
    text_keys = {keys[code] for code in np.flatnonzero(np.bincount(codes[text_pairs]))}
    fullest = codes[starts[lengths.argmax()] :][: lengths.max()]
    return Block(n_rows, columns, text_keys, [keys[code] for code in fullest])


def _pair_on_each_line(text: memoryview) -> bytes | None:
    """Return records with each key and its value on a line, and a separator between them. All else goes with the keys.

    So {"a": 1, "b": 2} and {"a":3} become the lines }{"a" |1 and "b" |2 and }{"a"|3.
    """
    lines = io.BytesIO()  # whose bytes can be changed, and then taken with no copy
    lines.writelines([b"}", text])
    if not _cut(np.frombuffer(text, np.uint8), np.frombuffer(lines.getbuffer(), np.uint8, offset=1)):
        return None
    lines.truncate(len(text))  # without the last brace
    return lines.getvalue()


def _cut(codes: Array, copy: Array) -> bool:
    """Put line ends and separators in a copy of the text. Return False if it has its own within a record."""
    for start in range(0, len(codes) - 2, _CACHED_BYTES):
        old = codes[start : start + _CACHED_BYTES + 2]
        new = copy[start : start + _CACHED_BYTES + 2]
        is_quote = old == _QUOTE
        is_space = old == _SPACE
        is_comma = (old[:-2] == _COMMA) & (is_quote[1:-1] | (is_space[1:-1] & is_quote[2:]))
        is_colon = is_quote[:-2] & (old[1:-1] == _COLON)
        is_end = (old[:-2] == _BRACE) & (old[1:-1] == _NEWLINE)
        if np.count_nonzero(old[1:-1] < _SPACE) > np.count_nonzero(is_end):
            return False
        _change(new[:-2], is_comma, _COMMA, _NEWLINE)
        _change(new[1:-1], is_colon, _COLON, _SEPARATOR)
        _swap(new[1:], is_colon & is_space[2:], _SEPARATOR, _SPACE)
        _swap(new[:-1], is_end, _BRACE, _NEWLINE)
    return True


def _change(codes: Array, where: Array, old: int, new: int) -> None:
    codes += where.view(np.uint8) * np.uint8((new - old) % 256)  # which is many times as quick as to index by a mask


def _swap(codes: Array, where: Array, first: int, second: int) -> None:
    _change(codes[:-1], where, first, second)
    _change(codes[1:], where, second, first)


def _read_keys(spelt: pl.Series) -> tuple[list[str], Array, Array] | None:
    """Return the keys as they first come, each pair's code among them, and the pairs that begin a record."""
    labels = spelt.to_physical()
    first_pairs = labels.arg_unique().sort()
    own_labels = labels.to_numpy().astype(np.intp)
    code_by_label = np.zeros(own_labels.max() + 1, np.intp)
    is_first_by_label = np.zeros(len(code_by_label), bool)
    codes: dict[str, int] = {}
    for label, spelling in zip(labels.gather(first_pairs), spelt.gather(first_pairs), strict=True):
        key = _KEY.fullmatch(spelling)
        if not key:
            return None
        code_by_label[label] = codes.setdefault(json.loads(key[1]), len(codes))
        is_first_by_label[label] = spelling.startswith("}")
    return list(codes), code_by_label[own_labels], np.flatnonzero(is_first_by_label[own_labels])


def _as_cells(values: pl.Series) -> tuple[pl.Series, Array, Array]:
    """Return cells of which the first is empty, each value's position among the others, and those that are strings."""
    text_pairs = (values < "#").arg_true()  # a quote sorts before any number, and a letter after
    word_pairs = (values > "A").arg_true()
    strings = values.gather(text_pairs)
    if strings.str.contains("\\", literal=True).any():
        strings = strings.str.json_decode(pl.String)
    else:
        strings = strings.str.strip_chars('"')
    words = values.gather(word_pairs).replace(_WORDS)

    positions = np.arange(1, len(values) + 1, dtype=np.uint32)
    replaced = np.append(text_pairs.to_numpy(), word_pairs.to_numpy())
    positions[replaced] = np.arange(len(replaced)) + len(values) + 1
    cells = pl.concat([pl.Series([""]), values, strings.str.strip_chars(), words], rechunk=True)
    return cells, positions, text_pairs.to_numpy()
