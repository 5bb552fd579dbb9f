import io
import re
from pathlib import Path

import pytest

from glassnet import cli
from glassnet.lessons.notation import Term
from glassnet.lessons.problem_file import problem_text
from glassnet.lessons.quiz.exercise import Exercise, Question
from glassnet.lessons.quiz.topics import TOPICS, exercises
from tests.lessons.students import marks_for


@pytest.mark.parametrize(
    ("truth", "right", "wrong"),
    [
        (
            0.5,
            ["0.5", "0,5", ".5", "1/2", " 1 / 2 ", "½", "+0.50", "50%", "5e-1", "o = 0.5", "０．５"],
            ["0.501", "-0.5"],
        ),
        (0.47389, ["0.474", "0,47", "0.4740", "0.47389", "≈ 0.474"], ["0.5", "0.48", "0.475", "0.470", "1/2", "0"]),
        (-0.008725, ["-0.0087", "−0,009", "-8.7e-3"], ["0.0087", "-0.01", "0", "-0.008"]),
        (3.9e-6, ["3.9×10⁻⁶", "3.9 x 10^-6", "3,9*10^−6"], ["3.9×10⁻⁵", "3.9×10^6"]),
    ],
)
def test_answers_as_people_type_them(truth, right, wrong):
    def mark(typed):
        return marks_for(Exercise("", [], [Question([], Term("o", truth), [])]), [typed])[0]

    assert [mark(typed).is_right for typed in right + wrong] == [True] * len(right) + [False] * len(wrong)
    assert [mark(typed) for typed in ("half", "1/0", "0.5 0.5x", "nan", "1e999", "1 2", "yes")] == [None] * 7


@pytest.fixture
def quiz(monkeypatch, capsys, tmp_path):
    def run(arguments, typed=""):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        return cli.run(["quiz", *arguments.split()]), *capsys.readouterr()

    return run


def test_practice_marks_at_once_and_an_exam_at_the_end(quiz):
    first, _, third = (question.answer.value for question in exercises(["forward"], 4, 1)[0].questions)
    practice = quiz("forward --seed 4 --count 1", f"what?\n{first:.3f}\n9\n9\n{third:.3f}\n")[1]
    exam = quiz("forward --seed 4 --count 1 --exam", f"?\n{first:.3f}\n9\n{third:.3f}\n")[1]
    for out in (practice, exam):
        assert out.endswith("Score: 2 of 3.\n")
        assert (out.count("Type one number"), out.count("o3 = 1/(1 + e^"), out.count("o5 = 1/")) == (1, 1, 0)
    assert practice.index("Not 9") < practice.index("1c.")
    assert exam.index("Not 9") > exam.index("1c.")
    assert "Right" not in exam


def test_a_hint_and_a_second_try(quiz):
    out = quiz("xavier --seed 6 --count 1", "?\n0.056\n0.236\n")[1]
    assert "σ = √(2/(Nin + Nout))\n" in out
    assert "Not 0.056. It looks like a missing square root, in σ. Try once more." in out
    assert out.endswith("Score: 0.5 of 1.\n")


@pytest.mark.parametrize(("typed", "score"), [("0.235", 0), ("0.236", 1), ("0.237", 1), ("0.238", 0)])
def test_three_places_carried_into_a_square_root(quiz, typed, score):
    assert quiz("xavier --seed 6 --count 1 --exam", f"{typed}\n")[1].endswith(f"Score: {score} of 1.\n")


def test_a_key_gives_the_range_that_the_quiz_accepts(quiz, tmp_path):
    quiz("xavier --seed 6 --count 1 --sheet exam.txt")
    assert "Answer: 0.2357. Accept 0.236 to 0.237." in (tmp_path / "exam-key.txt").read_text("utf-8")


def test_homework_stops_at_the_first_line_that_is_wrong(quiz, tmp_path):
    (tmp_path / "mine.toml").write_text(problem_text("backpropagation"), "utf-8-sig", newline="\r\n")
    right = "-0.7\n0,332\n\n\n\n0.474\n\n0.1311\n"
    status, out, _ = quiz("--homework mine.toml", right + "-0.0076\n1\n")
    manual = (Path(__file__).parents[2] / "docs" / "quiz.md").read_text("utf-8")
    assert re.search(r"\.\.\.\n(.*?)```", manual.partition("```console")[2], re.DOTALL)[1] in out
    assert (status, "δ5 =" in out) == (0, False)
    assert "Nothing is wrong so far, in 4 of 32 lines." in quiz("--homework mine.toml", right)[1]


def test_homework_that_cannot_be_checked_says_why(quiz, tmp_path):
    (tmp_path / "mine.toml").write_text("inputs = [[1]]\n")
    assert "mine.toml: 'layers'" in quiz("--homework mine.toml")[2]
    assert "there is no problem file" in quiz("--homework yours.toml")[2]
    assert "leave out the topics" in quiz("--homework mine.toml --seed 0")[2]
    (tmp_path / "long.toml").write_text("epochs = 50\n" + problem_text("backpropagation"), "utf-8")
    assert "only its first steps" in quiz("--homework long.toml")[1]


def test_stopping_early_and_getting_the_same_problems_again(quiz):
    status, out, err = quiz("--exam", "\nq\n")
    assert (status, re.search(r"Score: 0 of \d\d, with \d\d not reached", out) is not None) == (0, True)
    assert quiz(f"--exam {err.partition('glassnet quiz')[2]}", "\nq\n")[1] == out
    assert quiz("--seed 1")[1] != quiz("--seed 2")[1]


def test_a_sheet_has_no_answers_and_is_never_written_over(quiz, tmp_path):
    assert quiz("forward --seed 4 --sheet exam.md")[:2] == (0, "")
    sheet, key = ((tmp_path / name).read_text("utf-8") for name in ("exam.md", "exam-key.md"))
    answer = f"{exercises(['forward'], 4)[0].questions[-1].answer.value:.4f}"
    assert [(answer in text, "--seed 4" in text) for text in (sheet, key)] == [(False, False), (True, True)]
    assert [quiz(f"forward --seed {seed} --sheet exam.md")[0] for seed in (4, 5)] == [0, 1]
    assert (tmp_path / "exam.md").read_text("utf-8") == sheet
    assert "did you mean 'softmax'" in quiz("softmx")[2]


def test_the_help_and_the_manual_list_every_topic(quiz):
    words = set(re.findall(r"[\w-]+", quiz("--help")[1]))
    assert words >= TOPICS.keys()
    manual = (Path(__file__).parents[2] / "docs" / "quiz.md").read_text("utf-8")
    assert all(f"| `{topic}` |" in manual for topic in TOPICS)
