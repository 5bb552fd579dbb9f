"""The columns that `predict --keep` copies beside its predictions, and the encoding of CSV."""

from pathlib import Path

import pandas as pd
import polars as pl
import pytest

from glassnet.serialization import predictions
from tests.commands import QUICK


def test_kept_columns_keep_their_spelling_and_are_safe(run):
    frame = pd.read_csv("penguins.csv")[:8]
    ids = ["007", "1.10", "=1+1", "-5", "-1,234.50", "@x", "", "NA"]
    frame.assign(**{"+id": ids}).to_csv("new.csv", index=False)
    result = run("predict model.glassnet new.csv --keep +ID --keep 2")
    header, *rows = result.rows()
    assert header[:3] == ["'+id", "island", "prediction"]
    assert [row[0] for row in rows] == ["007", "1.10", "'=1+1", "-5", "-1,234.50", "'@x", "", "NA"]
    assert "Put ' before '+id', '=1+1', '@x'" in result.err
    assert [row[2:] for row in rows] == run("predict model.glassnet new.csv").rows()[1:]
    run("predict model.glassnet new.csv --keep +id --out out.parquet")
    assert pl.read_parquet("out.parquet")["+id"].fill_null("").to_list() == ids


def test_kept_columns_from_parquet(run):
    frame = pl.read_csv("penguins.csv", null_values="NA")[:2]
    extra = {"big": [2**62 + 1, None], "kind": pl.Series(["=a", "b"], dtype=pl.Categorical), "list": [[1], [2, 3]]}
    frame.hstack(pl.DataFrame(extra)).write_parquet("new.parquet")
    rows = run("predict model.glassnet new.parquet --keep big --keep kind --keep list").rows()
    assert [row[:3] for row in rows[1:]] == [[str(2**62 + 1), "'=a", "[1]"], ["", "b", "[2, 3]"]]


@pytest.mark.parametrize(
    ("is_windows", "last", "encoding"), [(True, "Łódź", "utf-8-sig"), (True, "Lodz", "ascii"), (False, "Łódź", "utf-8")]
)
def test_a_file_has_a_byte_order_mark_only_where_excel_needs_it(run, monkeypatch, capsys, is_windows, last, encoding):
    monkeypatch.setattr(predictions, "_MARKS_UTF8", is_windows)
    monkeypatch.setattr(predictions, "_MOVED_BYTES", 7)
    frames = [pl.DataFrame({"town": ["Leeds", "York"]}), pl.DataFrame({"town": [last]})]
    text = f"town\nLeeds\nYork\n{last}\n"
    predictions.write(frames, Path("out.csv"), pytest.fail)
    assert Path("out.csv").read_bytes() == text.encode(encoding)
    capsys.readouterr()
    predictions.write(frames, None, pytest.fail)
    assert capsys.readouterr().out == text


def test_out_of_fold_predictions_with_a_mark_are_known_again(run, monkeypatch):
    monkeypatch.setattr(predictions, "_MARKS_UTF8", True)
    pd.read_csv("penguins.csv").replace("Adelie", "Adélie").to_csv("birds.csv", index=False)
    command = f"train birds.csv --target species --predictions p.csv {QUICK}"
    assert [run(command).status for _ in range(2)] == [0, 0]
    assert Path("p.csv").read_text("utf-8").startswith("\ufeffrow,fold,")
