import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import glassnet
from glassnet.report.report import Report
from tests.conftest import extra

SMALL = "--hidden 16 --epochs 10 --members 2"


def test_train_writes_a_report_of_its_own_scores(run):
    results = run(command := f"train penguins.csv --target sex --out m.glassnet --json {SMALL}").json()
    page = Path(results["report"]).read_text("utf-8")
    assert results["report"] == "m.html"
    assert f"“sex” with {results['metrics']['accuracy']:.1%} accuracy." in page
    assert f"<code>glassnet {command}</code>" in page
    assert "333 rows that the model had not seen (5-fold cross-validation)" in page
    assert run(command).json()["report"] == "m.html"
    assert Path("m.html").read_text("utf-8") == page
    assert run(f"train penguins.csv --target sex --out n.glassnet --json --no-report {SMALL}").json()["report"] is None
    assert not Path("n.html").exists()


def test_a_report_replaces_no_other_file(run):
    Path("m.html").write_text("mine")
    assert run(f"train penguins.csv --target sex --out m.glassnet --json {SMALL}").json()["report"] == "m-2.html"
    assert Path("m.html").read_text() == "mine"
    for command, message in {
        "evaluate m.glassnet penguins.csv --report penguins.csv": "also an input",
        "evaluate m.glassnet penguins.csv --report model.glassnet": "not a report",
        "train penguins.csv --target sex --out x --report x": "or the model",
        "export m.glassnet --out penguins.csv": "end --out in .onnx",
    }.items():
        assert message in run(command).err


def test_evaluate_writes_one_with_its_diagnosis(run):
    run("train penguins.csv --target body_mass_g --out m --rate 0.000001 --members 2 --no-report")
    result = run("evaluate m penguins.csv --report r.html")
    assert "Rate too low: " in result.err
    assert "<strong>Rate too low.</strong>" in Path("r.html").read_text("utf-8")


@pytest.mark.parametrize(
    "text", ["a,b,y\n0,0,0\n0,1,1\n1,0,1\n1,1,0\n", "a,y\n" + "x,1.5\nz,1.5\n" * 9, "a,b,y\n" + "1,,3\n2,5,4.5\n3,,9\n"]
)
def test_tiny_and_flat_tables_have_one_too(run, text):
    Path("tiny.csv").write_text(text)
    assert run(f"train tiny.csv --target y {'--task regression' * ('.' in text)}").status == 0
    assert "nan" not in Path("tiny.html").read_text("utf-8").replace("dominant", "")


def test_groups_widen_the_range_and_caveats_reach_the_page(run):
    def ends(command):
        assert run(f"{command} --report r.html").status == 0
        page = Path("r.html").read_text("utf-8")
        assert "a class that training never saw" in page
        return [float(each) for each in re.search(r"expect (.+?)% to (.+?)%", page).groups()]

    pd.read_csv("penguins.csv").query("species != 'Chinstrap'").to_csv("two.csv", index=False)
    grouped = ends(f"train two.csv --target species --out m --test penguins.csv --group island {SMALL}")
    assert grouped == ends("evaluate m penguins.csv --group island")
    assert np.ptp(grouped) > 3 * np.ptp(ends("evaluate m penguins.csv"))


def test_one_row_gets_no_range_and_no_plot_of_its_answer(run):
    pd.read_csv("penguins.csv")[:1].assign(island="secret").to_csv("one.csv", index=False)
    assert "secret" in run("evaluate model.glassnet one.csv --report r.html").err
    page = Path("r.html").read_text("utf-8")
    assert "secret" not in page
    assert [
        words in page for words in ("too few rows to say more", "Scored on 1 row of", "expect", "How it predicts")
    ] == [True, True, False, False]


def test_ctrl_c_in_the_report_leaves_the_finished_model_and_its_scores(run, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(Report, "html", interrupt)
    status, out, err = run(f"train penguins.csv --target sex --out m {SMALL}")
    assert (status, "accuracy" in out, "m is finished" in err) == (130, True, True)
    assert not glassnet.load("m").model_.is_interrupted


def test_reasons_are_pythons_and_safe_in_a_spreadsheet(run):
    (frame := pd.read_csv("penguins.csv").rename(columns={"bill_length_mm": "=bill"})).to_csv("odd.csv", index=False)
    run(f"train odd.csv --target species --out m --no-report {SMALL}")
    predicted = pd.read_csv(io.StringIO(run("predict m odd.csv --reasons 2").out))
    assert list(predicted)[4:] == ["reason_1", "reason_1_effect", "reason_2", "reason_2_effect"]
    assert "'=bill" in set(predicted["reason_1"])
    for row, expected in zip(predicted.iloc[:, 4:].to_numpy(), glassnet.load("m").reasons(frame).top(2), strict=True):
        assert {name.lstrip("'"): push for name, push in row.reshape(2, 2)} == pytest.approx(expected)


def test_export(run):
    result = run("export model.glassnet")
    assert ("folds no letter case" in result.err, result.err.splitlines()[-1]) == (True, "Saved model.onnx.")
    frame = pd.read_csv("penguins.csv").drop(columns="species").fillna({"sex": ""})
    inputs = {name: cells.to_numpy(object if cells.dtype.kind == "O" else float) for name, cells in frame.items()}
    labels, chances = extra("onnxruntime").InferenceSession("model.onnx").run(None, inputs)
    rows = np.array(run("predict model.glassnet penguins.csv").rows()[1:])
    assert (labels.tolist(), chances) == (rows[:, 0].tolist(), pytest.approx(rows[:, 1:].astype(float), abs=1e-9))
    assert run("export model.glassnet").err.endswith("Saved model-2.onnx.\n")
