"""The commands on a table that is streamed, beside the same table in memory."""

import io
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import glassnet
from glassnet.model import Model
from tests.orders import orders

ROWS = 12_000
QUICK = "--hidden 24 --epochs 4 --members 2 --no-report --out m.glassnet"


@pytest.fixture
def table(run):
    orders(20_000, seed=1).write_csv("new.csv")
    return orders(ROWS)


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
    assert (told["rows"], told["scoring"]["method"]) == (ROWS, "a held-out 5%")
    assert told["columns"]["position"] == "left out: it numbers the rows"
    assert f"fitted with {ROWS - told['scoring']['rows']:,} of the 12,000 rows" in result.err


def test_a_table_that_can_spare_no_rows_is_scored_on_a_fifth_of_all(run, table, streamed, monkeypatch):
    table.drop("cost").write_csv("data.csv")
    streamed()
    monkeypatch.setattr("glassnet.training.shards.study.FEWEST_TO_SPARE", ROWS + 1)
    result = run(f"train data.csv --target late --json {QUICK}")
    assert result.json()["scoring"] == {"method": "a held-out fifth", "rows": pytest.approx(ROWS / 5, rel=0.06)}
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
    assert f"{result.json()['scoring']['rows']:,} rows" in Path("orders.html").read_text("utf-8")
    assert len(run("predict orders.glassnet orders").rows()) == ROWS + 1
    for out in next(Path("orders").rglob("*.parquet")), "orders/more.parquet":
        assert "would be a part of the table in orders" in run(f"predict orders.glassnet orders --out {out}").err


@pytest.mark.parametrize(
    ("target", "options"),
    [("late", "--keep name --reasons 2 --threshold 0.3"), ("cost", "--interval 0.9 --keep name --out out.parquet")],
)
def test_predictions_and_notices_are_those_of_the_whole_file(run, table, streamed, target, options):
    table.select("a", "b", "shop", "day", target).write_csv("data.csv")
    run(f"train data.csv --target {target} {QUICK}")
    row = pl.int_range(3000)
    new = table.head(3000).with_columns(
        name=pl.when(row == 2900).then(pl.lit("=1+1")).otherwise(row.cast(str)),
        a=pl.when(row % 1000 == 999).then(900).when(row % 7 > 0).then("a"),
        shop=pl.when(row % 40 == 0).then(pl.lit("new")).otherwise("shop"),
    )
    new.write_csv("new.csv", separator=";", decimal_comma=True)

    def predicted():
        result = run(f"predict m.glassnet new.csv {options}")
        return pl.read_csv(io.StringIO(result.out), infer_schema_length=None) if result.out else pl.read_parquet(
            "out.parquet"
        ), result.err

    expected, notices = predicted()
    streamed(characters=10_000, sampled=300)
    actual, streamed_notices = predicted()
    assert_frame_equal(actual, expected, rel_tol=1e-9)
    assert sorted(streamed_notices.splitlines()) == sorted(notices.splitlines())
    assert "3 values far outside the range seen in training, first in row 1000" in notices


def test_a_part_whose_dates_leave_their_order_open_follows_the_file(run, table, streamed):
    table.drop("cost").write_csv("data.csv")
    run(f"train data.csv --target late {QUICK}")
    days = np.datetime64("2023-04-01") + np.arange(ROWS) // 400
    table.with_columns(day=days).write_csv("new.csv", date_format="%d/%m/%Y")
    expected = np.array(run("predict m.glassnet new.csv").rows())[1:, 1].astype(float)
    streamed()
    np.testing.assert_allclose(np.array(run("predict m.glassnet new.csv").rows())[1:, 1].astype(float), expected)
    assert (
        run(f"train new.csv --target late --time day --json {QUICK}")
        .json()["scoring"]["method"]
        .startswith("'day' from")
    )
    assert glassnet.load("m.glassnet").model_.encoder.columns[3].numbers[0].edges[-1] == days[-1].astype(
        "M8[s]"
    ).astype(int)


def test_evaluate_scores_every_row(run, table, streamed):
    table.drop("cost").write_csv("data.csv")
    run(f"train data.csv --target late {QUICK}")
    row = pl.int_range(ROWS)
    labels = (
        pl.when(row < 2000).then(None).when(row < 4000).then(pl.lit("soon")).when(row > 11_990).then(pl.lit("never"))
    )
    table.with_columns(late=labels.otherwise("late")).write_csv("new.csv")
    expected = run("evaluate m.glassnet new.csv --json")
    streamed()
    actual = run("evaluate m.glassnet new.csv --json --group shop --report r.html")
    ours, theirs = (each.json()["metrics"] for each in (actual, expected))
    assert ours.pop("recall") == theirs.pop("recall")
    assert (ours, actual.json()["rows"]) == (pytest.approx(theirs), 10_000)
    assert "Counted as wrong: 2,009 rows" in actual.err
    assert "Left out 2,000 rows" in actual.err


def test_rare_classes_and_rows_with_no_target_are_counted(run, table, streamed):
    labels = table["late"].scatter([5000, 9000, 11_000, 11_500], ["never", "Never", "never", "ys"])
    table.drop("cost").with_columns(labels.scatter(range(1, ROWS, 100), None)).write_csv("data.csv")
    streamed()
    result = run(f"train data.csv --target late {QUICK}")
    assert "Left out 120 rows with no value for 'late'." in result.err
    assert "may be typing mistakes: 'ys'." in result.err
    assert list(map(str.lower, glassnet.load("m.glassnet").classes_)) == ["never", "no", "yes", "ys"]


def test_one_wild_target_that_the_sample_lacks_is_no_divergence(run, table, streamed):
    table.drop("late").with_columns(table["cost"].scatter(7001, 1e9)).write_csv("data.csv")
    streamed()
    assert run(f"train data.csv --target cost --test new.csv {QUICK}").status == 0
    [target] = glassnet.load("m.glassnet").model_.targets
    assert target.mean == pytest.approx(table["cost"].scatter(7001, 1e9).mean())
    assert "diverged" in run(f"train new.csv --target cost --optimiser sgd --rate 50 {QUICK}").err


def test_a_late_mistake_names_its_row_and_loses_nothing(run, table, streamed):
    table.drop("cost").write_csv("data.csv")
    table.with_columns(table["a"].cast(str).scatter(11_002, "oops")).write_csv("bad.csv")
    streamed()
    error = run(f"train bad.csv --target late {QUICK}").err
    assert "at least 1 row, such as 'oops' in row 11003; mend those cells, or set the column's kind" in error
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


def test_columns_says_that_it_saw_a_sample(run, table, streamed):
    table.write_csv("data.csv")
    expected = run("columns data.csv --target late --json").json()
    streamed()
    actual = run("columns data.csv --target late --json").json()
    assert [each["kind"] for each in actual["columns"]] == [each["kind"] for each in expected["columns"]]
    assert (actual["rows"], actual["figures"][:16]) == (ROWS, "from a sample of")


@pytest.mark.parametrize("options", ["--target late --time day", "--target late --target shop --jobs 1"])
def test_resuming_gives_the_unbroken_runs_model(run, table, streamed, stop_at, options):
    table.write_csv("data.csv")
    streamed()
    command, calls = f"train data.csv {options} --json {QUICK}", stop_at(None)
    scores, model = run(command).json(), Path("m.glassnet").read_bytes()
    Path("m.glassnet").unlink()
    stop_at(13)
    assert run(command).status == 130
    rest = stop_at(None)
    assert (run(f"{command} --resume").json(), Path("m.glassnet").read_bytes()) == (scores, model)
    assert len(rest) == len(calls) - 12


def test_a_checkpoint_is_not_used_for_a_file_that_differs_outside_the_sample(run, table, streamed, stop_at):
    table.write_csv("data.csv")
    streamed()
    stop_at(13)
    run(command := f"train data.csv --target late {QUICK}")
    table.with_columns(table["a"].scatter(7001, -table["a"][7001])).write_csv("data.csv")
    assert "from a run with other data" in run(f"{command} --resume").err


def test_growth_and_a_time_limit(run, table, streamed):
    table.drop("cost").write_csv("data.csv")
    streamed()
    grown = run("train data.csv --target late --grow-to 8 --members 2 --epochs 10 --no-report --json").json()
    assert [stage["hidden_layer_sizes"] for stage in grown["growth"]][:2] == [[2], [4]]
    assert (
        "To keep the time limit"
        in run(f"train data.csv --target late {QUICK} --time-limit 0.05".replace(" 4 ", " 9999 ")).err
    )


def test_levels_that_the_sample_lacks_are_learned(run, streamed):
    random = np.random.default_rng(0)
    shops = random.integers(2000, size=30_000)
    frame = pl.DataFrame({"shop": [f"Shop {each}" for each in shops], "x": random.random(len(shops)), "y": shops % 7})
    frame[:24_000].write_csv("data.csv")
    frame[24_000:].write_csv("new.csv")
    command = f"train data.csv --target y --task regression --test new.csv --json {QUICK}"
    expected, [levels] = run(command).json(), glassnet.load("m.glassnet").model_.encoder.columns[0].categories
    streamed()
    assert run(command).json()["metrics"]["r2"] > 0.99 * expected["metrics"]["r2"] > 0.9
    assert glassnet.load("m.glassnet").model_.encoder.columns[0].categories == [levels]


@pytest.mark.parametrize(("gap", "labels"), [("", "ny"), ("NA", "ny"), (".", "01")])
@pytest.mark.parametrize("labelled", [1000, 2400])
def test_a_file_with_few_targets_is_read_as_those_rows_are(run, streamed, gap, labels, labelled):
    random, rows = np.random.default_rng(0), 30_000
    prices = random.integers(50_000, size=rows)
    answers = [labels[int(price > 25_000)] if row < labelled else gap for row, price in enumerate(prices)]
    frame = pl.DataFrame(
        {"price": prices, "x": pl.Series(random.random(rows)).scatter(range(0, rows, 9), None), "y": answers}
    )
    frame.write_csv("data.csv", null_value=gap, quote_style="never")
    streamed()
    result = run(f"train data.csv --target y --json {QUICK}")
    assert (result.json()["rows"], result.json()["metrics"]["accuracy"] > 0.9) == (labelled, True)
    assert result.json()["scoring"]["rows"] == pytest.approx(labelled if labelled < 2000 else labelled / 5, abs=2)
    assert f"Left out {rows - labelled:,} rows" in result.err
    assert run("evaluate m.glassnet data.csv --json").json()["rows"] == labelled


def test_long_codes_are_the_same_in_parts_with_gaps_and_without(run, streamed):
    random = np.random.default_rng(0)
    codes = random.integers(40, size=ROWS)
    frame = pl.DataFrame({"code": pl.Series(10**17 + codes).scatter(range(6000, ROWS, 500), None), "y": codes % 2})
    frame.write_parquet("data.parquet")
    streamed()
    result = run(f"train data.parquet --target y --kind code=category --json {QUICK}").json()
    assert (result["metrics"]["accuracy"] > 0.99, "40 levels" in result["columns"]["code"]) == (True, True)


def test_a_flag_that_the_sample_missed_is_pointed_out(run, table, streamed):
    table.drop("cost").with_columns(flag=(pl.int_range(ROWS) == 7002).cast(int)).write_csv("data.csv")
    streamed()
    notices = run(f"train data.csv --target late {QUICK}").err
    assert ("always the same in the sample" in notices, "To keep a column" in notices) == (True, True)


def test_many_outputs_are_made_a_few_rows_at_a_time(run, monkeypatch):
    expected, outputs, sizes = run("predict model.glassnet penguins.csv --keep 1"), Model.outputs, []
    monkeypatch.setattr("glassnet.cli.sources._OUTPUTS_AT_ONCE", 300)
    monkeypatch.setattr(Model, "outputs", lambda *given: sizes.append(given[1].rows) or outputs(*given))
    actual = run("predict model.glassnet penguins.csv --keep 1")
    assert_frame_equal(*(pl.read_csv(io.StringIO(each.out)) for each in (actual, expected)), rel_tol=1e-9)
    assert sizes == [86] * 4
