"""Each topic's sheet is enough to work from, and makes its point."""

import re
from itertools import pairwise

import pytest

from glassnet.lessons.output.text import as_text
from glassnet.lessons.quiz import sheets
from glassnet.lessons.quiz.topics import TOPICS, exercises
from tests.lessons.students import NUMBER, given_in, marks_for, printed, sigmoid_pass, solve


@pytest.mark.parametrize("topic", TOPICS)
def test_the_sheet_is_enough_to_get_the_keys_answers(topic):
    texts = set()
    for exercise in exercises([topic], seed=0, count=25):
        text = printed(exercise)
        texts.add(text)
        for question, exact in zip(exercise.questions, solve(topic, text), strict=True):
            if isinstance(question.answer, bool):
                assert [marks_for(exercise, [typed])[0].is_right for typed in ("Yes", "n")] == [exact, not exact]
            else:  # the forward pass may be given to four places
                assert float(question.answer.value) == pytest.approx(exact, abs=1e-4 if "pass gives" in text else 1e-9)
    assert len(texts) == 25


@pytest.mark.parametrize("topic", TOPICS)
def test_a_statement_defines_the_delta_and_the_change_that_its_key_uses(topic):
    [exercise] = exercises([topic], seed=0, count=1)
    key = as_text(sheets.key([exercise], ""))
    statement = printed(exercise)
    assert ("δ = −∂E/∂z" in statement) == ("δ" in key)
    if "δ" in key:
        assert "delta is (t − o)" in statement or "delta is t − o" in statement or re.search(r"δ\d = ", statement)
        assert ("changes by η·δ" in statement) == ("Δw" in key)


@pytest.mark.parametrize("topic", ["backpropagation", "hidden-delta", "input-weight"])
def test_a_delta_is_the_derivative_that_the_statement_says(topic):
    def loss(values):
        v = sigmoid_pass(values, lambda value: value)
        return sum((v[f"t{q}"] - v[f"o{q}"]) ** 2 / 2 for q in "56" if f"θ{q}" in v)

    for exercise in exercises([topic], seed=2, count=4):
        given = {name: value for name, value in given_in(printed(exercise)).items() if not name.startswith("o")}
        deltas = [question.answer for question in exercise.questions if question.answer.name == "δ"]
        assert len(deltas) >= 2
        for delta in deltas:
            bias = f"θ{delta.index}"  # which moves the net one for one
            above, below = (loss(given | {bias: given[bias] + step}) for step in (1e-6, -1e-6))
            assert delta.value == pytest.approx(-(above - below) / 2e-6, abs=1e-8)


def worked(question):
    return [line.result.name + line.result.index for line in question.solution]


def test_a_questions_working_has_only_the_lines_that_it_needs():
    for exercise in exercises(["backpropagation"], seed=1, count=6):
        hidden, output, *_ = exercise.questions
        asked = hidden.answer.index
        other = {"3": "4", "4": "3"}[asked]
        assert worked(hidden) == [f"z{asked}", f"o{asked}"]
        assert worked(output) == [f"z{other}", f"o{other}", "z5", "o5"]
    for exercise in exercises(["dropout"], seed=1, count=3):  # whose statement gives the hidden nets
        assert {name for each in exercise.questions for name in worked(each) if name[0] == "z"} == {"z5"}
    for exercise in exercises(["epoch"], seed=1, count=6):
        for before, question in pairwise(exercise.questions[:3]):
            assert ("w1" in worked(question)) == (before.answer.value != 0)


def test_the_comparisons_show_their_point():
    for exercise in exercises(["relu"], seed=1, count=20):
        _, _, saturated, alive, passed_on, dead = (abs(question.answer.value) for question in exercise.questions)
        assert 0.005 < saturated < passed_on / 10
        assert dead == 0 < alive
    for exercise in exercises(["cross-entropy"], seed=1, count=20):
        _, _, squared, _, logarithmic = (abs(question.answer.value) for question in exercise.questions)
        assert 8 * squared < logarithmic


@pytest.mark.parametrize("topic", TOPICS)
def test_variants_differ_only_in_their_numbers(topic):
    for seed in range(3):
        texts = [printed(exercises([topic], seed, 1, f"Student {number}")[0]) for number in range(6)]
        # A subscript stays, since it says which value is meant.
        assert len({re.sub(rf"(?<!\w){NUMBER}", "#", text) for text in texts}) == 1
        assert len(set(texts)) > 4
        if topic == "epoch":
            assert len({len(re.findall(r"x\d = 0", text)) for text in texts}) == 1
        else:
            assert not re.findall(r"[xwη]\d* = −?[01](?!\.?\d)", " ".join(texts))
