"""The manual's examples run, its links lead somewhere, and its reference matches the code."""

import ast
import inspect
import io
import re
import shlex
import shutil
import tomllib
from dataclasses import fields
from importlib import import_module
from operator import attrgetter
from pathlib import Path

import polars as pl
import pytest

import glassnet
from glassnet import cli, explain
from glassnet.inspection.diagnosis import Finding
from glassnet.io.read_options import ReadOptions
from glassnet.options import flag

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "examples/README.md", *sorted(ROOT.glob("docs/*.md"))]
ESTIMATORS = "TabularClassifier", "TabularRegressor", "MLPClassifier", "MLPRegressor", "Perceptron"
READING_OPTIONS = {each.name for each in fields(ReadOptions) if each.metadata}


def examples(page):
    blocks = re.findall(r"```(python|sh)\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    return [(language, code) for language, code in blocks if language == "python" or "glassnet " in code]


@pytest.mark.filterwarnings("ignore::glassnet.DataWarning")
@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("webbrowser.open", print)
    monkeypatch.setattr("glassnet.lab.server.LabServer.serve_forever", lambda server: None)
    names = {}
    for language, code in examples(page):
        if language == "python":
            exec(code, names)
        for line in code.splitlines():
            if language == "sh" and line.startswith("glassnet "):
                assert cli.run(shlex.split(line, comments=True)[1:]) == 0, line
    assert any(capsys.readouterr())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        text = (page.parent / path if path else page).read_text("utf-8", "replace")
        assert not heading or f"# {heading.replace('-', ' ')}\n" in text.lower().replace("-", " ")


def test_the_tour_names_real_code_and_real_commands(monkeypatch):
    tour = (ROOT / "docs/tour.md").read_text("utf-8")
    names, commands = re.findall(r"\| `(\w+)\.([\w.]+)` \|", tour), re.findall(r"`glassnet (.+?)`", tour)
    assert min(len(names), len(commands)) > 15
    for module, name in names:
        attrgetter(name)(import_module(f"glassnet.core.{module}"))
    monkeypatch.setattr("sys.stdin", io.StringIO())
    assert [cli.run(command.split()) for command in commands] == [0] * len(commands)


def test_the_problem_file_in_the_manual_gives_the_lines_in_it():
    page = (ROOT / "docs/explain.md").read_text("utf-8")
    problem, lines = (re.search(rf"```{kind}\n(.*?)```", page, re.DOTALL)[1] for kind in ("toml", "text"))
    assert set(lines.splitlines()) <= set(map(str.strip, str(explain(tomllib.loads(problem))).splitlines()))


def api_section(name):
    """Return the text under the API reference's heading for a name."""
    parts = re.split(r"^#+ (.*)\n", (ROOT / "docs/api.md").read_text("utf-8"), flags=re.MULTILINE)
    found = [text for heading, text in zip(parts[1::2], parts[2::2], strict=True) if name in heading.split(" and ")]
    assert len(found) == 1, f"docs/api.md needs one section for {name}"
    return found[0]


def documented(section, kind):
    """Return the code in the first column of a section's table of parameters, attributes or methods."""
    rows = "".join(re.findall(rf"^\| {kind} \|.*\n((?:\|.*\n)+)", section, re.MULTILINE))
    return {name for row in rows.splitlines() for name in re.findall("`(.+?)`", row.split("|")[1])}


def parameters_of(function):
    return set(inspect.signature(function).parameters)


def call_of(name, function):
    """Return a signature as the reference writes it, with no annotations and no `self`."""
    given = inspect.signature(function).parameters.values()
    parameters = [each.replace(annotation=each.empty) for each in given if each.name != "self"]
    return f"{name}{inspect.Signature(parameters)}"


def methods_of(*things):
    members = [member for thing in things for member in inspect.getmembers(type(thing), inspect.isroutine)]
    public = [(name, method) for name, method in members if not name.startswith("_")]
    return {
        call_of(name, method) for name, method in public if name == "score" or method.__module__.startswith("glassnet")
    }


@pytest.fixture(scope="module")
def result():
    return glassnet.train(ROOT / "examples/penguins.csv", "species", effort="fast")


@pytest.mark.parametrize("name", glassnet.__all__)
def test_the_reference_has_every_public_name(name):
    assert api_section(name).strip()


@pytest.mark.parametrize("name", ["read_table", "train", "evaluate", "load", "explain", "Network", "Perceptron"])
def test_the_reference_has_the_true_signature(name):
    assert f"`{call_of(name, getattr(glassnet, name))}`" in api_section(name)


@pytest.mark.parametrize("name", ["read_table", "train", "evaluate", "explain"])
def test_the_reference_has_just_a_functions_parameters(name):
    expected = parameters_of(getattr(glassnet, name))
    if name == "read_table":
        expected = (expected - {"options"}) | READING_OPTIONS
    assert documented(api_section(name), "parameter") == expected


@pytest.mark.parametrize("family", ["Tabular", "MLP"])
def test_the_reference_has_just_the_estimators_parameters(family):
    classifier = getattr(glassnet, f"{family}Classifier")
    regressor = getattr(glassnet, f"{family}Regressor")
    section = api_section(classifier.__name__)
    assert documented(section, "parameter") == parameters_of(classifier) | parameters_of(regressor)


def test_the_reference_has_the_table_estimators_defaults():
    defaults = glassnet.TabularClassifier().get_params() | glassnet.TabularRegressor().get_params()
    rows = re.findall(r"^\| ([`\w, ]+) \| `([^`]+)` \|", api_section("TabularClassifier"), re.MULTILINE)
    stated = {name: ast.literal_eval(value) for names, value in rows for name in re.findall(r"\w+", names)}
    assert stated == defaults


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("names", [ESTIMATORS[:2], ESTIMATORS[2:4], ESTIMATORS[4:]], ids=" and ".join)
def test_the_reference_has_just_the_estimators_methods_and_attributes(names):
    X = pl.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]})
    models = [getattr(glassnet, name)().fit(X, [0, 0, 0, 1]) for name in names]
    section = api_section(names[0])
    assert documented(section + api_section("Every estimator"), "method") == methods_of(*models)
    fitted = {name for model in models for name in dir(model) if re.fullmatch(r"[a-z]\w*_", name)}
    assert documented(section, "attribute") == fitted


def test_the_reference_has_just_the_members_of_a_result_and_a_network(result):
    for thing in result, glassnet.Network([2, 1]):
        section = api_section(type(thing).__name__)
        public = [name for name in dir(thing) if not name.startswith("_")]
        assert documented(section, "attribute") == {name for name in public if not callable(getattr(thing, name))}
        assert documented(section, "method") == methods_of(thing)


def test_what_the_reference_says_of_returned_objects_exists(result):
    reasons = result.model.reasons(glassnet.read_table(ROOT / "examples/new-rows.csv"))
    for thing in result.report(), reasons, Finding("name", "sign", "cure"), explain("neuron"):
        section = api_section(type(thing).__name__)
        assert documented(section, "attribute") <= set(dir(thing))
        assert documented(section, "method") <= methods_of(thing)


def test_the_training_page_pairs_each_keyword_with_its_flag():
    page = (ROOT / "docs/training.md").read_text("utf-8")
    pairs = re.findall(r"^\| `(--[\w-]+)[^|]*\| `(\w+)` \|", page, re.MULTILINE)
    assert [given for given, _ in pairs] == [flag(keyword) for _, keyword in pairs]
    keywords = (
        parameters_of(glassnet.train) | parameters_of(glassnet.evaluate) | parameters_of(glassnet.TabularRegressor)
    )
    assert {keyword for _, keyword in pairs} == keywords - {"model", "data", "options", "progress", "random_state"}
