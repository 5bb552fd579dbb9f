import io
import math
import re

import pytest
from scipy.optimize import linprog

from glassnet import cli
from glassnet.lessons.notation import Term
from glassnet.lessons.output.text import as_text
from glassnet.lessons.quiz import sheets
from glassnet.lessons.quiz.exercise import Question
from glassnet.lessons.quiz.marking import mark
from glassnet.lessons.quiz.topics import TOPICS, exercises
from tests.lessons.arithmetic import evaluate


def solve(topic, text, carry=lambda value: value):
    """The answers, from the printed sheet alone, by the textbook's formulas."""
    given = {name: evaluate(value) for name, value in re.findall(r"(\w+) = (−?\d+(?:\.\d+)?)", text)}
    asked, numbers = re.findall(r"(\w+)(?:\?| in the| after|, with the nat)", text), re.findall(r"\d+", text)
    if topic == "neuron":
        net = round(given["b"] + sum(given[f"x{n}"] * given[f"w{n}"] for n in "123" if f"x{n}" in given), 9)
        return [net, int(net >= 0)]
    if topic == "epoch":
        w = [given[name] for name in ("w1", "w2", "w3", "b")]
        rows = [list(map(int, row)) for row in re.findall(r"x1 = (.), x2 = (.), x3 = (.); target t = (.)", text)]
        error = lambda *row: row[3] - (round(sum(map(math.prod, zip([*row[:3], 1], w, strict=True))), 9) >= 0)  # noqa: E731
        for row in rows:
            w = [round(each + given["η"] * error(*row) * x, 9) for each, x in zip(w, [*row[:3], 1], strict=True)]
        return [*w, not any(error(*row) for row in rows)]
    if topic == "separability":
        classes = [re.findall(r"\((\d), (\d)\)", part) for part in text.split("Class")[1:]]
        sides = [
            [side * int(x), side * int(y), side]
            for side, points in zip((1, -1), classes, strict=True)
            for x, y in points
        ]
        return [linprog([0] * 3, sides, [-1] * 5, bounds=(None, None)).success]
    if topic in ("forward", "backpropagation"):
        given |= {"o1": given["x1"], "o2": given["x2"]}
        for q, sources in {"3": "12", "4": "12", "5": "34"}.items():
            given[f"z{q}"] = carry(sum(given[f"o{p}"] * given[f"w{p}{q}"] for p in sources) + given[f"θ{q}"])
            given[f"o{q}"] = carry(1 / (1 + math.exp(-given[f"z{q}"])))
        if topic == "forward":
            return [given[name] for name in ("z3", "o3", "o5")]
        p, o5 = re.search(r"hidden delta δ(.)", text)[1], given["o5"]
        o, w, delta = given[f"o{p}"], given[f"w{p}5"], carry((given["t"] - o5) * o5 * (1 - o5))
        change = carry(given["η"] * delta * o)
        return [o5, delta, o * (1 - o) * w * delta, change, w + change, given["θ5"] + given["η"] * delta]
    if topic == "momentum":
        pull = lambda w: given["η"] * carry(given["t"] - w * given["x1"]) * given["x1"]  # noqa: E731
        first = carry(pull(given["w12"]))
        second = carry(pull(given["w12"] + first) + given["μ"] * first)
        return [first, second, given["w12"] + first + second]
    if topic == "decay":
        rates = [given["η0"]]
        for n in (1, 2, 3):
            rates.append(
                carry(rates[0] * math.exp(-given["d"] * n) if "e^" in text else rates[-1] / (1 + given["d"] * n))
            )
        return rates[1::2]
    if topic == "xavier":
        return [math.sqrt(2 / sum(map(int, re.findall(r"layer of (\d+)", text))))]
    if topic == "softmax":
        powers, truth = {q: carry(math.exp(given[f"z{q}"])) for q in "234"}, re.search("1 for neuron (.)", text)[1]
        o, q = {q: carry(power / sum(powers.values())) for q, power in powers.items()}, asked[-1][-1]
        return [o[truth], -math.log(o[truth]), (q == truth) - o[q]]
    if topic == "sizing":
        count, first, second, classes = map(int, numbers[1:5])
        return [count + first + second, 1 if classes == 2 else classes]
    deltas = [given["δ5"]]
    for name in ("w45", "w34", "w23"):
        deltas.append(carry(deltas[-1] * 0.25 * given[name]))
    return [*deltas[1:3], 0.25 * given["w23"]]


@pytest.mark.parametrize("topic", TOPICS)
def test_the_sheet_is_enough_to_get_the_keys_answers(topic):
    made, texts = exercises([topic], seed=0, count=25), set()
    for exercise in made:
        texts.add(text := " ".join(as_text(sheets.sheet([exercise])).split()))
        solved = zip(exercise.questions, solve(topic, text), solve(topic, text, lambda x: round(x, 3)), strict=True)
        for question, exact, by_hand in solved:
            if isinstance(question.answer, bool):
                assert (mark(question, "Yes"), mark(question, "n")) == (exact, not exact)
                continue
            assert float(question.answer.value) == pytest.approx(exact)
            assert mark(question, f"{by_hand:.3f}"), text
            assert not mark(question, f"{exact + max(0.012, abs(exact) / 20):.3f}"), text
    assert len(texts) > 20


def test_a_hidden_delta_from_the_updated_weight_is_wrong():
    for exercise in exercises(["backpropagation"], seed=1, count=30):
        _, _, delta, change, weight, _ = exercise.questions
        slip = delta.answer.value * weight.answer.value / (weight.answer.value - change.answer.value)
        assert not mark(delta, f"{slip:.3f}")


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
