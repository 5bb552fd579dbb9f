"""Every topic is worked from the text of its printed sheet, by formulas that are written here."""

import math
import re

import pytest
from scipy.optimize import linprog

from glassnet.lessons.output.text import as_text
from glassnet.lessons.quiz import sheets
from glassnet.lessons.quiz.marking import mark
from glassnet.lessons.quiz.topics import TOPICS, exercises
from tests.lessons.arithmetic import evaluate

NUMBER = r"−?\d+(?:\.\d+)?"


def printed(exercise):
    return " ".join(as_text(sheets.sheet([exercise])).split())


def given_in(text):
    return {name: evaluate(value) for name, value in re.findall(rf"(\w+) = ({NUMBER})", text)}


def sigmoid(net):
    return 1 / (1 + math.exp(-net))


def neuron(text, given, carry):
    net = round(given["b"] + sum(given[f"x{n}"] * given[f"w{n}"] for n in "123" if f"x{n}" in given), 9)
    return [net, int(net >= 0)]


def epoch(text, given, carry):
    def error(*row):
        net = sum(x * weight for x, weight in zip([*row[:3], 1], w, strict=True))
        return row[3] - (round(net, 9) >= 0)

    w = [given[name] for name in ("w1", "w2", "w3", "b")]
    rows = [list(map(int, row)) for row in re.findall(r"x1 = (.), x2 = (.), x3 = (.); target t = (.)", text)]
    for row in rows:
        w = [round(each + given["η"] * error(*row) * x, 9) for each, x in zip(w, [*row[:3], 1], strict=True)]
    return [*w, not any(error(*row) for row in rows)]


def separability(text, given, carry):
    sides = []
    for side, part in zip((1, -1), text.split("Class")[1:], strict=True):
        sides += [[side * int(x), side * int(y), side] for x, y in re.findall(r"\((\d), (\d)\)", part)]
    return [linprog([0] * 3, sides, [-1] * 5, bounds=(None, None)).success]


def sigmoid_pass(given, carry):
    """The nets, outputs and any deltas of a 2-2-1 or 2-2-2 network."""
    v = given | {"o1": given["x1"], "o2": given["x2"], "t5": given.get("t5", given.get("t"))}
    outputs = "56" if "θ6" in given else "5"
    for q in "34" + outputs:
        sources = "12" if q in "34" else "34"
        v[f"z{q}"] = carry(sum(v[f"o{p}"] * v[f"w{p}{q}"] for p in sources) + v[f"θ{q}"])
        v[f"o{q}"] = carry(sigmoid(v[f"z{q}"]))
    if v["t5"] is not None:
        for q in outputs + "34":
            error = v[f"t{q}"] - v[f"o{q}"] if q in outputs else sum(v[f"w{q}{r}"] * v[f"δ{r}"] for r in outputs)
            v[f"δ{q}"] = carry(error * v[f"o{q}"] * (1 - v[f"o{q}"]))
    return v


def forward(text, given, carry):
    v = sigmoid_pass(given, carry)
    return [v["z3"], v["o3"], v["o5"]]


def backpropagation(text, given, carry):
    v = sigmoid_pass(given, carry)
    p = re.search(r"hidden delta δ(.)", text)[1]
    change = carry(v["η"] * v["δ5"] * v[f"o{p}"])
    return [v["o5"], v["δ5"], v[f"δ{p}"], change, v[f"w{p}5"] + change, v["θ5"] + v["η"] * v["δ5"]]


def hidden_delta(text, given, carry):
    v = sigmoid_pass(given, carry)
    return [v["δ5"], v["δ6"], v[re.search(r"hidden delta (δ.)", text)[1]]]


def input_weight(text, given, carry):
    v = sigmoid_pass(given, carry)
    p, q = re.search(r"change Δw(.)(.)", text).groups()
    change = carry(v["η"] * v[f"δ{q}"] * v[f"x{p}"])
    return [v["δ5"], v[f"δ{q}"], change, v[f"w{p}{q}"] + change]


def batches(text, given, carry):
    examples = [tuple(map(evaluate, pair)) for pair in re.findall(rf"x1 = ({NUMBER}); target t = ({NUMBER})", text)]
    w, bias, rate = given["w12"], given["θ2"], given["η"]
    deltas = [carry(t - x * w - bias) for x, t in examples]
    summed = sum(delta * x for delta, (x, _) in zip(deltas, examples, strict=True))
    change = carry(rate * summed / (3 if "averaged" in text else 1))
    (first_x, _), (x, t), _ = examples
    online = t - x * carry(w + rate * deltas[0] * first_x) - carry(bias + rate * deltas[0])
    return [*deltas, change, w + change, online]


def momentum(text, given, carry):
    def pull(w):
        return given["η"] * carry(given["t"] - w * given["x1"]) * given["x1"]

    first = carry(pull(given["w12"]))
    second = carry(pull(given["w12"] + first) + given["μ"] * first)
    return [first, second, given["w12"] + first + second]


def decay(text, given, carry):
    rates = [given["η0"]]
    for n in (1, 2, 3):
        rates.append(carry(rates[0] * math.exp(-given["d"] * n) if "e^" in text else rates[-1] / (1 + given["d"] * n)))
    return rates[1::2]


def sizing(text, given, carry):
    count, first, second, classes = map(int, re.findall(r"\d+", text)[1:5])
    return [count + first + second, 1 if classes == 2 else classes]


def xavier(text, given, carry):
    return [math.sqrt(2 / (given["Nin"] + given["Nout"]))]


def vanishing(text, given, carry):
    fourth = carry(given["δ5"] * 0.25 * given["w45"])
    return [fourth, fourth * 0.25 * given["w34"], 0.25 * given["w23"]]


def relu(text, given, carry):
    outputs = [carry(sigmoid(given[f"z{q}"])) for q in "23"]
    errors = [given[f"w{q}4"] * given["δ4"] for q in "23"]
    sigmoids = [o * (1 - o) * error for o, error in zip(outputs, errors, strict=True)]
    relus = [error * (given[f"z{q}"] > 0) for q, error in zip("23", errors, strict=True)]
    return outputs + sigmoids + relus


def dropout(text, given, carry):
    dropped = re.search(r"neuron (.) is dropped", text)[1]
    scaled = re.search(r"weight (w.5) at test", text)[1]
    kept = 1 - given["p"]
    terms = {q: max(0, given["x1"] * given[f"w1{q}"]) * given[f"w{q}5"] for q in "234"}
    whole = sum(terms.values())
    return [whole - terms[dropped] + given["θ5"], kept * given[scaled], kept * whole + given["θ5"], 1 / kept]


def softmax(text, given, carry):
    powers = {q: carry(math.exp(given[f"z{q}"])) for q in "234"}
    o = {q: carry(power / sum(powers.values())) for q, power in powers.items()}
    truth = re.search("1 for neuron (.)", text)[1]
    asked = re.search(r"delta δ(.)\?", text)[1]
    return [o[truth], -math.log(o[truth]), (asked == truth) - o[asked]]


def cross_entropy(text, given, carry):
    o = carry(sigmoid(given["x1"] * given["w12"] + given["θ2"]))
    t = given["t"]
    return [o, (t - o) ** 2 / 2, (t - o) * o * (1 - o), -math.log(o if t else 1 - o), t - o]


@pytest.mark.parametrize("topic", TOPICS)
def test_the_sheet_is_enough_to_get_the_keys_answers(topic):
    solve = globals()[topic.replace("-", "_")]
    texts = set()
    for exercise in exercises([topic], seed=0, count=25):
        text = printed(exercise)
        texts.add(text)
        in_full = solve(text, given_in(text), lambda value: value)
        to_three_places = solve(text, given_in(text), lambda value: round(value, 3))
        for question, exact, by_hand in zip(exercise.questions, in_full, to_three_places, strict=True):
            if isinstance(question.answer, bool):
                assert (mark(question, "Yes"), mark(question, "n")) == (exact, not exact)
                continue
            assert float(question.answer.value) == pytest.approx(exact)
            assert mark(question, f"{by_hand:.3f}"), text
            assert not mark(question, f"{exact + max(0.012, abs(exact) / 20):.3f}"), text
    assert len(texts) == 25


@pytest.mark.parametrize("topic", TOPICS)
def test_a_statement_defines_the_delta_and_the_change_that_its_key_uses(topic):
    [exercise] = exercises([topic], seed=0, count=1)
    key = as_text(sheets.key([exercise], ""))
    statement = printed(exercise)
    assert ("δ = −∂E/∂z" in statement) == ("δ" in key)
    if "δ" in key:
        assert ("changes by η·δ" in statement) == ("Δw" in key)


@pytest.mark.parametrize("topic", ["backpropagation", "hidden-delta", "input-weight"])
def test_a_delta_is_the_derivative_that_the_statement_says(topic):
    def loss(values):
        v = sigmoid_pass(values, lambda value: value)
        return sum((v[f"t{q}"] - v[f"o{q}"]) ** 2 / 2 for q in "56" if f"θ{q}" in v)

    for exercise in exercises([topic], seed=2, count=4):
        given = given_in(printed(exercise))
        deltas = [question.answer for question in exercise.questions if question.answer.name == "δ"]
        assert len(deltas) >= 2
        for delta in deltas:
            bias = f"θ{delta.index}"  # which moves the net one for one
            above, below = (loss(given | {bias: given[bias] + step}) for step in (1e-6, -1e-6))
            assert delta.value == pytest.approx(-(above - below) / 2e-6, abs=1e-8)


def test_a_hidden_delta_from_the_updated_weight_is_wrong():
    for exercise in exercises(["backpropagation"], seed=1, count=30):
        _, _, delta, change, weight, _ = exercise.questions
        slip = delta.answer.value * weight.answer.value / (weight.answer.value - change.answer.value)
        assert not mark(delta, f"{slip:.3f}")


def test_a_hidden_delta_from_one_of_two_outputs_is_wrong():
    for exercise in exercises(["hidden-delta"], seed=1, count=20):
        v = sigmoid_pass(given_in(printed(exercise)), lambda value: value)
        question = exercise.questions[-1]
        p = question.answer.index
        for q in "56":
            assert not mark(question, f"{v[f'o{p}'] * (1 - v[f'o{p}']) * v[f'w{p}{q}'] * v[f'δ{q}']:.3f}")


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
