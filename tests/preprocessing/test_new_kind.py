"""A new kind of column is one class. These are not the product's, yet all of it works with them."""

import re
from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glassnet
from glassnet.data.dataset import hash_text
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


@dataclass(frozen=True)
class WordCountEncoder(ColumnEncoder):
    """Free text, as the counts of the training rows' commonest words."""

    kind = "word_counts"
    file_keys: ClassVar[dict[str, str]] = {"vocabulary": "vocabulary"}

    vocabulary: list[int] = field(default_factory=list)  # the words' hashes

    @property
    def numeric_parts(self):
        return tuple(map(str, self.vocabulary))

    @classmethod
    def infer(cls, column, table):
        return cls(column.name) if max(column.spellings or [""]).count(" ") >= 3 else None

    def parse(self, column, table):
        if column.values.ndim == 2:
            return column
        spellings, codes = column.text()
        hashes = np.zeros((len(spellings), 8))
        for row, text in zip(hashes, spellings, strict=True):
            words = text.split()[:8]
            row[: len(words)] = hash_text(words)
        return Column(column.name, hashes[codes])

    def learn(self, parsed, rows):
        hashes, counts = np.unique(parsed.values[parsed.values > 0], return_counts=True)
        return replace(self, vocabulary=hashes[np.argsort(-counts)[:10]].astype(int).tolist())

    def split(self, parsed):
        return {str(word): (parsed.values == word).sum(axis=1).astype(float) for word in self.vocabulary}, {}


@dataclass(frozen=True)
class TargetMeanEncoder(CategoryEncoder):
    """A category, with the mean target of its training rows."""

    kind = "target_mean"
    numeric_parts = ("mean",)
    uses_targets = True
    file_keys: ClassVar[dict[str, str]] = CategoryEncoder.file_keys | {"means": "means"}

    means: dict[str, float] = field(default_factory=dict)

    @classmethod
    def infer(cls, column, table):
        return None

    def learn(self, parsed, rows):
        categories, codes = parsed.categories(self.keep_case)
        means = np.bincount(codes, rows.targets[0].values) / np.bincount(codes)
        return replace(self, means=dict(zip(categories, means.tolist(), strict=True)))

    def split(self, parsed):
        categories, codes = parsed.categories(self.keep_case)
        means = np.array([self.means.get(each, np.nan) for each in categories])
        return {"mean": means[codes]}, {"value": (categories, codes)}


@pytest.fixture(autouse=True)
def _with_the_new_kinds(monkeypatch):
    monkeypatch.setattr(
        inference, "KINDS", [SizeEncoder, DomainEncoder, WordCountEncoder, TargetMeanEncoder, *inference.KINDS]
    )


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
    result = glassnet.train("data.csv", "y", out="m", report="r.html", n_members=2, epochs=10)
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


@pytest.mark.parametrize("is_streamed", [False, True])
def test_a_kind_may_learn_a_vocabulary(run, streamed, is_streamed):
    random = np.random.default_rng(0)
    words = random.choice(["good", "bad", "the", "a", "film"], (6000, 4))
    texts = [f"{' '.join(each)} rare{row}" for row, each in enumerate(words)]
    frame = pl.DataFrame({"review": texts, "y": (words == "good").sum(axis=1) - 0.7 * (words == "bad").sum(axis=1)})
    frame.write_csv("data.csv")
    if is_streamed:
        streamed()
    result = glassnet.train("data.csv", "y", out="m", effort="fast")
    assert (result.columns, result.metrics["r2"] > 0.99) == ({"review": "word_counts"}, True)
    assert_array_equal(glassnet.load("m").predict(frame), result.model.predict(frame))


@pytest.mark.filterwarnings("ignore::glassnet.DataWarning")
@pytest.mark.parametrize("is_streamed", [False, True])
def test_a_kind_that_uses_the_targets_leaks_none(run, streamed, monkeypatch, is_streamed):
    """Each shop has about two rows, so its mean is half a row's own target."""
    random = np.random.default_rng(0)
    shops = random.integers(3000, size=6000)
    noise = random.normal(size=6000)
    frame = pl.DataFrame({"shop": [f"s{each}" for each in shops], "noise": noise, "y": noise / 10 + np.sin(shops)})
    frame.write_csv("data.csv")
    if is_streamed:
        streamed()

    def r2(target, **more):
        other = "y" if target == "noise" else "noise"
        kinds = {"shop": "target_mean", other: "ignore"}
        return glassnet.train("data.csv", target, column_kinds=kinds, group=False, effort="fast", **more).metrics["r2"]

    assert r2("y", out="m") > (0.4 if is_streamed else 0.7)  # a streamed table learns from its sample
    assert glassnet.evaluate("m", "data.csv").metrics["r2"] > 0.5
    at_chance = r2("noise")
    monkeypatch.setattr(TargetMeanEncoder, "uses_targets", False)
    assert r2("noise") + 0.05 < at_chance == pytest.approx(0, abs=0.1)


def test_a_kinds_mistakes_show_before_its_model_is_lost(run, monkeypatch):
    frame = {"review": ["a b c d", "e f g h"] * 10}
    model = glassnet.TabularRegressor(epochs=1, n_members=1).fit(frame, range(20))
    monkeypatch.setattr(WordCountEncoder, "file_keys", {})
    with pytest.raises(glassnet.GlassnetError, match=r"has no `file_keys` for \['vocabulary'\]"):
        model.save("m")
    monkeypatch.setattr(WordCountEncoder, "parse", ColumnEncoder.parse)
    with pytest.raises(TypeError, match="'word_counts' must parse to numbers"):
        model.fit(frame, range(20))
