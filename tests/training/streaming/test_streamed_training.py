"""`train` on a table that is streamed, beside the same table in memory."""

import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import glassnet
from tests.orders import ROWS

QUICK = "--hidden 24 --epochs 4 --members 2 --no-report --out m.glassnet"


@pytest.mark.parametrize(("target", "other", "score"), [("late", "cost", "accuracy"), ("cost", "late", "r2")])
def test_a_sorted_file_trains_as_well_as_a_shuffled_one_in_memory(run, table, streamed, target, other, score):
    table.drop(other).write_csv("shuffled.csv")
    table.drop(other).sort(target).with_row_index("position").write_csv("sorted.csv")
    options = f"--target {target} --hidden 32,32 --epochs 12 --members 2 --no-report --json --out m.glassnet"
    run(f"train shuffled.csv {options}").json()
    in_memory = run("evaluate m.glassnet new.csv --json").json()["metrics"][score]
    streamed()
    result = run(f"train sorted.csv {options}")
    told = result.json()
    assert run("evaluate m.glassnet new.csv --json").json()["metrics"][score] > 0.99 * in_memory > 0.8
    assert told["metrics"][score] == pytest.approx(in_memory, abs=0.04)
    assert (told["rows"], told["scoring"]["method"]) == (ROWS, "a 5% test split")
    assert told["columns"]["position"] == "left out: it numbers the rows"
    assert f"fitted with {ROWS - told['scoring']['rows']:,} of the 12,000 rows" in result.err


def test_a_table_that_can_spare_no_rows_is_scored_on_a_fifth_of_all(run, table, streamed, monkeypatch):
    table.drop("cost").write_csv("data.csv")
    streamed()
    monkeypatch.setattr("glassnet.training.streaming.sharded_data.FEWEST_FOR_ONE_FIT", ROWS + 1)
    result = run(f"train data.csv --target late --json {QUICK}")
    assert result.json()["scoring"] == {"method": "a 20% test split", "rows": pytest.approx(ROWS / 5, rel=0.06)}
    assert "fitted with all 12,000 rows" in result.err


def test_random_labels_score_at_chance_though_every_row_has_copies(run, table, streamed):
    labels = np.random.default_rng(0).integers(2, size=1000)
    names = pl.format("name {}", pl.int_range(1000))
    pl.concat([table.head(1000).select("a", "b", name=names, y=labels)] * 30).write_csv("data.csv")
    streamed(sampled=8000)
    assert run(f"train data.csv --target y --json {QUICK}").json()["metrics"]["accuracy"] < 0.65


def test_a_folder_that_is_split_by_the_target(run, table, streamed):
    table.drop("cost").write_parquet("orders", partition_by="late")
    streamed()
    result = run("train orders --target late --hidden 24 --epochs 6 --members 2 --json")
    assert result.json()["metrics"]["accuracy"] > 0.85
    assert f"{result.json()['scoring']['rows']:,} test rows" in Path("orders.html").read_text("utf-8")
    assert len(run("predict orders.glassnet orders").rows()) == ROWS + 1
    for out in next(Path("orders").rglob("*.parquet")), "orders/more.parquet":
        assert "would be a part of the table in orders" in run(f"predict orders.glassnet orders --out {out}").err


def test_rare_classes_and_rows_with_no_target_are_counted(run, table, streamed):
    labels = table["late"].scatter([5000, 9000, 11_000, 11_500], ["never", "Never", "never", "ys"])
    table.drop("cost").with_columns(labels.scatter(range(1, ROWS, 100), None)).write_csv("data.csv")
    streamed()
    result = run(f"train data.csv --target late {QUICK}")
    assert "Left out 120 rows with no value for 'late'." in result.err
    assert "may be typing mistakes: 'ys'." in result.err
    assert list(map(str.lower, glassnet.load("m.glassnet").classes_)) == ["never", "no", "yes", "ys"]


def test_one_wild_target_that_chance_would_not_draw_is_named_or_else_is_no_divergence(run, table, streamed):
    table.drop("late").with_columns(table["cost"].scatter(7001, 1e9)).write_csv("data.csv")
    streamed()
    assert "other values in row 7002," in run(f"train data.csv --target cost --test new.csv {QUICK}").err
    [target] = glassnet.load("m.glassnet").model_.targets
    assert target.mean == pytest.approx(np.delete(table["cost"].to_numpy(), 7001).mean())
    assert run(f"train data.csv --target cost --test new.csv --outliers keep {QUICK}").status == 0
    [target] = glassnet.load("m.glassnet").model_.targets
    assert target.mean == pytest.approx(table["cost"].scatter(7001, 1e9).mean())
    assert "diverged" in run(f"train new.csv --target cost --optimiser sgd --rate 50 {QUICK}").err


def test_a_late_mistake_names_its_row_and_loses_nothing(run, table, streamed):
    table.drop("cost").write_csv("data.csv")
    table.with_columns(table["a"].cast(str).scatter(11_002, "oops")).write_csv("bad.csv")
    streamed()
    error = run(f"train bad.csv --target late {QUICK}").err
    assert (
        "at least 1 row, such as 'oops' in row 11003; mend those cells, or read them as missing with --kind a=number"
        in error
    )
    assert "No scores: column 'a' holds numbers" in run(f"train data.csv --target late --test bad.csv {QUICK}").err
    Path("out.csv").write_text("earlier")
    assert "'oops' in row 11003" in run("predict m.glassnet bad.csv --out out.csv").err
    assert Path("out.csv").read_text() == "earlier"
    assert run(f"train bad.csv --target late --kind a=number {QUICK}").status == 0


def test_refusals(run, table, streamed, monkeypatch):
    table.write_csv("data.csv")
    streamed()
    assert "read 1,500 rows at a time; choose a batch" in run(f"train data.csv --target late --batch full {QUICK}").err
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: shutil._ntuple_diskusage(0, 0, 1000))
    assert "or set TMPDIR" in run(f"train data.csv --target late {QUICK}").err


def test_growth_and_a_time_limit(run, table, streamed):
    table.drop("cost").write_csv("data.csv")
    streamed()
    grown = run("train data.csv --target late --grow-to 8 --members 2 --epochs 10 --no-report --json").json()
    assert [stage["hidden_layer_sizes"] for stage in grown["growth"]][:2] == [[2], [4]]
    assert (
        "To keep the time limit"
        in run(f"train data.csv --target late {QUICK} --time-limit 0.05".replace(" 4 ", " 9999 ")).err
    )


@pytest.mark.parametrize("option", ["", "--time order"])
def test_crosses_are_learned_from_the_sample_without_leaking(run, streamed, option):
    random = np.random.default_rng(0)
    month, day = random.integers(12, size=30_000), random.integers(28, size=30_000)
    y = random.normal(size=(12, 28))[month, day] + random.normal(size=30_000)
    frame = pl.DataFrame({"month": month, "day": day, "order": np.arange(30_000) // 10, "y": y})
    frame[:24_000].write_csv("data.csv")
    frame[24_000:].write_csv("new.csv")
    streamed()
    result = run(f"train data.csv --target y --test new.csv --json {QUICK} {option}").json()
    assert ["month", "day"] in [each.columns for each in glassnet.load("m.glassnet").model_.encoder.crosses]
    assert 0.35 < result["metrics"]["r2"] < 0.55  # the noise is half of the variance


def test_categories_that_the_sample_lacks_are_learned(run, streamed, monkeypatch):
    monkeypatch.setattr("glassnet.training.tabular.target_encoding.MOST_ROWS_PER_REPLACED", 1)  # one-hot in memory too
    random = np.random.default_rng(0)
    shops = random.integers(2000, size=30_000)
    frame = pl.DataFrame({"shop": [f"Shop {each}" for each in shops], "x": random.random(len(shops)), "y": shops % 7})
    frame[:24_000].write_csv("data.csv")
    frame[24_000:].write_csv("new.csv")
    command = f"train data.csv --target y --task regression --test new.csv --json {QUICK}"
    expected, [categories] = run(command).json(), glassnet.load("m.glassnet").model_.encoder.columns[0].one_hot
    streamed()
    assert run(command).json()["metrics"]["r2"] > 0.99 * expected["metrics"]["r2"] > 0.9
    assert glassnet.load("m.glassnet").model_.encoder.columns[0].one_hot == [categories]


@pytest.mark.parametrize(("missing", "labels"), [("", "ny"), ("NA", "ny"), (".", "01")])
@pytest.mark.parametrize("labelled", [1000, 2400])
def test_a_file_with_few_targets_is_read_as_those_rows_are(run, streamed, missing, labels, labelled):
    random, rows = np.random.default_rng(0), 30_000
    prices = random.integers(50_000, size=rows)
    answers = [labels[int(price > 25_000)] if row < labelled else missing for row, price in enumerate(prices)]
    frame = pl.DataFrame(
        {"price": prices, "x": pl.Series(random.random(rows)).scatter(range(0, rows, 9), None), "y": answers}
    )
    frame.write_csv("data.csv", null_value=missing, quote_style="never")
    streamed()
    result = run(f"train data.csv --target y --json {QUICK}")
    assert (result.json()["rows"], result.json()["metrics"]["accuracy"] > 0.9) == (labelled, True)
    assert result.json()["scoring"]["rows"] == pytest.approx(labelled if labelled < 2000 else labelled / 5, abs=2)
    assert f"Left out {rows - labelled:,} rows" in result.err
    assert run("evaluate m.glassnet data.csv --json").json()["rows"] == labelled


def test_long_codes_are_the_same_in_parts_with_missing_values_and_without(run, streamed):
    random = np.random.default_rng(0)
    codes = random.integers(40, size=ROWS)
    frame = pl.DataFrame({"code": pl.Series(10**17 + codes).scatter(range(6000, ROWS, 500), None), "y": codes % 2})
    frame.write_parquet("data.parquet")
    streamed()
    result = run(f"train data.parquet --target y --kind code=category --no-group --json {QUICK}").json()
    assert (result["metrics"]["accuracy"] > 0.99, "40 categories" in result["columns"]["code"]) == (True, True)


def test_a_flag_that_the_sample_missed_is_pointed_out(run, table, streamed):
    table.drop("cost").with_columns(flag=(pl.int_range(ROWS) == 7002).cast(int)).write_csv("data.csv")
    streamed()
    notices = run(f"train data.csv --target late {QUICK}").err
    assert ("always the same in the sample" in notices, "To keep a column" in notices) == (True, True)
