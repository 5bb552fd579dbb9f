"""The lines of a step's backward pass and updates."""

from dataclasses import replace

import numpy as np

from glassnet.core.layers import Parameters
from glassnet.lessons.document import Block, Line, note
from glassnet.lessons.notation import EULER, ONE, Expression, Term, call, constant, product, total
from glassnet.lessons.trace import TracedStep
from glassnet.lessons.working.symbols import EXAMPLES_SHOWN, Symbols, first_few, given


def delta_lines(symbols: Symbols, step: TracedStep, row: int) -> list[Block]:
    lines: list[Block] = []
    problem = symbols.problem
    for layer in range(symbols.last, 0, -1):
        is_last = layer == symbols.last
        errors = [_error(symbols, step, row, layer, unit) for unit in symbols.shown[layer]]
        if is_last and not problem.loss.endswith("sse"):  # the logarithm has undone the activation
            formulas = errors
        elif problem.layers[layer - 1].activation == "softmax":
            shared, formulas = _through_softmax(symbols, step, row, layer, errors)
            lines.append(shared)
        else:
            slopes = [_slope(symbols, step, row, layer, unit) for unit in symbols.shown[layer]]
            pairs = zip(errors, slopes, strict=True)
            formulas = [product([error, *slope] if is_last else [*slope, error]) for error, slope in pairs]
        lines += [Line(_delta(symbols, step, row, layer, unit), formula) for unit, formula in enumerate(formulas)]
    return lines


def _delta(symbols: Symbols, step: TracedStep, row: int, layer: int, unit: int) -> Term:
    return symbols.delta(layer, unit, step.deltas[layer - 1][row, unit])


def _error(symbols: Symbols, step: TracedStep, row: int, layer: int, unit: int) -> Expression:
    """What a neuron's slope multiplies."""
    run, problem = step.before, symbols.problem
    if layer < symbols.last:
        terms = symbols.over(
            layer + 1,
            lambda up: symbols.weight(run.network, layer + 1, unit, up) * _delta(symbols, step, row, layer + 1, up),
            lambda rest: run.network.weights[layer][unit, rest] * step.deltas[layer][row, rest],
        )
        return total(terms)
    target, output = symbols.target(run, row, unit), symbols.output(run, row, layer, unit)
    target_sum = np.asarray(problem.targets)[run.examples[row]].sum()
    if problem.loss == "cross_entropy" and abs(target_sum - 1) > 1e-12:
        return target - output * Term("Σt", target_sum)
    return constant(2) * (target - output) if problem.loss == "sse" else target - output


def _slope(symbols: Symbols, step: TracedStep, row: int, layer: int, unit: int) -> list[Expression]:
    """The factors of f′(net), after any dropout mask."""
    run, spec = step.before, symbols.problem.layers[layer - 1]
    net, output = symbols.net(run, row, layer, unit), symbols.output(run, row, layer, unit)
    ramp = 1 if net.value > 0 else spec.slope if spec.activation == "leaky_relu" else 0
    factors: dict[str, list[Expression]] = {
        "identity": [],
        "sigmoid": [output, ONE - output],
        "tanh": [ONE - output**2],
        "relu": [Term("slope", ramp, spelled=call("relu′", net))],
        "leaky_relu": [given(Term("slope", ramp, spelled=call("lrelu′", net)))],
        "silu": [output + (ONE - output) / (ONE + EULER**-net)],
        "exp": [output],
    }
    return [*filter(None, [symbols.mask(run, layer, unit)]), *factors[spec.activation]]


def _through_softmax(
    symbols: Symbols, step: TracedStep, row: int, layer: int, errors: list[Expression]
) -> tuple[Line, list[Expression]]:
    """Every output depends on every net, so each error counts only for what it exceeds the errors' mean, M."""
    run, problem, outputs = step.before, symbols.problem, step.before.outputs[layer - 1][row]
    if layer < symbols.last:
        values = run.network.weights[layer] @ step.deltas[layer][row]
    else:
        values = (np.asarray(problem.targets)[run.examples[row]] - outputs) * (2 if problem.loss == "sse" else 1)
    mean, weighted = Term("M", values @ outputs), values * outputs
    terms = symbols.over(layer, lambda unit: errors[unit] * symbols.output(run, row, layer, unit), weighted.__getitem__)
    formulas = [symbols.output(run, row, layer, unit) * (error - mean) for unit, error in enumerate(errors)]
    return Line(mean, total(terms)), formulas


def rate_line(symbols: Symbols, step: TracedStep, previous: TracedStep) -> Line:
    """For the first step of an epoch after the first."""
    problem, epoch = symbols.problem, Term("n", step.epoch - 1)
    decay, rate = given(Term("d", problem.decay)), _rate(symbols, step)
    if problem.schedule == "time":
        return Line(rate, _rate(symbols, previous) / (ONE + decay * epoch))
    return Line(rate, given(Term("η", problem.learning_rate, "0")) * EULER ** -(decay * epoch))


def _rate(symbols: Symbols, step: TracedStep) -> Term:
    return given(Term("η", step.rate, "" if symbols.problem.schedule == "constant" else str(step.epoch - 1)))


def update_blocks(symbols: Symbols, step: TracedStep, previous: TracedStep | None) -> list[Block]:
    problem, blocks = symbols.problem, list[Block]()
    earlier = previous.changes if previous else step.changes.map(np.zeros_like)
    if problem.momentum and not previous:
        blocks.append(note("There is no earlier change yet, so momentum adds nothing."))
    for layer in range(symbols.last, 0, -1):
        for unit in symbols.shown[layer]:
            trees: list[Parameters] = [step.before.network, step.changes, step.after, earlier]
            alongside = zip(*(symbols.parameters(tree, layer, unit) for tree in trees), strict=True)
            for source, (old, change, new, last_change) in enumerate(alongside):
                is_bias = source == len(symbols.shown[layer - 1])
                if is_bias and not problem.train_biases:
                    continue
                formula = _rate(symbols, step) * _pull(symbols, step, layer, None if is_bias else source, unit)
                if problem.reduction == "mean" and len(step.before.examples) > 1:
                    formula /= Term("N", len(step.before.examples))
                if problem.momentum:
                    formula += given(Term("μ", problem.momentum)) * replace(symbols.change(last_change), mark="prev")
                blocks += [
                    Line(symbols.change(change), formula),
                    Line(new, old + symbols.change(change), replaces=True),
                ]
    return blocks


def _pull(symbols: Symbols, step: TracedStep, layer: int, source: int | None, unit: int) -> Expression:
    """δ·o for a weight, or δ for a bias, added up over the batch."""
    run, terms = step.before, []
    for row in (shown := first_few(len(run.examples), EXAMPLES_SHOWN)):
        factors = [_delta(symbols, step, row, layer, unit)]
        factors += [] if source is None else [symbols.output(run, row, layer - 1, source)]
        mark = str(run.examples[row] + 1) if len(run.examples) > 1 else ""
        terms.append(product(replace(factor, mark=mark) for factor in factors))
    if len(shown) < len(run.examples):
        signals = 1 if source is None else run.values.signals[layer - 1][len(shown) :, source]
        terms.append(Term("rest", (step.deltas[layer - 1][len(shown) :, unit] * signals).sum()))
    return total(terms)
