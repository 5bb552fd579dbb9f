"""Predictions as JSON Lines."""

import json
from pathlib import Path

import polars as pl
import pytest

from tests.commands import QUICK


def records(text):
    return [json.loads(line, parse_constant=pytest.fail) for line in text.splitlines()]


def test_they_are_the_values_of_the_csv(run):
    header, *rows = run("predict model.glassnet penguins.csv").rows()
    printed = run("predict model.glassnet penguins.csv --json").out
    assert records(printed) == [dict(zip(header, [row[0], *map(float, row[1:])], strict=True)) for row in rows]
    for out in "p.jsonl", "p.NDJSON", "p.txt --json":
        run(f"predict model.glassnet penguins.csv --out {out}")
        assert Path(out.split()[0]).read_text("utf-8") == printed


@pytest.mark.parametrize("labels", [(False, True), (1, 2), (0.5, 1.0), ("=a", "é")])
def test_labels_keep_their_type(run, labels):
    pl.DataFrame({"x": [n % 10 for n in range(60)], "y": labels * 30}).write_ndjson("rows")
    run(f"train rows --target y --task classification --predictions folds.jsonl {QUICK}")
    folds = records(Path("folds.jsonl").read_text("utf-8"))
    assert [repr(row["actual"]) for row in folds] == [repr(labels[row["row"] % 2]) for row in folds] != []
    predicted = records(run("predict rows.glassnet rows --json").out)
    assert {repr(row["prediction"]) for row in folds + predicted} <= set(map(repr, labels))


def test_kept_values_keep_theirs(run):
    kept = {
        "id": [2**63 + 1, None],
        "code": ["007", "12"],
        "ok": [True, None],
        "*": [0.5, 2],
        "mixed": [2**60 + 1, 0.5],
    }
    birds = pl.read_csv("penguins.csv").head(2)
    rows = [
        bird | {name: values[index] for name, values in kept.items()} for index, bird in enumerate(birds.to_dicts())
    ]
    Path("rows").write_text(json.dumps(rows))
    predicted = records(run("predict model.glassnet rows --json --keep " + " --keep ".join(kept)).out)
    assert {name: [row[name] for row in predicted] for name in kept} == kept | {"mixed": [str(2**60 + 1), "0.5"]}

    birds.with_columns(odd=pl.Series([float("nan"), float("inf")]), raw=[b"a"]).write_parquet("rows")
    predicted = records(run("predict model.glassnet rows --json --keep odd --keep raw").out)
    assert [(row["odd"], row["raw"]) for row in predicted] == [(None, "[b'a']")] * 2


def test_what_may_be_replaced(run):
    train = f"train penguins.csv --target sex {QUICK} --predictions"
    assert [run(f"{train} folds.jsonl").status for _ in range(2)] == [0, 0]
    Path("rows.jsonl").write_text(mine := '{"row":1,"fold":2,"mass":3}\n')
    assert "holds no out-of-fold predictions" in run(f"{train} rows.jsonl").err
    assert "also an input" in run("predict model.glassnet rows.jsonl --out rows.jsonl").err
    assert Path("rows.jsonl").read_text() == mine
    assert "--json writes JSON Lines, not .csv" in run("predict model.glassnet penguins.csv --json --out p.csv").err
    assert ".jsonl" in run("predict model.glassnet penguins.csv --out p.json").err
