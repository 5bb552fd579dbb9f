"""JSON Lines, or a JSON list of records, as the table that a clean CSV file would give."""

import re
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from itertools import chain

import polars as pl

from glassnet.errors import GlassnetError
from glassnet.io import json_in_bulk, json_records
from glassnet.io.json_in_bulk import SCALAR, STRING
from glassnet.io.json_records import Block, LineError
from glassnet.io.raw_table import RawTable
from glassnet.io.read_options import ReadOptions
from glassnet.io.text import check_names, tidy

BLOCK_BYTES = 2**21
FEWEST_BULK_BYTES = 2**16  # below which Polars's calls cost more than Python's loop

# A CSV file's header may begin with a bracket too, as in [id],[name] or {x},{y}.
_OBJECT = rf"\{{\s*(?:(?:{STRING}|'[^'\n]*')\s*:|\}}\s*(?:\{{|\Z))"  # Python's quotes get an error that says so
_LIST = rf"""\[\s*(?:\{{\s*["'}}]|\[\s*{SCALAR}\s*[,\]]|\]\s*\Z|{SCALAR}(?:\s*,\s*{SCALAR})++\s*\]\s*(?:\[|\Z))"""
_COMMENTS = re.compile(r"\A(?:(?://|#|```).*\s*)+")  # above JSON, these get an error and do not make it CSV
_BETWEEN_LINES = re.compile(rb"\}([ \t]*+\n\s*+)\{")  # which valid JSON has only between records
_BETWEEN_ITEMS = re.compile(rb"\}\s*,\s*\{")
_LIST_START = re.compile(rb"\s*\[")


def _beginning(head: bytes) -> str:
    """Return a file's first text, in any encoding, well enough to see its punctuation."""
    text = head.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n").decode("latin-1")
    return _COMMENTS.sub("", text, count=1)


def begins_with_object(head: bytes) -> bool:
    text = _beginning(head)
    return text.startswith("{") and bool(re.match(_OBJECT, text))


def begins_with_list(head: bytes) -> bool:
    text = _beginning(head)
    return text.startswith("[") and bool(re.match(_LIST, text))


@dataclass
class Keys:
    """What a file's records have shown of its columns."""

    n_rows: int = 0
    seen: dict[str, None] = field(default_factory=dict)  # in the order in which they first came
    with_text: set[str] = field(default_factory=set)
    fullest: list[str] = field(default_factory=list)

    def add(self, blocks: Iterable[Block]) -> None:
        for block in blocks:
            self.n_rows += block.n_rows
            self.seen |= dict.fromkeys(block.cells)
            self.with_text |= block.text_keys
            self.fullest = max(self.fullest, block.fullest, key=len)
        json_records.check_size(1, len(self.seen))

    def names(self) -> dict[str, str]:
        """Return each key's column name. The fullest record gives their order, since others may leave keys out."""
        keys = dict.fromkeys([*self.fullest, *self.seen])
        names = {key: tidy(key) or f"Unnamed: {position}" for position, key in enumerate(keys)}
        check_names(list(names.values()))
        return names

    def table(self, blocks: Sequence[Block], options: ReadOptions, encoding: str) -> RawTable:
        """Return some of the file's records, with a column for every key that it has."""
        names = self.names()
        json_records.check_size(sum(block.n_rows for block in blocks), len(names))
        empty = pl.repeat("", max((block.n_rows for block in blocks), default=0), eager=True)
        columns = []
        for position, key in enumerate(names):
            parts = [block.cells[key] if key in block.cells else empty.head(block.n_rows) for block in blocks]
            columns.append(pl.concat(parts or [empty]).alias(str(position)))
        file_format = {"format": "JSON", "encoding": encoding}
        unquoted = frozenset(name for key, name in names.items() if key not in self.with_text)
        return RawTable(list(names.values()), columns, options, file_format, separator=",", unquoted=unquoted)


def read_json(text: bytes, options: ReadOptions, encoding: str) -> RawTable:
    """Read a whole file."""
    is_list = bool(_LIST_START.match(text))
    blocks = _read_list(text) if is_list else read_lines(text)
    keys = Keys()
    keys.add(blocks)
    if keys.n_rows == 1 and keys.seen and not is_list:
        json_records.refuse_whole_table(text.decode(), options.expected_names)
    return keys.table(blocks, options, encoding)


def read_lines(text: bytes, lines_above: int = 0) -> list[Block]:
    """Read records that follow one another. `lines_above` are those before them in the file."""
    if len(text) >= FEWEST_BULK_BYTES and (block := json_in_bulk.read_alike(text)):
        return [block]
    spans = list(_spans(text))
    read = partial(_read_span, text, lines_above)
    if len(spans) == 1:
        return read(spans[0])
    with ThreadPoolExecutor(pl.thread_pool_size(), "glassnet") as pool:
        return list(chain.from_iterable(pool.map(read, spans)))


def _read_list(text: bytes) -> list[Block]:
    """Read a list as lines, if its records are all ordinary ones."""
    items = text.strip()
    if len(text) >= FEWEST_BULK_BYTES and items.endswith(b"]"):
        lines = _BETWEEN_ITEMS.sub(b"}\n{", items[1:-1].strip())
        if block := json_in_bulk.read_alike(lines):
            return [block]
        blocks = []
        for span in _spans(lines):
            block = json_in_bulk.read_pairs(memoryview(lines)[span])
            if block is None:
                break
            blocks.append(block)
        else:
            return blocks
    return _read_slowly(text, 0, slice(0, len(text)))


def _spans(text: bytes) -> Iterator[slice]:
    """Yield the parts of a text that are read at a time, without the space around them. Each has whole records."""
    start = len(text) - len(text.lstrip())
    while between := _BETWEEN_LINES.search(text, start + BLOCK_BYTES):
        yield slice(start, between.start(1))
        start = between.end(1)
    yield slice(start, start + len(text[start:].rstrip()))


def _read_span(text: bytes, lines_above: int, span: slice) -> list[Block]:
    part = memoryview(text)[span]
    block = json_in_bulk.read_pairs(part) if len(part) >= FEWEST_BULK_BYTES else None
    return [block] if block else _read_slowly(text, lines_above, span)


def _read_slowly(text: bytes, lines_above: int, span: slice) -> list[Block]:
    try:
        return list(json_records.read_blocks(text[span].decode()))
    except LineError as error:
        line = lines_above + text.count(b"\n", 0, span.start) + error.line
        raise GlassnetError(f"line {line} {error}") from None
