import io
import re
from pathlib import Path

import pytest

from glassnet import cli
from glassnet.lessons.notation import Term
from glassnet.lessons.quiz.exercise import Question
from glassnet.lessons.quiz.marking import mark
from glassnet.lessons.quiz.topics import TOPICS, exercises


@pytest.mark.parametrize(
    ("truth", "tolerance", "right", "wrong"),
    [
        (
            0.5,
            None,
            ["0.5", "0,5", ".5", "1/2", " 1 / 2 ", "½", "+0.50", "50%", "5e-1", "o = 0.5", "０．５"],
            ["0.501", "-0.5"],
        ),
        (
            0.47389,
            2e-4,
            ["0.474", "0,47", "0.4740", "0.47389", "≈ 0.474"],
            ["0.5", "0.48", "0.475", "0.470", "1/2", "0"],
        ),
        (-0.008725, 1e-4, ["-0.0087", "−0,009", "-8.7e-3"], ["0.0087", "-0.01", "0", "-0.008"]),
    ],
)
def test_marking(truth, tolerance, right, wrong):
    question = Question([], Term("o", truth), [], tolerance)
    assert [mark(question, typed) for typed in right + wrong] == [True] * len(right) + [False] * len(wrong)
    assert [mark(question, typed) for typed in ("half", "1/0", "0.5 0.5x", "nan", "1e999", "1 2", "yes")] == [None] * 7


@pytest.fixture
def quiz(monkeypatch, capsys, tmp_path):
    def run(arguments, typed=""):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        return cli.run(["quiz", *arguments.split()]), *capsys.readouterr()

    return run


def test_practice_marks_at_once_and_an_exam_at_the_end(quiz):
    first, _, third = (question.answer.value for question in exercises(["forward"], 4, 1)[0].questions)
    typed = f"what?\n{first:.3f}\n9\n{third:.3f}\n"
    (_, practice, _), (_, exam, _) = (quiz(f"forward --seed 4 --count 1 {mode}", typed) for mode in ("", "--exam"))
    for out in (practice, exam):
        assert out.endswith("Score: 2 of 3.\n")
        assert (out.count("Type one number"), out.count("o3 = 1/(1 + e^"), out.count("o5 = 1/")) == (1, 1, 0)
    assert practice.index("Not 9") < practice.index("1c.")
    assert exam.index("Not 9") > exam.index("1c.")
    assert "Right" not in exam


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
