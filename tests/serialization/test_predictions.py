"""The columns that `predict --keep` copies beside its predictions."""

import pandas as pd
import polars as pl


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
