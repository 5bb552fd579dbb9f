"""JSON Lines, and JSON lists of records."""

import gzip
import io
import json
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import glassnet
from glassnet import GlassnetError, limits
from glassnet.io import json_in_bulk, json_records, json_table
from tests.commands import QUICK, STREAMED
from tests.tables import cells, contents, read

RECORDS = [{"town": "Zürich", "mass": 3750.5, "n": 1}, {"town": 'a, "b": {c}', "mass": None, "n": -2}] * 20
ROWS = [("Zürich", "3750.5", "1"), ('a, "b": {c}', "", "-2")] * 20
PLAIN = '{"a":1,"b":"x"}\n' * 100


def lines(records, **options):
    return "".join(json.dumps(each, **options) + "\n" for each in records)


@pytest.fixture(params=["whole", "in bulk", "streamed"])
def table_in(request, monkeypatch):
    """Returns the names and the rows in a file's content, by each way of reading it."""
    if request.param != "whole":
        monkeypatch.setattr(json_table, "FEWEST_BULK_BYTES", 0)
        monkeypatch.setattr(json_table, "BLOCK_BYTES", 200)
    if request.param == "streamed":
        monkeypatch.setattr(limits, "STREAMED_BYTES", 0)
        monkeypatch.setattr("glassnet.io.csv_partitions.PARTITION_CHARACTERS", 500)
    return lambda content: contents(io.BytesIO(content.encode() if isinstance(content, str) else content))[:2]


@pytest.mark.parametrize(
    "content",
    [
        lines(RECORDS),
        lines(RECORDS, separators=",:", ensure_ascii=False).rstrip(),
        lines(RECORDS, indent=2),
        lines(RECORDS).replace("null", "NaN"),
        lines(RECORDS).replace('"mass": null, ', ""),
        lines(RECORDS).replace("Z\\u00fcrich", " Z\\u00fcrich "),
        lines(RECORDS[:1]) + lines(RECORDS[1:], sort_keys=True),
        "\n \n" + lines(RECORDS).replace("\n", " \n\n  "),
        lines(RECORDS, ensure_ascii=False).replace("\n", "\r\n").encode("utf-8-sig"),
        lines(RECORDS, ensure_ascii=False).replace("\n", "\r\n").encode("utf-16"),
        lines(RECORDS, ensure_ascii=False).encode("utf-16-be"),
        lines(RECORDS, ensure_ascii=False).encode("cp1252"),
        lines(RECORDS[:10]).encode("utf-8-sig") + lines(RECORDS[10:]).encode("utf-8-sig"),
        gzip.compress(lines(RECORDS).encode()),
        json.dumps(RECORDS),
        json.dumps(RECORDS, indent=4).replace("\n", "\r\n").encode("utf-16"),
        lines([RECORDS[:10], [], RECORDS[10:]]),
        gzip.compress(json.dumps(RECORDS).encode()),
    ],
    ids=lambda each: "",
)
def test_records_however_they_are_saved(table_in, content):
    assert table_in(content) == (["town", "mass", "n"], ROWS)


@pytest.mark.parametrize(
    ("value", "cell"),
    [
        ("1.10", "1.10"),
        ("1E+400", "1E+400"),
        ("-Infinity", "-Infinity"),
        ("123456789012345678901234567890123456789012", "123456789012345678901234567890123456789012"),
        ('"007"', "007"),
        ('"null"', "null"),
        ("true", "True"),
        (r'"a\/b \ud83d\ude00 \\"', "a/b 😀 \\"),
        ('[1.10,"é",{"c":null}]', '[1.10, "é", {"c": null}]'),
        ("{}", ""),
    ],
)
def test_a_late_value_of_another_type_is_kept_as_written(table_in, value, cell):
    assert table_in(PLAIN + f'{{"a":{value},"b":"y"}}')[1] == [("1", "x")] * 100 + [(cell, "y")]


def test_a_key_that_comes_late_is_a_column_throughout(table_in):
    names, rows = table_in(PLAIN + '{"c":{"d":2,"e":{"f":3}}}\n{"g":null}\n' + PLAIN)
    assert names == ["a", "b", "c.d", "c.e.f", "g"]
    plain = [("1", "x", "", "", "")] * 100
    assert rows == [*plain, ("", "", "2", "3", ""), ("",) * 5, *plain]


def test_columns_are_in_the_order_of_the_fullest_record(table_in):
    assert table_in('{"c":3}\n' * 100 + '{"a":1,"b":2,"c":3}')[0] == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (PLAIN + '{"a":1', "line 101 is cut short"),
        (PLAIN + '{"a":1,"b":"x', "line 101 is cut short"),
        (PLAIN + '{"a":1,"b":nu', "line 101 is not valid JSON at character 12"),
        (PLAIN + '{"a":1\n' + PLAIN, "line 101 is cut short"),
        (PLAIN + '{"a":1,5,"b":"x"}\n' + PLAIN, "line 101 is not valid JSON at character 8"),
        (PLAIN + '{"a":007}\n' + PLAIN, "line 101 is not valid JSON"),
        (PLAIN + "done\n", "line 101 is not valid JSON"),
        (PLAIN + '{"a":1,"a":null}\n', "line 101 has a record with the key 'a' twice"),
        (PLAIN + '{"c.d":1,"c":{"d":2}}\n', "line 101 has a record with the key 'c.d' twice"),
        (PLAIN + '{"a ":1}\n', "more than one column is named 'a'"),
        (PLAIN + '{"a":"\\ud83d"}\n', "line 101 has .*half of a character"),
        (PLAIN + "null\n", "line 101 has null where a record should be"),
        (PLAIN + '{"a":' + "[" * 2000 + "]" * 2000 + "}", "line 101 is nested too deeply"),
        ("[" + PLAIN.replace("\n", ",\n"), "line 100 is cut short"),
        ("[" + PLAIN.replace("\n", ",\n") + '{"a":1}', "line 101 is cut short"),
        ("{'a': 1}\n{'a': 2}", "line 1 .*double quotes"),
        ("[[1, 2], [3, 4]]", r"line 1 has \[1, 2\] where a record should be.*orient"),
        ('["a", "b"]\n[1, 2]\n', 'line 1 has "a" where a record should be'),
        ("// exported today\n" + PLAIN, "line 1 is not valid JSON"),
        (f"```json\n{json.dumps(RECORDS)}\n```", "line 1 is not valid JSON"),
        ("[ ]\n", "has no rows"),
    ],
    ids=lambda each: each[-30:],
)
def test_a_mistake_is_named_with_its_line(table_in, content, message):
    with pytest.raises(GlassnetError, match=message):
        table_in(content)


@pytest.mark.parametrize("orient", ["columns", "index", "split", "table", "values"])
def test_the_other_layouts_of_pandas_are_refused_with_the_cure(orient):
    with pytest.raises(GlassnetError, match="inside the key 'data'" if orient == "table" else 'orient="records"'):
        read(pd.DataFrame(RECORDS).to_json(orient=orient))


def test_a_lone_object_is_a_row_unless_it_seems_to_hold_a_table():
    assert read('{\n "a": 1,\n "b": {"c": [2]}\n}').names == ["a", "b.c"]
    wrapper = json.dumps({"count": 2, "page": {"items": RECORDS}})
    with pytest.raises(GlassnetError, match=r"inside the key 'page\.items'"):
        read(wrapper, expected_names=["count"])
    assert read(f"[{wrapper}]").n_rows == 1
    match = '{"home": {"goals": 1}, "away": {"goals": 2}}'
    assert read(match, expected_names=["home.goals"]).names == ["home.goals", "away.goals"]
    for content in match, '{"a": [1, 2], "b": [3, 4]}':
        with pytest.raises(GlassnetError, match="whole table in one object"):
            read(content, expected_names=["a", "b"])


@pytest.mark.parametrize("header", ["[id],[name]", "{x},{y}", "[0 1),[1 2)", "{},[]", "[[a]],b", '[1],"b"'])
def test_csv_may_begin_with_a_bracket(header):
    assert read(f"{header}\n1,2\n3,4\n", header=1).names == header.replace('"', "").split(",")


def test_a_number_has_a_decimal_point_whatever_the_strings_have():
    assert cells(read('{"a": 1.125, "b": "3,5"}', decimal="comma").columns[0]) == ["1.125"]


def test_too_many_keys_are_refused(monkeypatch, table_in):
    monkeypatch.setattr(limits, "COLUMNS", limits.COLUMNS._replace(most=50))
    with pytest.raises(GlassnetError, match=r"more than 50 columns.*keys differ"):
        table_in(lines({f"k{number}": 1} for number in range(100)))


AWKWARD = st.text(st.sampled_from('ab ,:"{}[]\\/\n\t\x1f\0é😀\u2028'), max_size=4)
FLAT = st.dictionaries(AWKWARD, st.none() | st.booleans() | st.integers() | st.floats() | AWKWARD, min_size=1)


def assert_same_if_read_in_bulk(text):
    """Return whether `read_alike` and `read_pairs` each took the text."""
    blocks = json_in_bulk.read_alike(text.encode()), json_in_bulk.read_pairs(memoryview(text.encode().strip()))
    for block in filter(None, blocks):
        [expected] = json_records.read_blocks(text)
        assert block._replace(cells=None) == expected._replace(cells=None)
        assert list(block.cells) == list(expected.cells)
        assert list(map(list, block.cells.values())) == list(map(list, expected.cells.values()))
    return tuple(block is not None for block in blocks)


@settings(max_examples=300)
@given(st.lists(FLAT, min_size=1, max_size=3), st.sampled_from([None, ",:"]), st.booleans())
def test_reading_in_bulk_agrees_with_python(records, separators, ensure_ascii):
    assert_same_if_read_in_bulk(lines(records, separators=separators, ensure_ascii=ensure_ascii))


@pytest.mark.parametrize("separators", [None, ",:"])
@pytest.mark.parametrize(
    ("records", "are_alike"),
    [
        ([{"a": 1.5, "b": "é, b"}, {"b": None}, {"c": True, "a": float("nan")}], False),
        ([{"a": 1.5, "b": "é"}, {"a": "x", "b": None}, {"a": True, "b": 2}], True),
    ],
)
def test_ordinary_lines_are_read_in_bulk_and_no_damaged_ones_are(records, are_alike, separators, monkeypatch):
    monkeypatch.setattr(json_in_bulk, "_CACHED_BYTES", 7)
    text = lines(records, separators=separators)
    assert assert_same_if_read_in_bulk(text) == (are_alike, True)
    for position in range(len(text)):
        for new in "", *'",:{} \n\x1f':
            assert_same_if_read_in_bulk(text[:position] + new + text[position + 1 :])
            assert_same_if_read_in_bulk(text[:position] + new + text[position:])


EXPORTS = {
    "pandas lines": lambda rows: rows.to_json(orient="records", lines=True, date_format="iso"),
    "pandas list": lambda rows: rows.to_json(orient="records", indent=2, date_format="iso"),
    "Polars lines": lambda rows: pl.from_pandas(rows).write_ndjson(),
    "Polars list": lambda rows: pl.from_pandas(rows).write_json(),
    "NaN": lambda rows: lines(rows.to_dict("records"), default=str),
    "no nulls": lambda rows: lines((row.dropna().to_dict() for _, row in rows.iterrows()), default=str),
}


@pytest.mark.parametrize("export", EXPORTS)
@pytest.mark.parametrize("target", ["heavy", "bill_length_mm"])
def test_it_trains_and_predicts_as_its_csv_does(run, birds, export, target, monkeypatch):
    monkeypatch.setattr(json_table, "FEWEST_BULK_BYTES", 0)
    birds = birds.assign(heavy=birds["body_mass_g"] > 4000, code=[f"0{n % 3}" for n in range(len(birds))])[1:]
    birds.to_csv("clean.csv", index=False)
    Path("birds").write_text(EXPORTS[export](birds), "utf-8")
    assert_frame_equal(glassnet.read_table("birds"), glassnet.read_table("clean.csv"))
    results = []
    for data in "birds", "clean.csv":
        run(f"train {data} --target {target} --out m.glassnet {QUICK} --json").json()
        scores = run(f"evaluate m.glassnet {data} --json").json()["metrics"]
        results.append(
            (run(f"predict m.glassnet {data}").rows(), scores, run(f"columns {data} --json").json()["columns"])
        )
    assert results[0] == results[1]


@pytest.mark.filterwarnings("ignore:.*epoch")
def test_the_epoch_milliseconds_of_pandas_are_dates(run, birds):
    birds.to_json("birds", orient="records", date_format="epoch")
    assert run("columns birds --json").json()["columns"][-1]["kind"] == "date"
    run(f"train clean.csv --target sex --out m.glassnet {QUICK}")
    assert run("predict m.glassnet birds").rows() == run("predict m.glassnet clean.csv").rows()


def test_a_large_file_is_streamed(run, table, streamed):
    table.write_ndjson("orders")
    run(f"train orders --target late {STREAMED}")
    whole = run("predict m.glassnet orders").rows()
    streamed(characters=100_000)
    assert "sample" in run("columns orders --json").json()["figures"]
    in_partitions = run("predict m.glassnet orders").rows()
    assert [row[0] for row in in_partitions] == [row[0] for row in whole]
    assert run(f"train orders --target late --json {STREAMED}").json()["rows"] == len(table)
