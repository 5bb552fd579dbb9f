"""The manual's examples run, and its links lead somewhere."""

import io
import re
import shlex
import shutil
import tomllib
from importlib import import_module
from operator import attrgetter
from pathlib import Path

import pytest

from glassnet import cli, explain

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page):
    blocks = re.findall(r"```(python|sh)\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    return [(language, code) for language, code in blocks if language == "python" or "glassnet " in code]


@pytest.mark.filterwarnings("ignore::glassnet.DataWarning")
@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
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
