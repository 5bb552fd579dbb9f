"""Weka's ARFF files."""

import gzip
from pathlib import Path

import pandas as pd
import pytest

import glassnet
from glassnet import GlassnetError
from tests.commands import QUICK
from tests.tables import cells, kinds, read

HEADER = """% Birds, and what they weigh
@RELATION 'some birds'

@attribute 'home town' string
@ATTRIBUTE\tmass\tREAL [0,9000]
@attribute ring{1, 2, 3}
@attribute "seen" date "yyyy-MM-dd"
@data
"""
ROWS = r"""'Zürich, Ost',3750.5,1,2024-03-01
% a comment, 'with a quote

"O\'Hare" , ? , 2 , "2024-03-02" % and another
5%,4e3,'3',?
"""


@pytest.mark.parametrize("save", [str.encode, lambda text: gzip.compress(text.replace("\n", "\r\n").encode("cp1252"))])
def test_comments_quotes_missing_values_and_types(save):
    table = read(save(HEADER + ROWS))
    assert table.names == ["home town", "mass", "ring", "seen"]
    assert kinds(table) == ["category", "number", "category", "date"]
    assert cells(table.columns[0]) == ["Zürich, Ost", "O'Hare", "5%"]
    assert cells(table.columns[1]) == ["3750.5", "nan", "4000.0"]
    assert cells(table.columns[2]) == ["1", "2", "3"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEADER + "{1 3750, 2 1}\n", "line 9 is sparse"),
        (HEADER + "a,1,2,?\na,1,2\n", "line 10 has 3 values for 4 attributes"),
        (HEADER + "a,1,2,?,{5}\n", "line 9 has 5 values.*weights"),
        (HEADER + "a,heavy,2,?\n", "'mass' is numeric, but line 9 has 'heavy'"),
        (HEADER.replace("string", "relational"), "'home town' is relational"),
        (HEADER.replace("@data", ""), "no line with @data"),
        (HEADER.replace("@data", "") + ROWS, "line 9 is not an ARFF attribute"),
        (HEADER, "has no rows"),
    ],
)
def test_what_is_not_read_is_named(content, message):
    with pytest.raises(GlassnetError, match=message):
        read(content)


def test_it_trains_and_predicts_as_its_csv_does(run):
    rows = pd.read_csv("penguins.csv")
    declared = [f"@attribute {name} {'numeric' if rows[name].dtype.kind in 'if' else '{a,b}'}" for name in rows]
    data = rows.to_csv(header=False, index=False, na_rep="?")
    Path("birds.arff").write_text("\n".join(["@relation birds", *declared, "@data", data]))
    scores = [run(f"train {data} --target species --json {QUICK}").json() for data in ("birds.arff", "penguins.csv")]
    assert scores[0]["metrics"] == scores[1]["metrics"]
    assert run("predict birds.glassnet birds.arff").rows() == run("predict penguins.glassnet penguins.csv").rows()
    assert glassnet.read_table("birds.arff").shape == rows.shape
