"""Each format, read by the real thing: a Markdown parser, pdfLaTeX and a browser."""

import html
import re
import subprocess

import pytest
from markdown_it import MarkdownIt

from glassnet import GlassnetError, explain
from glassnet.lessons.output.latex import as_latex
from glassnet.lessons.problem_file import built_in_names
from glassnet.lessons.quiz import sheets
from glassnet.lessons.quiz.topics import exercises
from tests.lessons.test_explain import random_problem

HOSTILE = (
    r"""</script><img src=x onerror=alert(1)> \input{x} 50% & $a_b^c$ #1 ~*[x](y)* `q` {{7}} "Łódź" δ 神经 ą 😀 --"""
)


def test_markdown_has_every_line_and_keeps_text_as_text():
    worked = explain("batch", title=HOSTILE, source=f"1. {HOSTILE}")
    rendered = MarkdownIt("commonmark").enable(["strikethrough", "table"]).render(worked.format("markdown"))
    assert set(re.findall(r"<(\w+)", rendered)) == {"h1", "h2", "h3", "p", "em", "ul", "li"}
    assert html.unescape(re.search("<h1>(.*)</h1>", rendered)[1]) == HOSTILE
    items = re.findall("<li>(.*)</li>", rendered)
    assert len(items) == sum(len(section.lines) for section in worked.document.sections)
    assert all(f"  {item}\n" in str(worked) for item in items)


def compiled(pdflatex, folder, source):
    (folder / "page.tex").write_text(source, "utf-8")
    command = [pdflatex, "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "page.tex"]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert result.returncode == 0, result.stdout[-1500:]
    return (folder / "page.log").read_text(errors="replace")


def test_latex_compiles_and_fits_the_page(pdflatex, tmp_path):
    made = exercises([], seed=0) + exercises(["decay"], seed=0)
    documents = [sheets.sheet(made), sheets.key(made, "glassnet quiz --seed 0")]
    documents += [explain(each, steps=2).document for each in [*built_in_names(), *map(random_problem, range(16))]]
    sources = [as_latex(document).split(r"\begin{document}") for document in documents]
    bodies = "".join(body.replace(r"\end{document}", r"\clearpage") for _, body in sources)
    log = compiled(pdflatex, tmp_path, rf"{sources[0][0]}\begin{{document}}{bodies}\end{{document}}")
    assert not re.findall("Overfull .hbox.*|Missing character.*", log)


def test_latex_keeps_text_as_text(pdflatex, tmp_path):
    letters = "".join(map(chr, [*range(33, 127), *range(161, 0x250), *range(0x391, 0x460), *range(0x2010, 0x2030)]))
    source = explain("neuron", title=HOSTILE, source=" ".join(letters)).format("latex")
    assert r"\textbackslash{}input\{x\} 50\% \&" in source
    assert "Missing character" not in compiled(pdflatex, tmp_path, source)


def test_a_files_name_gives_its_format(tmp_path):
    explain("or").save(tmp_path / "or.MD")
    assert (tmp_path / "or.MD").read_text("utf-8") == explain("or").format("markdown")
    with pytest.raises(GlassnetError, match=r"'or\.pdf'; end it with one of"):
        explain("or").save(tmp_path / "or.pdf")


def lit(page):
    return set(page.eval_on_selector_all(".network .lit", "parts => parts.map(part => part.dataset.part)"))


def current(page):
    return " ".join(page.inner_text(".block.now:visible").split())


def test_stepping_lights_each_lines_neuron_and_weights(opened):
    page = opened(explain("backpropagation").format("html"))
    assert page.is_disabled("#back")
    for _ in range(9):
        page.click("#next")
    page.keyboard.press("ArrowRight")
    assert current(page) == "δ4 = o4·(1 − o4)·w46·δ6 = 0.3318·(1 − 0.3318)·(−0.3)·0.1312 = −0.0087"
    assert (lit(page), page.get_attribute(".neuron.active", "data-neuron")) == ({"o-4", "w-4-6", "d-6", "d-4"}, "4")
    picture = page.inner_html(".network")

    page.keyboard.press("End")
    assert (page.text_content("[data-value=w-4-6]"), page.is_disabled("#next")) == ("−0.2608", True)
    for key in ("ArrowUp", "ArrowLeft", "PageUp"):
        page.keyboard.press(key)
    assert (current(page)[:4], page.text_content("[data-value=w-4-6]")) == ("δ4 =", "−0.3")
    assert page.inner_html(".network") == picture
    page.reload()
    assert current(page).startswith("δ4 =")
    page.click(".block.earlier:visible")
    page.click("#back")
    assert (current(page)[:3], page.is_visible("[data-part=d-6]")) == ("E =", False)


@pytest.mark.parametrize("size", [(1024, 768), (1920, 1080), (390, 800)], ids=str)
@pytest.mark.parametrize("subject", ["xor", "dropout", "batch", random_problem(7)], ids=lambda each: str(each)[:8])
def test_every_frame_keeps_its_line_and_the_controls_in_view(opened, subject, size):
    page = opened(explain(subject).format("html"), *size)
    assert page.evaluate(
        """() => frames.map((_, index) => {
            show(index);
            const box = (selector) => document.querySelector(selector)?.getBoundingClientRect();
            const [line, panel, root] = [box("section.now .block.now"), box("main"), document.documentElement];
            const isSeen = !line || line.height > panel.height - 40 || line.bottom <= panel.bottom + 1;
            return isSeen && root.scrollWidth <= innerWidth && box("nav").bottom <= innerHeight;
        }).every(Boolean)"""
    )


def test_on_paper_or_without_scripts_the_whole_working_shows(opened):
    worked = explain("momentum")
    printed, plain = opened(worked.format("html")), opened(worked.format("html"), java_script_enabled=False)
    printed.emulate_media(media="print")
    for page in (printed, plain):
        assert page.locator(".line:visible").count() == sum(len(each.lines) for each in worked.document.sections)


@pytest.mark.parametrize("in_notebook", [False, True])
def test_a_page_keeps_text_as_text(opened, in_notebook):
    worked = explain("neuron", title=HOSTILE, source=HOSTILE)
    page = opened(f'<meta charset="utf-8">{worked._repr_html_()}' if in_notebook else worked.format("html"))
    assert (page.text_content("h1"), page.text_content(".source"), page.locator("img").count()) == (HOSTILE, HOSTILE, 0)
    assert "step(−0.8)" in page.text_content("body")
