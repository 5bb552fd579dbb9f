"""Small tables, and ways to read them, for the tests of files and columns."""

import io
import pickle
from contextlib import ExitStack, contextmanager

import numpy as np
import openpyxl
import polars as pl

from glassnet.data.from_file import to_table
from glassnet.data.table import Column
from glassnet.errors import NoticeCollector, ignore
from glassnet.io.raw_table import RawTable
from glassnet.io.read_options import ReadOptions
from glassnet.io.reader import open_table
from glassnet.options import COMMAND
from glassnet.preprocessing.inference import infer_encoders

CLEAN = "town,mass,length\nZürich,3750,39.1\nMálaga,4250,-40.25\nBesançon,,1200.5\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
BIRDS = [["town", "mass", "length"], *pl.read_csv(CLEAN.encode()).rows()]
PLAIN_ROWS = [f"{n % 7}.5,Town {n % 5},{n * 37 % 101}" for n in range(600)]
PLAIN = "mass,town,count\n" + "\n".join(PLAIN_ROWS) + "\n"
N_ROWS = 40
MEASURED = [f"{n * 1.37:.2f}" for n in range(N_ROWS)]


def read(content, notices=None, keep_text=(), **options):
    """Return the `Table` in a file that has this content."""
    file = io.BytesIO(content.encode() if isinstance(content, str) else content)
    notify = ignore if notices is None else notices.append
    return to_table(open_table(file, "table[1].csv", ReadOptions(**options), notify, ExitStack()), keep_text)


def contents(source, **options):
    """Return a table's names, its rows, its notices, and the number of its partitions."""
    notices = NoticeCollector()
    with ExitStack() as lifetime:
        table = open_table(source, "data", ReadOptions(**options), notices, lifetime)
        partitions = (
            [table] if isinstance(table, RawTable) else [pickle.loads(pickle.dumps(each)) for each in table.each]
        )
        blocks = [partition.read(notices) for partition in partitions]
    rows = [row for block in blocks for row in zip(*block.columns, strict=True)]
    return blocks[-1].names, rows, sorted(notices), len(partitions)


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def column(cells, name="c"):
    return Column(name, cells) if isinstance(cells, np.ndarray) else Column.from_text(name, cells)


def cells(column):
    spellings, codes = column.text()
    return [spellings[code] for code in codes]


def kinds(table):
    encoders, _ = infer_encoders(table)
    return [encoder.kind for encoder in encoders]


@contextmanager
def as_command():
    """Make messages name options by their flags."""
    token = COMMAND.set("glassnet train")
    try:
        yield
    finally:
        COMMAND.reset(token)
