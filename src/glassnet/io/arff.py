"""Reading Weka's ARFF files, whose header gives each column a name and a type."""

import re
from typing import NamedTuple

import polars as pl

from glassnet import limits
from glassnet.errors import GlassnetError, counted
from glassnet.io.raw_table import RawTable
from glassnet.io.read_options import ReadOptions
from glassnet.io.text import check_names, tidy

_BEGINNING = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s|%[^\r\n]*+)*+@relation\s", re.IGNORECASE)
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{|\w+)", re.IGNORECASE)
_CELL_OR_COMMENT = rf"{_QUOTED}|%.*|[^,\s]+"  # commas, spaces and tabs all separate cells
_ESCAPES = {"\\\\": "\\", "\\'": "'", '\\"': '"', "\\%": "%", "\\n": "\n", "\\r": "\r", "\\t": "\t"}

_NOMINAL = "{"
_NUMERIC = "numeric", "real", "integer"
_TEXT = "string", "date"


class _Attribute(NamedTuple):
    name: str
    type: str


def is_arff(head: bytes) -> bool:
    """Return whether a file that begins so has @relation before all but comments."""
    return bool(_BEGINNING.match(head))


def read_arff(text: str, options: ReadOptions) -> RawTable:
    """Read a whole file. A nominal attribute is categorical, even if its values are numbers."""
    lines = text.split("\n")
    attributes, n_header_lines = _read_header(lines)
    names = [attribute.name for attribute in attributes]
    check_names(names)
    limits.CELLS.check(len(lines) * len(names), "it")

    rows = _read_rows(lines[n_header_lines:], n_header_lines + 1, len(names))
    columns = []
    for position, attribute in enumerate(attributes):
        cells = rows["cells"].list.get(position)
        cells = _unquote(cells.set(cells == "?", None))
        columns.append(_convert(cells, attribute, rows["line"]).alias(str(position)))
    return RawTable(names, columns, options, {"format": "ARFF"})


def _read_header(lines: list[str]) -> tuple[list[_Attribute], int]:
    """Return the attributes, and the number of the line with @data."""
    attributes: list[_Attribute] = []
    for number, line in enumerate(map(str.strip, lines), 1):
        if not line or line.lower().startswith(("%", "@relation")):
            continue
        if attributes and line.lower().startswith("@data"):
            return attributes, number
        declared = _ATTRIBUTE.match(line)
        if not declared:
            raise GlassnetError(f"line {number} is not an ARFF attribute; write it like @attribute age numeric")
        name = tidy(_unquote(pl.Series([declared[1]])).item())
        attribute = _Attribute(name, declared[2].lower())
        if attribute.type not in (_NOMINAL, *_NUMERIC, *_TEXT):
            raise GlassnetError(
                f"the attribute {name!r} is {attribute.type}, which is not read; make it numeric, nominal or string"
            )
        attributes.append(attribute)
    raise GlassnetError("it begins as ARFF does, but has no line with @data; add one before the rows")


def _read_rows(lines: list[str], first_line: int, n_attributes: int) -> pl.DataFrame:
    """Return each row's "line" number and list of "cells"."""
    rows = pl.DataFrame({"cells": pl.Series(lines, dtype=pl.String)}).with_row_index("line", first_line)
    cells = pl.col("cells")
    rows = rows.with_columns(cells.str.extract_all(_CELL_OR_COMMENT).list.filter(~pl.element().str.starts_with("%")))
    rows = rows.filter(cells.list.len() > 0)

    sparse = rows.filter(cells.list.first().str.starts_with("{"))
    if len(sparse):
        raise GlassnetError(
            f"line {sparse['line'][0]} is sparse ARFF, which is not read; save it with every value, or as CSV"
        )
    ragged = rows.filter(cells.list.len() != n_attributes)
    if len(ragged):
        line, found = ragged.row(0)
        raise GlassnetError(
            f"line {line} has {counted(len(found), 'value')} for {counted(n_attributes, 'attribute')}; write ? for a"
            " missing value, put quotes around text that has a space, and give any weights an attribute of their own"
        )
    return rows


def _unquote(cells: pl.Series) -> pl.Series:
    is_quoted = cells.str.contains(f"^(?:{_QUOTED})$").fill_null(False)
    if not is_quoted.any():
        return cells
    return cells.str.slice(1).str.head(-1).str.replace_many(_ESCAPES).zip_with(is_quoted, cells)


def _convert(cells: pl.Series, attribute: _Attribute, line_numbers: pl.Series) -> pl.Series:
    """Return a column with the type that its attribute has. Dates stay text, to be read as any file's are."""
    if attribute.type == _NOMINAL:
        return cells.cast(pl.Categorical)
    if attribute.type in _TEXT:
        return cells
    for dtype in pl.Int64, pl.Float64:
        numbers = cells.cast(dtype, strict=False)
        if numbers.null_count() == cells.null_count():
            return numbers
    row = (numbers.is_null() & cells.is_not_null()).arg_true()[0]
    raise GlassnetError(
        f"the attribute {attribute.name!r} is numeric, but line {line_numbers[row]} has {cells[row][:40]!r};"
        " mend it, or write ? for a missing value"
    )
