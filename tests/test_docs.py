"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from glassnet import cli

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
                assert cli.run(shlex.split(line)[1:]) == 0, line
    assert capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, heading in re.findall(r"\]\((?!https?:)([^)#]+)#?([^)]*)\)", page.read_text("utf-8")):
        text = (page.parent / path).read_text("utf-8")
        assert not heading or f"# {heading.replace('-', ' ')}\n" in text.lower()
