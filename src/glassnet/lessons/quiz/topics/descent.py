"""Batches, momentum and a decaying rate."""

from dataclasses import replace
from random import Random
from typing import Any

from glassnet.lessons.document import Line, Words, note
from glassnet.lessons.notation import EULER, ONE, Term
from glassnet.lessons.quiz.exercise import Slip
from glassnet.lessons.quiz.slips import TOO_EARLY
from glassnet.lessons.quiz.solved import SolvedProblem
from glassnet.lessons.quiz.topics.definitions import BIAS_CHANGE, CHANGE, DELTA, IDENTITY, NET, OUTPUT_DELTA, paragraph
from glassnet.lessons.quiz.topics.drafts import INPUTS, Draft, has_tiny_answer, random_layers, signed_tenths, tenths

_IDENTITY_STEP = [NET, IDENTITY, DELTA, OUTPUT_DELTA, CHANGE]
_TARGETS = (-3, -2, -1, 1, 2, 3)


def _one_weight_problem(numbers: Random, **training: Any) -> SolvedProblem:
    layer = {"activation": "identity", "weights": [signed_tenths(numbers, 1)]}
    inputs = [[numbers.choice(INPUTS)]]
    targets = [numbers.choice(_TARGETS)]
    return SolvedProblem({"inputs": inputs, "targets": targets, "layers": [layer]} | training)


def batches(structure: Random, numbers: Random) -> Draft | None:
    """Ask for one update from three examples, and for the second's delta if each had an update of its own."""
    keys = {
        "inputs": [[value] for value in numbers.sample(INPUTS, 3)],
        "targets": numbers.sample(_TARGETS, 3),
        "layers": random_layers(numbers, (1, 1), "identity"),
        "learning_rate": tenths(numbers, 1, 3),
    }
    batch = SolvedProblem(keys | {"batch_size": "full", "reduction": structure.choice(("sum", "mean"))})
    questions = [batch.ask("δ", 2, "the delta", f" for example {example}", only=["z", "o"]) for example in (1, 2, 3)]
    questions.append(batch.ask("Δw", 12, "the change", " for the batch", only=()))
    questions.append(batch.ask("w", 12, "the new weight"))

    online = SolvedProblem(keys)
    online.ask("δ", 2, "the delta")  # example 1's is the same either way
    suffix = " for example 2, if instead the weight and the bias are updated after each example"
    questions.append(online.ask("δ", 2, "the delta", suffix, only=["Δw", "w", "Δθ", "θ", "z", "o"]))

    too_early = questions[-1].solution[-1]
    assert isinstance(too_early, Line)
    questions[1] = replace(questions[1], slips=[Slip(TOO_EARLY, too_early.formula)])

    in_batch = batch.trace.steps[0].deltas[0][1, 0]
    after_update = online.trace.steps[1].deltas[0][0, 0]
    if has_tiny_answer(questions) or abs(in_batch - after_update) < 0.1:
        return None
    rule = paragraph(*_IDENTITY_STEP, BIAS_CHANGE, "Within a batch, every example meets the same weights.")
    return Draft([*batch.statement(), rule], questions)


def momentum(structure: Random, numbers: Random) -> Draft | None:
    """Ask for one weight's changes over two steps with momentum."""
    # At 0.5, μ could not be told from 1 − μ.
    rates = {"learning_rate": tenths(numbers, 1, 2), "momentum": numbers.choice((0.4, 0.6, 0.7, 0.8, 0.9))}
    solved = _one_weight_problem(numbers, epochs=2, **rates)
    questions = [
        solved.ask("Δw", 12, "the change", " in the first step", only=["z", "o", "δ"]),
        solved.ask("w", 12, "the weight", " after it"),
        solved.ask("Δw", 12, "the change", " in the second step, on the same example", only=["z", "o", "δ"]),
        solved.ask("w", 12, "the weight", " after both"),
    ]
    if has_tiny_answer(questions):
        return None
    rule = paragraph(*_IDENTITY_STEP, ["Momentum adds ", Term("μ"), " times the previous change, at first 0."])
    return Draft([*solved.statement(), rule], questions)


def decay(structure: Random, numbers: Random) -> Draft:
    """Ask for the learning rates of two later epochs."""
    schedule = structure.choice(("time", "exponential"))
    first_rate = Term("η", numbers.randint(30, 95) / 100, "0")
    d = Term("d", numbers.randint(2, 10) / 20)
    solved = _one_weight_problem(numbers, epochs=4, learning_rate=first_rate.value, schedule=schedule, decay=d.value)
    if schedule == "time":
        rule = Term("η", None, "n−1") / (ONE + d * Term("n"))
    else:
        rule = first_rate * EULER ** -(d * Term("n"))
    words: Words = ["The first epoch's learning rate is ", first_rate, ". "]
    words += ["After that, ", Term("η", None, "n"), " is ", rule, ", with ", d, "."]
    questions = [solved.ask("η", n, "the rate", only=["η"]) for n in (1, 3)]
    return Draft([note(*words)], questions)
