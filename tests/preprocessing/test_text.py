"""Text columns, from finding them to a saved model and its graph."""

import hashlib
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glassnet
from glassnet.data.table import Column, Table
from glassnet.preprocessing.inference import infer_encoders
from glassnet.serialization.model_file import MODEL
from tests.conftest import extra

pytestmark = pytest.mark.filterwarnings("ignore::glassnet.DataWarning")
QUICK = {"n_members": 2, "epochs": 15, "random_state": 0}
SCRIPTS = {
    "latin": ("abcdefghijklmnopqrstuvwxyzé", " "),
    "cyrillic": ("абвгдежзиклмнопрстуфхцчшыэюя", " "),
    "hindi": ("कखगचजटडतदनपबमयरलवसहािीुूेो", " "),
    "thai": ("กขคงจชดตทนบปพมยรลวสหอาิีุู", ""),
    "chinese": ("".join(map(chr, range(0x4E00, 0x4F90))), ""),
}
ODD = ["", " ", "NA", "?", "a", "!!", "😀😀 \x00 \n\t", "İß ǅ Ａ１", "É" * 5000, "x " * 4000, "\U0010ffff", "42"]


def made_up_words(random, count, script="latin"):
    return ["".join(random.choice(list(SCRIPTS[script][0]), random.integers(2, 8))) for _ in range(count)]


def reviews(n_rows, script="latin", n_words=8, seed=0):
    """Return texts, and the sum of the values of each one's words."""
    random = np.random.default_rng(seed)
    words = np.array(made_up_words(random, 100, script))
    values = random.normal(size=len(words))
    chosen = random.random((n_rows, len(words))).argsort(axis=1)[:, :n_words]
    return [SCRIPTS[script][1].join(each) for each in words[chosen]], values[chosen].sum(axis=1)


def kind_of(cells):
    [encoder], _ = infer_encoders(Table([Column.from_text("x", cells)], len(cells)))
    return encoder.kind


def assert_graph_agrees(model, columns):
    proto = model.to_onnx()
    extra("onnx").checker.check_model(proto, full_check=True)
    session = extra("onnxruntime").InferenceSession(proto.SerializeToString())
    predict = getattr(model, "predict_proba", model.predict)
    outputs = session.run(None, {name: np.array(cells, object) for name, cells in columns.items()})
    assert_allclose(outputs[-1], predict(columns), atol=1e-7)


def test_words_are_text_and_codes_are_not():
    random = np.random.default_rng(0)
    rows = range(600)
    words = made_up_words(random, 2000)
    names = [f"{words[row].title()}, {words[-row].title()}" for row in rows]
    digests = [hashlib.sha256(bytes(row)).hexdigest() for row in rows]
    columns = {
        "text": [
            names,
            words[:600],
            [name if row % 4 == 0 else "" for row, name in enumerate(names)],
            [f"{name} {row}GB" for row, name in enumerate(names)],
            [f"please ring {name} on 415-555-{row:04} or write to a{row}@b.example" for row, name in enumerate(names)],
        ],
        "text_category": [[names[row] if row % 2 else names[row % 20] for row in rows]],
        "category": [names[:150] * 4, names[:30] * 20],
        "ignore": [
            digests,
            [each[: 8 + row % 9] for row, each in enumerate(digests)],
            ["".join(random.choice(list("ABCDEFGHJK"), 8)) for _ in rows],
            [f"Customer {row}" for row in rows],
            [f"https://example.com/{word}" for word in words[:600]],
            [f"{word}@example.com" for word in words[:600]],
            [f"{name} <a{row}@example.com>" for row, name in enumerate(names)],
            [f"{row + 1} {words[row].title()} Street, {words[-row].title()}, New York, United States" for row in rows],
        ],
    }
    for kind, examples in columns.items():
        assert [kind_of(cells) for cells in examples] == [kind] * len(examples)


@pytest.mark.parametrize(("script", "n_words"), [*((script, 8) for script in SCRIPTS), ("latin", 30)])
def test_any_script_is_learned_and_exported(script, n_words):
    texts, y = reviews(1200, script, n_words)
    model = glassnet.TabularRegressor(**QUICK).fit({"x": texts[:1000]}, y[:1000])
    assert model.score({"x": texts[1000:]}, y[1000:]) > 0.6
    assert_array_equal(model.predict({"x": [each.upper() for each in texts[:9]]}), model.predict({"x": texts[:9]}))
    for cells in ([*ODD, *texts[:50], texts[0].upper(), ", ".join(texts[:3])], [""], ["a"]):
        assert_graph_agrees(model, {"x": cells})


def test_a_text_gets_the_same_numbers_alone_and_parsed():
    texts, y = reviews(600, "chinese")
    [encoder] = glassnet.TabularRegressor(**QUICK).fit({"x": texts}, y).model_.encoder.columns
    cells = [*ODD, *texts[:5]]
    column = Column.from_text("x", cells)
    together, _ = encoder.split(encoder.parse(column, Table([column], len(cells))))
    for row, cell in enumerate(cells):
        alone, _ = encoder.split(Column.from_text("x", [cell]))
        assert {part: values[0] for part, values in alone.items()} == {part: together[part][row] for part in together}


@pytest.mark.parametrize("is_streamed", [False, True])
@pytest.mark.parametrize("kind", ["text", "text_category"])
def test_the_commands_work_with_it(run, streamed, is_streamed, kind):
    texts, y = reviews(4000)
    rows = np.arange(4000)
    if kind == "text_category":
        rows[::2] %= 100
    noise = np.random.default_rng(1).normal(size=(2, 4000))
    cells = [texts[row] if number % 50 else None for number, row in enumerate(rows)]
    frame = pl.DataFrame({"review": cells, "z": noise[0], "y": y[rows] + noise[1] / 2})
    frame.write_csv("data.csv")
    if is_streamed:
        streamed()
    result = glassnet.train("data.csv", "y", out="m", report="r.html", effort="fast", group=False)
    assert result.columns["review"].startswith(f"{kind}, ")
    assert result.metrics["r2"] > 0.7
    assert next(iter(result.report().importance())) == "review"

    loaded = glassnet.load("m")
    assert_array_equal(loaded.predict(frame), result.model.predict(frame))
    assert_allclose(np.array(run("predict m data.csv").rows()[1:], float)[:, 0], loaded.predict(frame))
    assert list(loaded.reasons(frame[[int(y[1:50:2].argmax()) * 2 + 1]]).top(1)[0]) == ["review"]
    summary = run("columns data.csv --json").json()["columns"][0]
    assert (summary["kind"], summary["missing"] > 0) == (kind, True)
    assert glassnet.read_table("data.csv").equals(frame)


def test_a_cell_that_spells_a_number_is_still_text(run):
    texts, y = reviews(600)
    codes = np.arange(600) % 2
    model = glassnet.TabularRegressor(**QUICK).fit({"x": [f"{a} 0{b}" for a, b in zip(texts, codes, strict=True)]}, y)
    model.save("m")
    Path("new.csv").write_text("x\n1.50\n")
    assert float(run("predict m new.csv").rows()[1][0]) == pytest.approx(model.predict({"x": ["1.50", "a"]})[0])


@pytest.mark.parametrize("is_streamed", [False, True])
def test_random_labels_score_at_chance(run, streamed, is_streamed):
    """A few words do predict, so the terms are kept. The others could memorise the noise."""
    random = np.random.default_rng(0)
    words = np.array(made_up_words(random, 3000))[random.integers(3000, size=(4000, 6))]
    is_marked = random.random(4000) < 0.1
    texts = [" ".join(each) + " marked" * int(flag) for each, flag in zip(words, is_marked, strict=True)]
    pl.DataFrame({"x": texts, "y": is_marked | (random.random(4000) < 0.5)}).write_csv("data.csv")
    if is_streamed:
        streamed()
    result = glassnet.train("data.csv", "y", effort="fast")
    assert result.columns["x"].endswith("terms")
    assert result.metrics["log_loss"] == pytest.approx(0.9 * np.log(2), abs=0.025)


def test_words_that_predict_nothing_are_not_kept():
    texts, _ = reviews(600)
    model = glassnet.TabularRegressor(**QUICK).fit({"x": texts}, np.random.default_rng(1).normal(size=600))
    assert model.model_.encoder.describe() == {"x": "text, only its length, since its words predict nothing"}
    assert_graph_agrees(model, {"x": [*ODD, *texts[:5]]})


@pytest.mark.parametrize("n_classes", [5, 40])
def test_many_classes(n_classes):
    texts, _ = reviews(2400, n_words=3)
    random = np.random.default_rng(1)
    names = made_up_words(random, n_classes)
    y = random.integers(n_classes, size=2400)
    cells = [f"{text} {names[code]}" for text, code in zip(texts, y, strict=True)]
    model = glassnet.TabularClassifier(**QUICK).fit({"x": cells[:2000]}, y[:2000])
    assert model.score({"x": cells[2000:]}, y[2000:]) > 0.9
    assert_graph_agrees(model, {"x": cells[:20]})


def test_several_targets_and_sample_weights():
    texts, y = reviews(1600)
    is_wrong = np.arange(1600) % 2 == 1
    targets = np.column_stack([y, [len(each) for each in texts]])
    given = np.where(is_wrong[:, None], -targets, targets)
    weights = np.where(is_wrong, 1e-3, 1)
    model = glassnet.TabularRegressor(**QUICK).fit({"x": texts[:1400]}, given[:1400], sample_weight=weights[:1400])
    assert np.corrcoef(model.predict({"x": texts[1400:]})[:, 0], y[1400:])[0, 1] > 0.8


def test_the_words_of_a_group_predict_new_groups(tmp_path):
    texts, y = reviews(700)
    rows = np.arange(600).repeat(4)
    noisy = y[rows] + np.random.default_rng(1).normal(size=len(rows)) / 5
    model = glassnet.TabularRegressor(**QUICK).fit({"x": [texts[row] for row in rows]}, noisy)
    model.save(tmp_path / "m")
    model = glassnet.load(tmp_path / "m")
    assert model.model_.group_column == "x"
    assert model.model_.encoder.columns[0].numeric == []  # known texts need no words
    assert model.score({"x": texts[:600]}, y[:600]) > 0.9
    assert model.score({"x": texts[600:]}, y[600:]) > 0.5
    assert_graph_agrees(model, {"x": [*texts[590:610], ""]})


@pytest.mark.parametrize("kind", ["text", "text_category"])
def test_no_rare_word_or_personal_data_is_stored(run, kind):
    texts, y = reviews(600)
    rows = np.arange(600) if kind == "text" else np.append(np.arange(8).repeat(70), np.zeros(40, int))
    cells = [texts[row] for row in rows]
    cells[-4:] = ["zanzibar 鼎"] * 4
    cells[-40:-4] = ["write to kim@corp.example or ring 415-555-0123"] * 36
    pl.DataFrame({"x": cells, "y": y[rows] + np.linspace(0, 0.1, 600)}).write_csv("data.csv")
    result = glassnet.train("data.csv", "y", out="m", report="r.html", effort="fast", column_kinds={"x": kind})
    extra("onnx")
    stored = Path("m").read_bytes() + Path("r.html").read_bytes() + result.model.to_onnx().SerializeToString()
    for secret in ["zanzibar", "鼎", "kim@", "corp.example", "555-0123"]:
        assert secret.encode() not in stored
        assert json.dumps(json.dumps(secret)[1:-1])[1:-1].encode() not in stored


def test_a_saved_model_is_checked_and_predicts_without_scipy(run):
    texts, y = reviews(600)
    glassnet.TabularRegressor(**QUICK).fit({"x": texts}, y).save("m")
    pl.DataFrame({"x": texts}).write_csv("new.csv")
    script = "import sys, glassnet.cli\ntry: glassnet.cli.main()\nfinally: assert 'scipy' not in sys.modules"
    subprocess.run([sys.executable, "-c", script, "predict", "m", "new.csv"], check=True, capture_output=True)

    for key, value in [("hashes", "/////w=="), ("weights", "no base64"), ("weights", 7), ("scales", [1.0])]:
        document, tensors = MODEL.read(Path("m"))
        del document["sha256"]
        document["encoder"]["columns"][0]["vectorizer"]["term_weights"][key] = value
        MODEL.write(document, tensors, Path("bad"))
        with pytest.raises(glassnet.GlassnetError, match="does not describe a whole model"):
            glassnet.load("bad")


def test_a_rare_sentence_among_few_categories_is_not_stored(run):
    notes = [f"the usual note {letter}" for letter in "abcde"] * 40 + ["seen by doctor quillfeather"] * 4
    model = glassnet.TabularRegressor(effort="fast").fit({"note": notes}, [len(each) for each in notes])
    model.save("m.glassnet")
    model.to_onnx("m.onnx")
    for path in "m.glassnet", "m.onnx":
        assert b"quillfeather" not in Path(path).read_bytes().lower()
