"""A new kind of column is one class. These two are not the product's, yet all of it works with them."""

import re
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glassnet
from glassnet.data.table import Column
from glassnet.preprocessing import inference
from glassnet.preprocessing.base import ColumnEncoder
from glassnet.preprocessing.category import CategoryEncoder
from tests.conftest import extra

SIZE = re.compile(r"(\d+)([x×])(\d+)")


@dataclass(frozen=True)
class SizeEncoder(ColumnEncoder):
    """Text such as 640x480: two numbers, and whether it is wide or tall."""

    kind = "size"
    numeric_parts = ("width", "height")
    categorical_parts = ("shape",)
    file_keys: ClassVar[dict[str, str]] = {"sign": "sign"}

    sign: str = "x"

    @classmethod
    def infer(cls, column, table):
        match = SIZE.fullmatch(max(column.spellings or [""]))
        return cls(column.name, sign=match[2]) if match else None

    def parse(self, column, table):
        if column.values.ndim == 2:
            return column
        spellings, codes = column.text()
        matches = [SIZE.fullmatch(each) for each in spellings]
        sizes = np.array([[float(each[1]), float(each[3])] if each else [np.nan] * 2 for each in matches])
        return Column(column.name, sizes[codes])

    def split(self, parsed):
        width, height = parsed.values.T
        return {"width": width, "height": height}, {"shape": (["tall", "wide"], (width > height).astype(np.intp))}


@dataclass(frozen=True)
class DomainEncoder(CategoryEncoder):
    """An e-mail address, as the category of its domain."""

    kind = "domain"

    @classmethod
    def infer(cls, column, table):
        return cls(column.name) if "@" in max(column.spellings or [""]) else None

    def parse(self, column, table):
        spellings, codes = column.text()
        domains = Column.from_text(column.name, [each.rpartition("@")[2] for each in spellings])
        return Column(column.name, domains.values[codes], domains.spellings)


@pytest.fixture(autouse=True)
def _with_the_new_kinds(monkeypatch):
    monkeypatch.setattr(inference, "KINDS", [SizeEncoder, DomainEncoder, *inference.KINDS])


@pytest.fixture
def frame(run):
    random, rows = np.random.default_rng(0), 6000
    (width, height), domain = random.integers(100, 900, (2, rows)), random.integers(3, size=rows)
    frame = pl.DataFrame(
        {
            "screen": [f"{w}×{h}" if w % 50 else None for w, h in zip(width, height, strict=True)],
            "mail": [f"user{row}@{'abc'[each]}.example" for row, each in enumerate(domain)],
            "y": (width - height) / 300 + domain + random.normal(size=rows) / 10,
        }
    )
    frame.write_csv("data.csv")
    return frame


@pytest.mark.parametrize("is_streamed", [False, True])
def test_they_are_found_learned_saved_and_explained(run, frame, streamed, is_streamed):
    if is_streamed:
        streamed()
    result = glassnet.train("data.csv", "y", out="m", report="r.html", effort="fast")
    assert result.columns == {
        "screen": "size, missing values imputed, with an indicator",
        "mail": "domain, 3 categories",
    }
    assert result.metrics["r2"] > 0.95
    assert min(result.report().importance().values()) > 0.3

    loaded = glassnet.load("m")
    assert loaded.model_.encoder.columns[0].sign == "×"
    assert_array_equal(loaded.predict(frame), result.model.predict(frame))
    assert_allclose(np.array(run("predict m data.csv").rows()[1:], float)[:, 0], loaded.predict(frame))
    assert set(loaded.reasons(frame[:1]).top(2)[0]) == {"screen", "mail"}


def test_the_reader_knows_them(run, frame):
    columns = run("columns data.csv --json").json()["columns"]
    assert [each["kind"] for each in columns] == ["size", "domain", "number"]
    assert columns[0]["missing"] == frame["screen"].null_count()
    assert run("columns data.csv --kind mail=size --json").json()["columns"][1]["kind"] == "size"
    assert glassnet.read_table("data.csv").equals(frame)


@pytest.mark.parametrize("column", ["screen", "mail"])
def test_onnx_refuses_a_kind_that_has_no_graph(frame, column):
    extra("onnx")
    model = glassnet.TabularRegressor(epochs=1, n_members=1).fit(frame.select(column), frame["y"])
    with pytest.raises(glassnet.GlassnetError, match=f"{column!r} is of the kind .* cannot be exported"):
        model.to_onnx()
