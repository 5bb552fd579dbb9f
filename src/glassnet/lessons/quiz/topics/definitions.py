"""The formulas that a statement gives, so that it can be answered by itself. Textbooks differ on most of them."""

from fractions import Fraction

from glassnet.lessons.document import Note, Words
from glassnet.lessons.notation import EULER, ONE, Expression, Term, call, constant

_NET = Term("z")
_OUTPUT = Term("o")
_TARGET = Term("t")
_WEIGHT = Term("w")
_DELTA = Term("δ")
_RATE = Term("η")


def paragraph(*sentences: Words | str) -> Note:
    """Return the sentences with spaces between them."""
    words: Words = []
    for sentence in sentences:
        if words:
            words.append(" ")
        words += [sentence] if isinstance(sentence, str) else sentence
    return Note(words)


def _equation(name: str, formula: Expression) -> Words:
    return [Term(name), " = ", formula]


PERCEPTRON_NET: Words = ["The net is ", *_equation("n", call("Σ", Term("x") * _WEIGHT) + Term("b")), "."]
PERCEPTRON_RULE: Words = [
    "With the error ",
    *_equation("e", _TARGET - Term("a")),
    ", each weight changes by ",
    _RATE * Term("e") * Term("x"),
    " and the bias by ",
    _RATE * Term("e"),
    ".",
]

NET: Words = ["A net is the weighted sum of a neuron's inputs, plus any bias."]
IDENTITY: Words = ["An identity neuron gives ", *_equation("o", _NET), ", so its slope is 1."]
SIGMOID: Words = ["A sigmoid gives ", *_equation("o", ONE / (ONE + EULER**-_NET)), "."]
SIGMOID_SLOPE: Words = ["A sigmoid's slope is ", _OUTPUT * (ONE - _OUTPUT), "."]
RELU: Words = ["A ReLU gives ", *_equation("o", call("max", 0, _NET)), "."]
RELU_SLOPE: Words = ["Its slope is 1 where the net is above 0, and otherwise 0."]
SOFTMAX: Words = ["Softmax gives ", *_equation("o", EULER**_NET / call("Σ", EULER**_NET)), "."]

SQUARED_ERROR = _equation("E", constant(Fraction(1, 2)) * (_TARGET - _OUTPUT) ** 2)
CROSS_ENTROPY = _equation("E", -call("Σ", _TARGET * call("ln", _OUTPUT)))
BINARY_CROSS_ENTROPY = _equation("E", -(_TARGET * call("ln", _OUTPUT) + (ONE - _TARGET) * call("ln", ONE - _OUTPUT)))

DELTA: Words = ["A neuron's delta is ", *_equation("δ", -(Term("∂E") / Term("∂z"))), "."]
OUTPUT_DELTA: Words = ["Under squared error, an output's delta is (", _TARGET - _OUTPUT, ") times its slope."]
CROSS_ENTROPY_DELTA: Words = ["Under cross-entropy the slope cancels, so an output's delta is ", _TARGET - _OUTPUT, "."]
HIDDEN_DELTA: Words = [
    "A hidden neuron's delta is its slope times ",
    call("Σ", _WEIGHT * _DELTA),
    ", over the neurons that it feeds.",
]
CHANGE: Words = [
    "A weight changes by ",
    _RATE * _DELTA,
    " times the value that it carries, where ",
    _DELTA,
    " is that of the neuron that it leads to.",
]
BIAS_CHANGE: Words = ["A bias changes by ", _RATE * _DELTA, "."]
