import csv
import html
import re
import subprocess
from pathlib import Path

import pytest

from glassnet import cli
from glassnet.lessons.quiz.variants import variants
from tests.lessons.students import solve

AWKWARD = ["../../up", "CON", "a/b", "A:B", "=SUM(1)", r"<script>x</script> \input{x} 50% $", "Müller, Zoë", "李" * 99]


@pytest.fixture
def quiz(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(students, arguments):
        Path("roster.txt").write_text("\n".join(students), "utf-8")
        status = cli.run(["quiz", "--roster", "roster.txt", *arguments.split()])
        return status, capsys.readouterr().err

    return run


def answers(stem):
    with Path(f"{stem}-answers.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_each_row_of_answers_solves_that_students_sheet(quiz):
    students = ["007", "Student 2", "Müller, Zoë"]
    assert quiz(students, "hidden-delta --count 1 --sheet exam.txt")[0] == 0
    pages = Path("exam.txt").read_text("utf-8").split("\f")
    keys = Path("exam-key.txt").read_text("utf-8").split("\f")
    for student, row, page, key in zip(students, answers("exam"), pages, keys, strict=True):
        assert row["student"] == student
        assert Path("exam-students", row["file"]).read_text("utf-8") == page
        assert f"Name: {student}\n" in page
        assert f"Name: {student}\n" in key
        text = " ".join(page.split())
        expected = solve("hidden-delta", text)
        assert [float(row[label]) for label in ("1a", "1b", "1c")] == pytest.approx(expected, abs=1.5e-4)
        assert f"Answer: {row['1c'].replace('-', '−')}." in key


def test_only_the_key_has_the_seed_and_its_command_makes_the_same_files(quiz):
    quiz(["Student 1", "Student 2"], "relu --count 1 --sheet exam.txt")
    before = files()
    key = " ".join(Path("exam-key.txt").read_text("utf-8").split())
    arguments, seed = re.search(r"glassnet (quiz relu --seed (\d+) .*?) Name:", key).groups()
    assert [path.name for path, content in before.items() if seed.encode() in content] == ["exam-key.txt"]
    assert cli.run([*arguments.split(), "--sheet", "exam.txt"]) == 0
    assert files() == before


def test_a_variant_follows_from_the_student_and_not_from_the_list(quiz):
    quiz(["Student 1", "Student 2", "Student 3"], "forward --seed 5 --sheet first.md")
    quiz(["Student 4", "Student 3", "Student 1"], "forward --seed 5 --sheet second.md")
    quiz(["Student 1"], "forward --seed 6 --sheet third.md")
    first, second, third = answers("first"), answers("second"), answers("third")
    assert [first[2], first[0]] == second[1:]
    assert len({row["1c"] for row in first + second + third}) == 5


def test_students_who_draw_alike_draw_again_whatever_their_order(quiz):
    students = [f"Student {number}" for number in range(80)]
    status, notices = quiz(students, "decay --seed 1 --count 1 --sheet a.txt")
    assert status == 0
    assert "drew again" in notices
    statements = re.findall(r"The first epoch.*", Path("a.txt").read_text("utf-8"))
    assert len(set(statements)) == 80
    quiz(students[::-1], "decay --seed 1 --count 1 --sheet b.txt")
    assert answers("a") == answers("b")[::-1]


def test_it_says_when_the_numbers_run_out(monkeypatch):
    monkeypatch.setattr("glassnet.lessons.quiz.variants._MOST_DRAWS", 1)
    notices = []
    variants(["sizing"], 1, 1, map(str, range(400)), notices.append)
    assert "ran out" in notices[0]


@pytest.mark.parametrize("changed", ["exam.md", "exam-key.md", "exam-answers.csv", "exam-students/sheet-Student-2.md"])
def test_nothing_is_written_if_one_file_has_other_contents(quiz, changed):
    Path(changed).parent.mkdir(exist_ok=True)
    Path(changed).write_text("mine")
    status, error = quiz(["Student 1", "Student 2"], "xavier --seed 1 --sheet exam.md")
    assert status == 1
    assert f"{Path(changed)} exists, with other contents" in error
    assert files().keys() == {Path("roster.txt"), Path(changed)}
    assert Path(changed).read_text() == "mine"


def test_mistaken_arguments(quiz, capsys):
    assert "say where with --sheet" in quiz(["Student 1"], "xavier")[1]
    assert "is also an input" in quiz(["Student 1"], "xavier --sheet roster.txt")[1]
    assert cli.run(["quiz", "--student", "ID", "--sheet", "exam.md"]) == 1
    assert "name one with --roster" in capsys.readouterr().err
    assert list(files()) == [Path("roster.txt")]


def test_names_stay_text_and_make_safe_file_names(quiz):
    assert quiz(AWKWARD, "xavier --count 1 --sheet exam.html")[0] == 0
    rows = answers("exam")
    assert [row["student"] for row in rows] == [name.replace("=", "'=") for name in AWKWARD]
    names = [row["file"] for row in rows]
    assert len({name.casefold() for name in names}) == len(AWKWARD)
    assert all(re.fullmatch(r"sheet-[\w-]{1,45}\.html", name) for name in names)
    assert len(files()) == 4 + len(AWKWARD)
    for name in ("exam.html", "exam-key.html"):
        page = Path(name).read_text("utf-8")
        assert "<script" not in page
        assert [html.unescape(each) for each in re.findall("Name: ([^<]*)", page)] == AWKWARD


def test_each_student_has_a_page_in_latex(quiz, pdflatex):
    quiz(AWKWARD, "xavier --count 1 --sheet exam.tex")
    for name in ("exam.tex", "exam-key.tex"):
        command = [pdflatex, "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", name]
        result = subprocess.run(command, capture_output=True, text=True, errors="replace")
        assert f"({len(AWKWARD)} pages" in result.stdout, result.stdout[-1500:]


def test_each_student_has_a_page_in_a_browser(quiz, browser):
    quiz(AWKWARD, "xavier --count 1 --sheet exam.html")
    page = browser.new_page()
    page.set_content(Path("exam.html").read_text("utf-8"))
    assert len(re.findall(rb"/Type /Page\b", page.pdf())) == len(AWKWARD)
