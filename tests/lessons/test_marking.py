"""Carrying forward, slips and rounding. The students here work from the printed sheet, by formulas of their own."""

import math
import re
from collections import Counter
from functools import cache
from itertools import count, product
from random import Random

import pytest

from glassnet.lessons.output.text import block_lines
from glassnet.lessons.output.typesetting import Typesetter
from glassnet.lessons.problem_file import built_in_names, read_built_in
from glassnet.lessons.quiz import feedback
from glassnet.lessons.quiz.homework import Homework
from glassnet.lessons.quiz.marking import Marker
from glassnet.lessons.quiz.slips import slips
from glassnet.lessons.quiz.topics import TOPICS, exercises
from glassnet.lessons.quiz.working import Working
from tests.lessons import students
from tests.lessons.students import given_in, marks_for, printed, solve

NUMERIC_TOPICS = [topic for topic in TOPICS if topic != "separability"]


@cache
def sample(topic):
    return [exercises([topic], seed, count=1)[0] for seed in range(20)]


def outcomes(marks):
    return [mark.outcome for mark in marks]


def truths(exercise):
    return [float(question.answer.value) for question in exercise.questions if not isinstance(question.answer, bool)]


def words(mark):
    return Typesetter(4).words(feedback.verdict(mark))


def calculator(round_off):
    """A kind of number whose every operation is followed by `round_off`."""

    class Rounding(float):
        pass

    for name in ("add", "radd", "sub", "rsub", "mul", "rmul", "truediv", "rtruediv", "pow", "rpow"):
        operation = getattr(float, f"__{name}__")
        setattr(Rounding, f"__{name}__", lambda a, b, operation=operation: Rounding(round_off(operation(a, b))))
    return Rounding


@pytest.mark.parametrize("topic", NUMERIC_TOPICS)
def test_carrying_three_places_or_more_is_always_right(topic):
    random = Random(0)
    habits = [lambda x: round(x, 3), lambda x: round(x, 4), lambda x: round(x, random.choice((3, 3, 4, 12)))]
    for exercise in sample(topic):
        text = printed(exercise)
        for habit in habits:
            number = calculator(habit)
            answers = solve(topic, text, lambda value, number=number, habit=habit: number(habit(value)), number)
            for places in (3, 4):
                assert set(outcomes(marks_for(exercise, answers, places))) == {"right"}, (text, answers)


@pytest.mark.parametrize("topic", NUMERIC_TOPICS)
def test_an_answer_that_is_off_by_more_than_rounding_is_wrong(topic):
    least = 0.015 if topic == "batches" else 0.006  # η/3 as 0.033 is 1% out
    for exercise in sample(topic)[:8]:
        answers = solve(topic, printed(exercise))
        for position, answer in enumerate(answers):
            for sign in (-1, 1):
                typed = f"{answer + sign * max(least, abs(answer) / 50):.3f}"
                if not typed.endswith("0"):  # or it might be right to two places
                    assert marks_for(exercise, [*answers[:position], typed])[-1].outcome == "wrong", printed(exercise)


def with_one_slip(topic, text, when, error):
    """The answers of a student who adds `error` to the value that they write down at turn `when`, if there is one."""
    turns = count()
    answers = solve(topic, text, lambda value: value + error * (next(turns) == when))
    return answers if next(turns) > when else None


@pytest.mark.parametrize("topic", NUMERIC_TOPICS)
def test_one_slip_anywhere_in_the_working_costs_at_most_one_mark(topic):
    random = Random(0)
    costs = []
    for exercise in sample(topic)[:8]:
        text = printed(exercise)
        for when in count():
            error = random.choice((-1, 1)) if topic == "epoch" else random.uniform(0.02, 0.04)
            answers = with_one_slip(topic, text, when, error)
            if answers is None:
                break
            marks = marks_for(exercise, answers)
            costs.append(len(marks) - sum(mark.score for mark in marks))
            assert costs[-1] <= 1, (text, when, answers, outcomes(marks))
            if answers != pytest.approx(truths(exercise), abs=0.015):
                assert costs[-1] == 1, (text, when, answers)
    assert sum(costs) >= 8


def test_a_flipped_update_between_a_perceptrons_examples_costs_one_mark():
    changed_an_error = 0
    for exercise in sample("epoch")[:8]:
        text = printed(exercise)
        for flipped in product(range(3), range(4)):
            answers = students.epoch(text, given_in(text), float, lambda *at, flipped=flipped: 1 - 2 * (at == flipped))
            expected = 8 if answers == pytest.approx(truths(exercise)) else 7
            assert sum(mark.score for mark in marks_for(exercise, answers)) == expected, (text, flipped)
            changed_an_error += answers[:3] != truths(exercise)[:3]
    assert changed_an_error > 3


def test_xavier_may_round_before_its_square_root():
    differing = 0
    for seed in range(200):
        [exercise] = exercises(["xavier"], seed, count=1)
        neurons = sum(map(int, re.findall(r"layer of N\w+ = (\d+)", printed(exercise))))
        carried = round(math.sqrt(round(2 / neurons, 3)), 3)
        exact = round(math.sqrt(2 / neurons), 3)
        differing += carried != exact
        assert outcomes(marks_for(exercise, [carried])) == ["right"]
        assert outcomes(marks_for(exercise, [max(carried, exact) + 0.002])) == ["wrong"]
    assert differing >= 30


@pytest.mark.parametrize("topic", NUMERIC_TOPICS)
def test_a_true_answer_is_right_whatever_came_before(topic):
    for exercise in sample(topic)[:3]:
        answers = truths(exercise)
        for position, answer in enumerate(answers):
            marks = marks_for(exercise, [*(each + 0.31 for each in answers[:position]), answer])
            assert marks[-1].outcome == "right"


@pytest.mark.parametrize("topic", NUMERIC_TOPICS)
def test_no_slip_is_marked_right_and_each_is_named(topic):
    for exercise in sample(topic)[:6]:
        working = Working(exercise)
        answers = truths(exercise)
        for index, answer in enumerate(answers):
            position = working.position(exercise.questions[index])
            for slip in slips(working, position):
                slipped = working.estimate(position, {}, slip.formula)
                if slipped and slipped.value != pytest.approx(answer):
                    mark = marks_for(exercise, [*answers[:index], slipped.value])[-1]
                    assert (mark.outcome, bool(mark.slip)) == ("wrong", True), (slip.name, printed(exercise))


def backpropagation(exercise, slip):
    """The answers of a student who makes this one slip."""
    text = printed(exercise)
    v = students.sigmoid_pass(given_in(text), lambda value: value)
    p = re.search(r"hidden delta δ(.)", text)[1]
    hidden, weight = v[f"o{p}"], v[f"w{p}5"]
    output = students.sigmoid(v["z5"] - v["θ5"]) if slip == "bias" else v["o5"]
    output += 0.1 * (slip == "misread")
    error = output - v["t"] if slip == "sign" else v["t"] - output
    delta = error if slip == "derivative" else error * output * (1 - output)
    change = v["η"] * delta * hidden
    hidden_delta = hidden * (1 - hidden) * delta * (weight + change if slip == "early" else weight)
    return [hidden, output, delta, hidden_delta, change, weight + change, v["θ5"] + v["η"] * delta]


@pytest.mark.parametrize(
    ("slip", "position", "name"),
    [
        ("bias", 1, "the bias left out"),
        ("sign", 2, "a flipped sign"),
        ("derivative", 2, "a missing derivative"),
        ("early", 3, "an updated weight used too early"),
        ("misread", 1, None),
    ],
)
def test_one_slip_costs_one_mark(slip, position, name):
    named = []
    for exercise in sample("backpropagation"):
        marks = marks_for(exercise, backpropagation(exercise, slip))
        assert [mark.score for mark in marks] == [int(index != position) for index in range(7)]
        named.append(marks[position].slip)
    if name:  # two slips may happen to give one number
        assert named.count(name) >= 18


def test_the_slips_of_particular_topics_are_named():
    def slip(exercise, position, answer):
        return marks_for(exercise, [*truths(exercise)[:position], answer])[-1].slip

    named = Counter()
    for exercise in sample("hidden-delta"):
        v = students.sigmoid_pass(given_in(printed(exercise)), float)
        p = exercise.questions[2].answer.index
        slope = v[f"o{p}"] * (1 - v[f"o{p}"])
        q = "5" if p == "3" else "6"
        named[slip(exercise, 2, slope * v[f"w{p}5"] * v["δ5"])] += 1
        named[slip(exercise, 2, slope * (v[f"w3{q}"] * v["δ5"] + v[f"w4{q}"] * v["δ6"]))] += 1
    for exercise in sample("batches"):
        named[slip(exercise, 1, truths(exercise)[5])] += 1
    for exercise in sample("dropout"):
        p = given_in(printed(exercise))["p"]
        named[slip(exercise, 1, truths(exercise)[1] * p / (1 - p))] += 1
    for exercise in sample("cross-entropy"):
        named[slip(exercise, 1, 2 * truths(exercise)[1])] += 1
        named[slip(exercise, 4, truths(exercise)[2])] += 1
    assert {name for name, times in named.items() if times >= 18} == {
        "a term left out",
        "another neuron's weight",
        "an updated weight used too early",
        "the share dropped in place of the share kept",
        "the ½ left out",
        "a derivative that should have cancelled",
    }


def test_a_mistake_is_carried_through_lines_that_are_not_asked_and_into_a_second_problem():
    [exercise] = exercises(["forward"], seed=1, count=1)
    v = students.sigmoid_pass(given_in(printed(exercise)), lambda value: value)
    output = students.sigmoid(0.99 * v["w35"] + v["o4"] * v["w45"] + v["θ5"])
    marks = marks_for(exercise, [v["z3"], 0.99, output])
    assert outcomes(marks) == ["right", "wrong", "carried"]
    assert words(marks[2]) == f"Right, carrying forward your o3 = 0.99. The true answer is {v['o5']:.4f}."

    [exercise] = exercises(["cross-entropy"], seed=1, count=1)
    t = given_in(printed(exercise))["t"]
    answers = [0.4, (t - 0.4) ** 2 / 2, (t - 0.4) * 0.24, -math.log(0.4 if t else 0.6), t - 0.4]
    assert outcomes(marks_for(exercise, answers)) == ["wrong", *["carried"] * 4]


def test_a_batch_may_mix_revealed_values_with_the_students_own():
    for exercise in exercises(["batches"], seed=1, count=12):
        text = printed(exercise)
        inputs = [students.evaluate(value) for value in re.findall(rf"x1 = ({students.NUMBER});", text)]
        rate = given_in(text)["η"] / (3 if "averaged" in text else 1)
        first, second, third, *_ = truths(exercise)
        change = rate * ((first + 1.7) * inputs[0] + second * inputs[1] + third * inputs[2])
        marks = marks_for(exercise, [first + 1.7, second + 0.9, third, change])
        assert outcomes(marks) == ["wrong", "wrong", "right", "carried"]
        assert [term.value for term in marks[3].carried] == [pytest.approx(first + 1.7)]


def test_a_value_that_the_statement_gives_is_not_carried():
    [exercise] = exercises(["relu"], seed=1, count=1)
    given = given_in(printed(exercise))
    marks = marks_for(exercise, [0.6, truths(exercise)[1], 0.6 * 0.4 * given["w24"] * given["δ4"]])
    assert outcomes(marks) == ["wrong", "right", "carried"]


def test_typing_zeros_earns_nothing():
    for exercise in exercises(["backpropagation", "input-weight", "vanishing"], seed=1, count=9):
        assert sum(mark.score for mark in marks_for(exercise, [0] * 7)) == 0


def test_a_second_try_earns_half_and_the_answer_waits_for_it():
    [exercise] = exercises(["backpropagation"], seed=1, count=1)
    _, output, delta, hidden_delta, *_ = truths(exercise)
    _, first, second, third, *_ = exercise.questions
    marker = Marker(exercise, has_second_try=True)
    assert marker.mark(first, f"{output:.3f}").score == 1
    assert marker.mark(second, "a lot") is None

    missed = marker.mark(second, f"{-delta:.3f}")
    assert words(missed) == f"Not {-delta:.3f}. It looks like a flipped sign, in δ5. Try once more."
    assert feedback.working(missed) == []
    assert marker.mark(second, f"{delta:.3f}").score == 0.5

    # The first try has been put right, so it is not carried.
    assert marker.mark(third, f"{-hidden_delta:.3f}").can_try_again
    last = marker.mark(third, "7")
    assert (last.score, last.can_try_again) == (0, False)
    assert f"{abs(hidden_delta):.4f}" in words(last)


@pytest.mark.parametrize("topic", TOPICS)
def test_every_question_has_a_hint_that_keeps_its_answer_back(topic):
    for question in exercises([topic], seed=1, count=1)[0].questions:
        hint = " ".join(block_lines(feedback.hint(question), 4))
        assert hint
        assert not re.search(r"\d\.\d", hint.replace("E = 0.5", "E = ½"))


def homework_marks(keys, values):
    """Give each value to the first line with that symbol, and return those lines' marks."""
    homework = Homework(keys)
    marker = Marker(homework.exercise)
    values = dict(values)
    marks = {}
    for question in homework.exercise.questions:
        name = question.answer.name + question.answer.index
        if name in values:
            marks[name] = marker.mark(question, values.pop(name))
    return marks


def test_han_and_kambers_printed_figures_are_right():
    printed = {"z4": "-0.7", "o4": "0.332", "z5": "0.1", "o5": "0.525", "z6": "-0.105", "o6": "0.474", "δ6": "0.1311"}
    printed |= {"δ4": "-0.0087", "δ5": "-0.0065", "w46": "-0.261", "w56": "-0.138", "θ6": "0.218", "w14": "0.192"}
    marks = homework_marks(read_built_in("backpropagation"), printed)
    assert outcomes(marks.values()) == ["right"] * len(printed)


@pytest.mark.parametrize(
    ("problem", "name", "typed", "slip"),
    [
        ("backpropagation", "δ4", "-0.0076", "an updated weight used too early, in δ4"),
        ("backpropagation", "δ4", "-0.0393", "a missing derivative, in δ4"),
        ("backpropagation", "δ6", "0.2493", "a missing factor of the derivative, in δ6"),
        ("backpropagation", "o4", "0.668", "a flipped sign, in o4"),
        ("backpropagation", "Δw46", "0.0435", "the learning rate left out, in Δw46"),
        ("backpropagation", "w46", "-0.1429", "a missing derivative, in δ6"),
        ("backpropagation", "z6", "0.29", "a net in place of an output, in z6"),
        ("backpropagation", "o6", "0.4441", "the bias left out, in z4, z5, z6"),
        ("perceptron", "n", "0.3", "the bias left out, in n"),
        ("perceptron", "e", "1", "a flipped sign, in e"),
    ],
)
def test_a_slip_in_homework_is_named_with_its_line(problem, name, typed, slip):
    mark = homework_marks(read_built_in(problem), {name: typed})[name]
    assert words(mark).endswith(f"It looks like {slip}.")


@pytest.mark.parametrize(("typed", "is_told"), [("0.5", True), ("0.6", False), ("0.500", False), ("0", False)])
def test_an_answer_with_too_few_places_is_told_so(typed, is_told):
    mark = homework_marks(read_built_in("backpropagation"), {"o6": typed})["o6"]  # which is 0.474
    assert mark.outcome == "wrong"
    assert words(mark).endswith("It is rounded to too few places.") == is_told


def test_a_short_answer_that_is_exactly_a_slip_is_not_taken_for_rounding():
    close = 0
    for exercise in sample("dropout"):
        first, scaled, *_ = truths(exercise)
        unscaled = scaled / (1 - given_in(printed(exercise))["p"])
        said = words(marks_for(exercise, [first, f"{unscaled:.1f}"])[1])
        assert "the dropout scaling left out" in said
        close += said.endswith("unless it is rounded to too few places.")
    assert close


def test_a_slip_too_small_for_three_places_is_caught_in_four():
    keys = read_built_in("backpropagation") | {"learning_rate": 0.15}
    # 0.3318·0.6682·(−0.3 + 0.15·0.1312·0.3318)·0.1312 = −0.00854, for −0.00873
    assert homework_marks(keys, {"δ4": "-0.009"})["δ4"].outcome == "right"
    assert homework_marks(keys, {"δ4": "-0.00854"})["δ4"].slip == "an updated weight used too early"


@pytest.mark.parametrize("name", built_in_names())
def test_every_line_of_a_built_in_problem_can_be_worked_and_marked(name):
    exercise = Homework(read_built_in(name)).exercise
    working = Working(exercise)
    for position, line in enumerate(working.lines):
        assert working.estimate(position, {}).value == pytest.approx(float(line.result.value), abs=1e-3)
    answers = truths(exercise)
    assert set(outcomes(marks_for(exercise, [f"{answer:.6f}" for answer in answers]))) == {"right"}
    for wild in ("1e99", "-1e99"):  # which overflow when they are carried
        assert marks_for(exercise, [wild, *answers[1:12]])[0].outcome == "wrong"
        assert "right" not in outcomes(marks_for(exercise, [wild] * 12))


def test_homework_may_be_rounded_as_its_course_does():
    two_places = {"o4": "0.33", "o5": "0.52", "z6": "-0.10", "o6": "0.48", "δ6": "0.13", "δ4": "-0.01"}
    keys = read_built_in("backpropagation")
    assert set(outcomes(homework_marks(keys | {"round": 2}, two_places).values())) == {"right"}
    assert homework_marks(keys, two_places)["δ4"].outcome == "wrong"
