"""The ordinary case of `json_records`, at Polars's speed: a record on each line, with no objects or lists in it.

Polars's CSV reader cuts the text. If every piece is then valid JSON, it was cut in the right places.
"""

import io
import json
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl

from glassnet.core import Array
from glassnet.io import utf8
from glassnet.io.json_records import Block, check_size

_NEWLINE, _SEPARATOR, _SPACE, _QUOTE, _COMMA, _COLON, _BRACE = b'\n\x1f ",:}'
_CACHED_BYTES = 2**16
_HEX = "[0-9a-fA-F]"
_CODE_POINT = rf"u(?:[0-9a-cefA-CEF]{_HEX}{{3}}|[dD][0-7]{_HEX}{{2}}|[dD][89abAB]{_HEX}{{2}}\\u[dD][c-fC-F]{_HEX}{{2}})"
STRING = rf'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\{_CODE_POINT})*"'
SCALAR = rf"(?:{STRING}|-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?|true|false|null|NaN|-?Infinity)"
_KEY = re.compile(rf"(?:\}}\{{| )?({STRING}) ?")
_FEWEST_SHARED_ROWS = 5000  # for which threads are worth their start
_FIRST_KEY = re.compile(rf"\{{({STRING}): ?")
_LATER_KEY = re.compile(rf" ?({STRING}): ?")
_WORDS = {"null": "", "NaN": "", "true": "True", "false": "False"}


def read_alike(text: bytes) -> Block | None:
    """Return the cells of lines that all have the same keys in one order, and no comma in a string, or else None.

    A dataframe's export is mostly so. Each column is then between two commas, which is twice as quick as `read_pairs`.
    """
    first, *others = io.BytesIO(text).readline().decode().split(",")
    matches = [_FIRST_KEY.match(first), *map(_LATER_KEY.match, others)]
    prefixes = {json.loads(match[1]): match[0] for match in matches if match}
    if len(prefixes) < len(matches) or not text.endswith((b"}", b"}\n")):
        return None
    check_size(utf8.count(memoryview(text), b"\n"), len(prefixes))
    schema = {str(position): pl.String for position in range(len(prefixes))}
    try:
        *columns, last = pl.read_csv(text, has_header=False, quote_char=None, schema=schema)
    except pl.exceptions.PolarsError:
        return None
    if last.has_nulls() or not last.str.ends_with("}").all():
        return None
    columns.append(last.str.strip_suffix("}"))

    with ThreadPoolExecutor(pl.thread_pool_size(), "glassnet") as pool:
        mapper = pool.map if len(last) >= _FEWEST_SHARED_ROWS else map
        converted = zip(prefixes, mapper(_cells_after, prefixes.values(), columns), strict=True)
        found = {key: each for key, each in converted if each}
    if len(found) < len(prefixes):
        return None
    text_keys = {key for key, (_, is_text) in found.items() if is_text.any()}
    return Block(len(last), {key: cells for key, (cells, _) in found.items()}, text_keys, list(found))


def _cells_after(prefix: str, pairs: pl.Series) -> tuple[pl.Series, pl.Series] | None:
    return _as_cells(pairs.str.strip_prefix(prefix)) if pairs.str.starts_with(prefix).all() else None


def read_pairs(text: memoryview) -> Block | None:
    """Return the cells of lines with any keys in any order, or None. The text has no space around it."""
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
    converted = _as_cells(values)
    if spelt_keys.has_nulls() or not converted:
        return None
    found = _read_keys(spelt_keys)
    if not found:
        return None

    keys, codes, starts = found
    lengths = np.diff(starts, append=len(values))
    n_rows = len(starts)
    check_size(n_rows, len(keys))
    cells, is_text = converted
    by_key = np.zeros(len(keys) * n_rows, np.uint32)  # each cell's pair from 1, or 0 where its key is left out
    by_key[codes * n_rows + np.arange(n_rows).repeat(lengths)] = np.arange(1, len(values) + 1)
    if np.count_nonzero(by_key) < len(values):  # a record has a key twice
        return None
    cells = pl.concat([pl.Series([""]), cells], rechunk=True).gather(by_key)
    columns = {key: cells.slice(code * n_rows, n_rows) for code, key in enumerate(keys)}
    text_keys = {keys[code] for code in np.flatnonzero(np.bincount(codes[is_text.to_numpy()]))}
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


def _as_cells(values: pl.Series) -> tuple[pl.Series, pl.Series] | None:
    """Return the cells for some values and which of those are strings, or None unless each is valid and not nested."""
    if values.has_nulls() or not values.str.contains(f"^{SCALAR}$").all():
        return None
    is_text = values < "#"  # a quote sorts before any number, and a letter after
    cells = values
    if (values > "A").any():
        for word, cell in _WORDS.items():
            cells = cells.set(values == word, cell)
    if is_text.any():
        strings = values.set(~is_text, None)
        has_escapes = strings.str.contains("\\", literal=True).any()
        strings = strings.str.json_decode(pl.String) if has_escapes else strings.str.strip_chars('"')
        cells = strings.str.strip_chars().zip_with(is_text, cells)
    return cells, is_text
