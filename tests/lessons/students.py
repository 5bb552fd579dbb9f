"""Every topic, worked from the text of its printed sheet by formulas that are written here.

A topic's function takes the text, the values that it gives, and `carry`, through which goes each value that a student
would write down. That may round it, or get it wrong.
"""

import math
import re

from scipy.optimize import linprog

from glassnet.lessons.output.text import as_text
from glassnet.lessons.quiz import sheets
from glassnet.lessons.quiz.marking import Marker
from tests.lessons.arithmetic import evaluate

NUMBER = r"−?\d+(?:\.\d+)?"


def printed(exercise):
    return " ".join(as_text(sheets.sheet([exercise])).split())


def given_in(text):
    return {name: evaluate(value) for name, value in re.findall(rf"(\w+) = ({NUMBER})", text)}


def sigmoid(net):
    return 1 / (1 + math.e ** (0 - net))


def step(net):
    return int(round(net, 9) >= 0)


def neuron(text, given, carry):
    net = carry(given["b"] + sum(given[f"x{n}"] * given[f"w{n}"] for n in "123" if f"x{n}" in given))
    return [net, carry(step(net))]


def epoch(text, given, carry, sign=lambda example, weight: 1):
    def net(row):
        return sum(x * weight for x, weight in zip([*row[:3], 1], w, strict=True))

    w = [given[name] for name in ("w1", "w2", "w3", "b")]
    rows = [list(map(int, row)) for row in re.findall(r"x1 = (.), x2 = (.), x3 = (.); target t = (.)", text)]
    errors = []
    for example, row in enumerate(rows):
        errors.append(carry(row[3] - step(carry(net(row)))))
        for weight, x in enumerate([*row[:3], 1]):
            w[weight] += sign(example, weight) * given["η"] * errors[-1] * x
    w = list(map(carry, w))
    return [*errors, *w, sum(row[3] != step(carry(net(row))) for row in rows)]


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
        if f"o{q}" in given:
            continue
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
    bias = v["θ5"] + carry(v["η"] * v["δ5"])
    return [v[f"o{p}"], v["o5"], v["δ5"], v[f"δ{p}"], change, carry(v[f"w{p}5"] + change), bias]


def hidden_delta(text, given, carry):
    v = sigmoid_pass(given, carry)
    return [v["δ5"], v["δ6"], v[re.search(r"hidden delta (δ.)", text)[1]]]


def input_weight(text, given, carry):
    v = sigmoid_pass(given, carry)
    p, q = re.search(r"change Δw(.)(.)", text).groups()
    change = carry(v["η"] * v[f"δ{q}"] * v[f"x{p}"])
    return [v["δ5"], v[f"δ{q}"], change, carry(v[f"w{p}{q}"] + change)]


def batches(text, given, carry):
    examples = [tuple(map(evaluate, pair)) for pair in re.findall(rf"x1 = ({NUMBER}); target t = ({NUMBER})", text)]
    w, bias, rate = given["w12"], given["θ2"], given["η"]
    deltas = [carry(t - carry(x * w + bias)) for x, t in examples]
    summed = sum(delta * x for delta, (x, _) in zip(deltas, examples, strict=True))
    change = carry(rate * summed / (3 if "averaged" in text else 1))
    (first_x, _), (x, t), _ = examples
    online = t - x * carry(w + rate * deltas[0] * first_x) - carry(bias + rate * deltas[0])
    return [*deltas, change, w + change, online]


def momentum(text, given, carry):
    def pull(w):
        return given["η"] * carry(given["t"] - w * given["x1"]) * given["x1"]

    first = carry(pull(given["w12"]))
    weight = carry(given["w12"] + first)
    second = carry(pull(weight) + given["μ"] * first)
    return [first, weight, second, carry(weight + second)]


def decay(text, given, carry):
    rates = [given["η0"]]
    for n in (1, 2, 3):
        rates.append(
            carry(rates[0] * math.e ** (given["d"] * -n) if "e^" in text else rates[-1] / (1 + given["d"] * n))
        )
    return rates[1::2]


def sizing(text, given, carry):
    count, first, second, classes = map(int, re.findall(r"\d+", text)[1:5])
    return [carry(count + first + second), 1 if classes == 2 else classes]


def xavier(text, given, carry):
    return [math.sqrt(carry(2 / (given["Nin"] + given["Nout"])))]


def vanishing(text, given, carry):
    fourth = carry(given["δ5"] * 0.25 * given["w45"])
    return [fourth, carry(fourth * 0.25 * given["w34"]), 0.25 * given["w23"]]


def relu(text, given, carry):
    outputs = [carry(sigmoid(given[f"z{q}"])) for q in "23"]
    errors = [given[f"w{q}4"] * given["δ4"] for q in "23"]
    sigmoids = [carry(o * (1 - o) * error) for o, error in zip(outputs, errors, strict=True)]
    relus = [error * (given[f"z{q}"] > 0) for q, error in zip("23", errors, strict=True)]
    return outputs + sigmoids + relus


def dropout(text, given, carry):
    dropped = re.search(r"neuron (.) is dropped", text)[1]
    scaled = re.search(r"weight (w.5) at test", text)[1]
    kept = 1 - given["p"]
    outputs = {q: max(0, given[f"z{q}"]) for q in "234"}
    training = carry(sum(outputs[q] * given[f"w{q}5"] for q in "234" if q != dropped) + given["θ5"])
    weights = {f"w{q}5": carry(kept * given[f"w{q}5"]) for q in "234"}
    testing = carry(sum(outputs[q] * weights[f"w{q}5"] for q in "234") + given["θ5"])
    return [training, weights[scaled], testing, 1 / kept]


def softmax(text, given, carry):
    powers = {q: math.e ** given[f"z{q}"] for q in "234"}
    denominator = carry(sum(powers.values()))
    o = {q: carry(power / denominator) for q, power in powers.items()}
    truth = re.search("1 for neuron (.)", text)[1]
    asked = re.search(r"delta δ(.)\?", text)[1]
    return [denominator, o[truth], -math.log(o[truth]), (asked == truth) - o[asked]]


def cross_entropy(text, given, carry):
    o = carry(sigmoid(given["x1"] * given["w12"] + given["θ2"]))
    t = given["t"]
    return [o, (t - o) ** 2 / 2, (t - o) * o * (1 - o), -math.log(o if t else 1 - o), t - o]


def solve(topic, text, carry=lambda value: value, number=float):
    given = {name: number(value) for name, value in given_in(text).items()}
    return globals()[topic.replace("-", "_")](text, given, carry)


def marks_for(exercise, answers, places=3):
    """Mark the first questions, in order."""
    marker = Marker(exercise)
    typed = [answer if isinstance(answer, str) else f"{answer:.{places}f}" for answer in answers]
    return [marker.mark(question, text) for question, text in zip(exercise.questions, typed, strict=False)]
