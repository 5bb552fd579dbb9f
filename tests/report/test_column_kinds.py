"""The report asks each column's encoder what can be plotted, so a new kind of column needs nothing from it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import glassnet
from glassnet.data.table import Column
from glassnet.preprocessing import inference
from glassnet.preprocessing.base import ColumnEncoder


@dataclass(frozen=True)
class Point(ColumnEncoder):
    """Cells such as "@1.5 -2", which parse to two numbers."""

    kind = "point"
    numeric_parts = ("x", "y")

    @classmethod
    def infer(cls, column, table):
        return cls(column.name) if column.spellings and column.spellings[0].startswith("@") else None

    def parse(self, column, table):
        if column.spellings is None:
            return column
        points = np.array([each[1:].split() for each in column.spellings], float)
        return Column(column.name, points[column.values])

    def split(self, parsed):
        return {"x": parsed.values[:, 0], "y": parsed.values[:, 1]}, {}


class PointWithGrid(Point):
    def grid(self, parsed):
        return Column(self.name, np.eye(2))


class Abscissa(Point):
    """It parses to one number, and has no grid."""

    numeric_parts = ("x",)

    def parse(self, column, table):
        return column if column.spellings is None else Column(column.name, super().parse(column, table).values[:, 0])

    def split(self, parsed):
        return {"x": parsed.values}, {}


class AbscissaWithGrid(Abscissa):
    def grid(self, parsed):
        return Column(self.name, np.linspace(-1, 1, 9))


@pytest.mark.parametrize("kind", [Point, PointWithGrid, Abscissa, AbscissaWithGrid])
def test_a_new_kind_is_plotted_as_far_as_it_can_be(monkeypatch, kind):
    monkeypatch.setattr(inference, "KINDS", [kind, *inference.KINDS])
    x, y, size = np.random.default_rng(0).normal(size=(3, 400))
    rows = pd.DataFrame({"place": [f"@{a} {b}" for a, b in zip(x, y, strict=True)], "size": size, "cost": 3 * x + size})
    result = glassnet.train(rows[:300], "cost", n_members=2, epochs=10)
    for report in (result.report(), result.model.report(rows[300:], rows["cost"][300:])):
        assert list(report.importance()) == ["place", "size"]
        assert "<td>point</td>" in report.html()
        can_be_plotted = kind is AbscissaWithGrid
        assert ("regions" in report.plots()) == can_be_plotted
        assert report.plot("effect", Figure().subplots()).get_xlabel() == ("place" if can_be_plotted else "size")
        if not can_be_plotted:
            with pytest.raises(glassnet.GlassnetError, match="no partial dependence on 'place'"):
                report.plot("effect", Figure().subplots(), column="place")
    assert list(result.model.reasons({"place": ["@2 0"], "size": [0.1]}).top(1)[0]) == ["place"]
    assert result.model.diagnose() == []
