"""The lines of a step's backward pass and updates."""

from dataclasses import replace

import numpy as np

from glassnet.core.activations import ELEMENTWISE
from glassnet.core.layers import Parameters
from glassnet.lessons.document import Block, Line, note
from glassnet.lessons.notation import EULER, ONE, Expression, Term, call, constant, product, total
from glassnet.lessons.solution.symbols import EXAMPLES_SHOWN, Symbols, first_few, unrounded
from glassnet.lessons.trace import Pass, TracedStep


def delta_lines(symbols: Symbols, step: TracedStep, row: int) -> list[Block]:
    """Work one example's deltas, from the output layer back."""
    problem = symbols.problem
    lines: list[Block] = []
    for layer in range(symbols.output_layer, 0, -1):
        units = symbols.shown[layer]
        is_output = layer == symbols.output_layer
        if is_output:
            errors = [_output_error(symbols, step.before, row, unit) for unit in units]
        else:
            errors = [_hidden_error(symbols, step, row, layer, unit) for unit in units]

        if is_output and not problem.loss.endswith("sse"):  # the logarithm has undone the activation
            formulas = errors
        elif problem.layers[layer - 1].activation == "softmax":
            mean_line, formulas = _softmax_deltas(symbols, step, row, layer, errors)
            lines.append(mean_line)
        else:
            formulas = []
            for unit, error in enumerate(errors):
                derivative = _derivative_factors(symbols, step.before, row, layer, unit)
                factors = [error, *derivative] if is_output else [*derivative, error]
                formulas.append(product(factors))
        lines += [Line(_delta(symbols, step, row, layer, unit), formulas[unit]) for unit in units]
    return lines


def _delta(symbols: Symbols, step: TracedStep, row: int, layer: int, unit: int) -> Term:
    return symbols.delta(layer, unit, step.deltas[layer - 1][row, unit])


def _output_error(symbols: Symbols, run: Pass, row: int, unit: int) -> Expression:
    """Return t − o, in the form that the loss gives it."""
    problem = symbols.problem
    assert problem.targets is not None
    target = symbols.target(run, row, unit)
    output = symbols.output(run, row, symbols.output_layer, unit)
    target_sum = problem.targets[run.examples[row]].sum()
    if problem.loss == "cross_entropy" and abs(target_sum - 1) > 1e-12:
        return target - output * Term("Σt", target_sum)
    if problem.loss == "sse":
        return constant(2) * (target - output)
    return target - output


def _hidden_error(symbols: Symbols, step: TracedStep, row: int, layer: int, unit: int) -> Expression:
    """Return the sum of the next layer's deltas, each times the weight that leads to it."""
    network = step.before.network
    terms = []
    for end in symbols.shown[layer + 1]:
        terms.append(symbols.weight(network, layer + 1, unit, end) * _delta(symbols, step, row, layer + 1, end))
    terms += symbols.rest(layer + 1, network.weights[layer][unit] * step.deltas[layer][row])
    return total(terms)


def _derivative_factors(symbols: Symbols, run: Pass, row: int, layer: int, unit: int) -> list[Expression]:
    """Return any dropout mask, and then the factors of f′(net)."""
    spec = symbols.problem.layers[layer - 1]
    net = symbols.net(run, row, layer, unit)
    output = symbols.output(run, row, layer, unit)
    relu_slope = 1 if net.value > 0 else 0
    leaky_slope = 1 if net.value > 0 else spec.slope
    by_activation: dict[str, list[Expression]] = {
        "identity": [],
        "sigmoid": [output, ONE - output],
        "tanh": [ONE - output**2],
        "relu": [Term("slope", relu_slope, written_as=call("relu′", net))],
        "leaky_relu": [unrounded(Term("slope", leaky_slope, written_as=call("lrelu′", net)))],
        "silu": [output + (ONE - output) / (ONE + EULER**-net)],
        "exp": [output],
    }
    factors = by_activation[spec.activation]
    mask = symbols.mask(run, layer, unit)
    return factors if mask is None else [mask, *factors]


def slope_lines(symbols: Symbols, run: Pass, row: int) -> list[Block]:
    """Work f′(net) for each neuron whose slope takes some arithmetic, in a pass with no dropout."""
    lines: list[Block] = []
    for layer, spec in enumerate(symbols.problem.layers, start=1):
        if spec.activation not in ("sigmoid", "tanh", "silu"):
            continue
        _, derivative = ELEMENTWISE[spec.activation]
        slopes = derivative(run.values.nets[layer - 1][row], run.outputs[layer - 1][row], spec.slope)
        for unit in symbols.shown[layer]:
            formula = product(_derivative_factors(symbols, run, row, layer, unit))
            lines.append(Line(Term("slope", slopes[unit], symbols.index(layer, unit)), formula))
    return lines


def _softmax_deltas(
    symbols: Symbols, step: TracedStep, row: int, layer: int, errors: list[Expression]
) -> tuple[Line, list[Expression]]:
    """Return the line for M, the errors' mean weighted by the outputs, and each delta's formula.

    Every output depends on every net, so an error counts only for what it exceeds M by.
    """
    run = step.before
    problem = symbols.problem
    output_values = run.outputs[layer - 1][row]
    if layer < symbols.output_layer:
        error_values = run.network.weights[layer] @ step.deltas[layer][row]
    else:
        assert problem.targets is not None
        error_values = problem.targets[run.examples[row]] - output_values
        if problem.loss == "sse":
            error_values *= 2

    mean = Term("M", error_values @ output_values)
    terms = []
    formulas = []
    for unit, error in enumerate(errors):
        output = symbols.output(run, row, layer, unit)
        terms.append(error * output)
        formulas.append(output * (error - mean))
    terms += symbols.rest(layer, error_values * output_values)
    return Line(mean, total(terms)), formulas


def rate_line(symbols: Symbols, step: TracedStep, previous: TracedStep) -> Line:
    """Work the decayed learning rate, at the first step of any epoch but the first."""
    problem = symbols.problem
    epoch = Term("n", step.epoch - 1)
    decay = unrounded(Term("d", problem.decay))
    if problem.schedule == "time":
        formula = _rate(symbols, previous) / (ONE + decay * epoch)
    else:
        first_rate = unrounded(Term("η", problem.learning_rate, "0"))
        formula = first_rate * EULER ** -(decay * epoch)
    return Line(_rate(symbols, step), formula)


def _rate(symbols: Symbols, step: TracedStep) -> Term:
    index = "" if symbols.problem.schedule == "constant" else str(step.epoch - 1)
    return unrounded(Term("η", step.rate, index))


def update_blocks(symbols: Symbols, step: TracedStep, previous: TracedStep | None) -> list[Block]:
    """Work the change in each weight and bias, and its new value, from the output layer back."""
    blocks: list[Block] = []
    if symbols.problem.momentum and not previous:
        blocks.append(note("There is no earlier change yet, so momentum adds nothing."))
    previous_changes = previous.changes if previous else step.changes.map(np.zeros_like)
    for layer in range(symbols.output_layer, 0, -1):
        for unit in symbols.shown[layer]:
            blocks += _neuron_update_lines(symbols, step, previous_changes, layer, unit)
    return blocks


def _neuron_update_lines(
    symbols: Symbols, step: TracedStep, previous_changes: Parameters, layer: int, unit: int
) -> list[Line]:
    problem = symbols.problem
    batch_size = len(step.before.examples)
    old = symbols.parameters(step.before.network, layer, unit)
    new = symbols.parameters(step.after, layer, unit)
    changes = symbols.changes(step.changes, layer, unit)
    previous = symbols.changes(previous_changes, layer, unit)
    lines = []
    for position, change in enumerate(changes):
        is_bias = position == len(symbols.shown[layer - 1])
        if is_bias and not problem.train_biases:
            continue
        source = None if is_bias else position
        formula = _rate(symbols, step) * _batch_sum(symbols, step, layer, source, unit)
        if problem.reduction == "mean" and batch_size > 1:
            formula /= Term("N", batch_size)
        if problem.momentum:
            formula += unrounded(Term("μ", problem.momentum)) * replace(previous[position], superscript="prev")
        lines.append(Line(change, formula))
        lines.append(Line(new[position], old[position] + change, is_update=True))
    return lines


def _batch_sum(symbols: Symbols, step: TracedStep, layer: int, source: int | None, unit: int) -> Expression:
    """Return δ·o for the weight from `source`, or with no source δ for the bias, added up over the batch."""
    run = step.before
    count = len(run.examples)
    shown = first_few(count, EXAMPLES_SHOWN)
    terms = []
    for row in shown:
        factors = [_delta(symbols, step, row, layer, unit)]
        if source is not None:
            factors.append(symbols.output(run, row, layer - 1, source))
        example = str(run.examples[row] + 1) if count > 1 else ""
        terms.append(product(replace(factor, superscript=example) for factor in factors))
    if len(shown) < count:
        rest = step.deltas[layer - 1][len(shown) :, unit]
        if source is not None:
            rest = rest * run.values.signals[layer - 1][len(shown) :, source]
        terms.append(Term("rest", rest.sum()))
    return total(terms)
