"""The lines of one example's forward pass."""

from fractions import Fraction

import numpy as np

from glassnet.lessons.document import Block, Line, Note, Words, comma_separated, note
from glassnet.lessons.notation import EULER, ONE, Expression, Term, call, constant, total
from glassnet.lessons.solution.symbols import Symbols, unrounded
from glassnet.lessons.trace import Pass

# Beyond this, softmax's powers are unreadable or overflow, so the largest net is taken off first.
_LARGE_NET = 15
# What multiplies a loss's sum, where that is not 1.
_LOSS_FACTORS = {"half_sse": 0.5, "cross_entropy": -1, "binary_cross_entropy": -1}


def forward_blocks(symbols: Symbols, run: Pass, row: int) -> list[Block]:
    """Work one example from its inputs, through each layer's nets and outputs, to its loss."""
    blocks: list[Block] = [input_note(symbols, run, row)]
    blocks += _input_scaling_lines(symbols, run, row)
    for layer, spec in enumerate(symbols.problem.layers, start=1):
        nets = [net_line(symbols, run, row, layer, unit) for unit in symbols.shown[layer]]
        if spec.activation == "softmax":
            blocks += nets
            blocks += _softmax_lines(symbols, run, row, layer)
        else:
            for unit, net in enumerate(nets):
                blocks += [net, _output_line(symbols, run, row, layer, unit)]
    blocks += _output_scaling_lines(symbols, run, row)
    if run.losses is not None:
        blocks.append(_loss_line(symbols, run, row, run.losses[row]))
    return blocks


def input_note(symbols: Symbols, run: Pass, row: int) -> Note:
    """List an example's inputs, its targets and any dropout mask."""
    label = "Inputs " if symbols.sizes[0] > 1 else "Input "
    words: Words = [label, *comma_separated(_raw_inputs(symbols, run, row))]
    if symbols.is_cut(0):
        words.append(", …")

    if symbols.problem.targets is not None:
        targets = [symbols.target(run, row, unit) for unit in symbols.shown[-1]]
        words.append("; targets " if len(targets) > 1 else "; target ")
        words += comma_separated(targets)
        if symbols.is_cut(symbols.output_layer):
            words.append(", …")

    hidden_layers = range(1, symbols.output_layer)
    masks = [symbols.mask(run, layer, unit) for layer in hidden_layers for unit in symbols.shown[layer]]
    if any(masks):
        words.append("; dropout mask ")
        words += comma_separated(mask for mask in masks if mask is not None)
    return note(*words, ".")


def _raw_inputs(symbols: Symbols, run: Pass, row: int) -> list[Term]:
    """Return an example's inputs as they were given, before any scaling."""
    info = symbols.problem.model_info
    if not info.input_scaling or info.raw_inputs is None:
        return [symbols.input(run, row, unit) for unit in symbols.shown[0]]
    values = info.raw_inputs[run.examples[row]]
    return [unrounded(Term("raw", values[unit], str(unit + 1))) for unit in symbols.shown[0]]


def _input_scaling_lines(symbols: Symbols, run: Pass, row: int) -> list[Line]:
    """Standardise the inputs, if a fitted model does."""
    scaling = symbols.problem.model_info.input_scaling
    if not scaling:
        return []
    lines = []
    for unit, raw in enumerate(_raw_inputs(symbols, run, row)):
        mean = Term("mean", scaling.offset[unit])
        spread = Term("spread", scaling.spread[unit])
        lines.append(Line(symbols.input(run, row, unit), (raw - mean) / spread))
    return lines


def _output_scaling_lines(symbols: Symbols, run: Pass, row: int) -> list[Line]:
    """Put the outputs back in the targets' units, if a fitted model scaled those."""
    scaling = symbols.problem.model_info.output_scaling
    if not scaling:
        return []
    predictions = scaling.undo(run.outputs[-1][row])
    lines = []
    for unit in symbols.shown[-1]:
        output = symbols.output(run, row, symbols.output_layer, unit)
        mean = Term("mean", scaling.offset[unit])
        spread = Term("spread", scaling.spread[unit])
        lines.append(Line(Term("y", predictions[unit], output.index), output * spread + mean))
    return lines


def net_line(symbols: Symbols, run: Pass, row: int, layer: int, unit: int) -> Line:
    """Add up a neuron's weighted inputs and its bias."""
    terms = []
    for source in symbols.shown[layer - 1]:
        terms.append(symbols.output(run, row, layer - 1, source) * symbols.weight(run.network, layer, source, unit))
    terms += symbols.rest(layer - 1, run.values.signals[layer - 1][row] * run.network.weights[layer - 1][:, unit])
    bias = symbols.bias(run.network, layer, unit)
    if bias is not None:
        terms.append(bias)
    return Line(symbols.net(run, row, layer, unit), total(terms))


def _output_line(symbols: Symbols, run: Pass, row: int, layer: int, unit: int) -> Line:
    """Apply a neuron's activation, and any dropout mask, to its net."""
    net = symbols.net(run, row, layer, unit)
    spec = symbols.problem.layers[layer - 1]
    formulas = {
        "identity": net,
        "sigmoid": ONE / (ONE + EULER**-net),
        "relu": call("max", 0, net),
        "leaky_relu": call("max", unrounded(Term("α", spec.slope)) * net, net),
        "silu": net / (ONE + EULER**-net),
        "exp": EULER**net,
    }
    formula = formulas.get(spec.activation, call(spec.activation, net))
    mask = symbols.mask(run, layer, unit)
    if mask is not None:
        formula = mask * formula
    return Line(symbols.output(run, row, layer, unit), formula)


def _softmax_lines(symbols: Symbols, run: Pass, row: int, layer: int) -> list[Line]:
    """Add up the powers of a layer's nets, and divide each by their sum."""
    nets = run.values.nets[layer - 1][row]
    shown = symbols.shown[layer]
    exponents: list[Expression] = [symbols.net(run, row, layer, unit) for unit in shown]
    lines = []
    if abs(nets.max()) > _LARGE_NET:
        largest = Term("z", nets.max(), "max")
        units = sorted({*shown, int(nets.argmax())})
        formula = call("max", *(symbols.net(run, row, layer, unit) for unit in units))
        lines.append(Line(largest, formula, remark=["; taking it off every net leaves softmax the same"]))
        exponents = [exponent - largest for exponent in exponents]
        nets = nets - largest.value

    powers = [EULER**exponent for exponent in exponents]
    values = np.exp(nets)
    divisor = Term("S", values.sum())
    lines.append(Line(divisor, total([*powers, *symbols.rest(layer, values)])))
    lines += [Line(symbols.output(run, row, layer, unit), powers[unit] / divisor) for unit in shown]
    return lines


def _loss_line(symbols: Symbols, run: Pass, row: int, value: float) -> Line:
    formula = _loss_formula(symbols, run, row, value)
    is_logarithmic = not symbols.problem.loss.endswith("sse")
    is_saturated = any(term.name == "o" and term.value in (0, 1) for term in formula.terms())
    remark: Words = []
    # `core` works from the nets, and so has an answer even where an output has become 0 or 1 the wrong way.
    if is_logarithmic and is_saturated and value > 1:
        remark.append("; taking the outputs from before they were rounded")
    return Line(Term("E", value), formula, remark=remark)


def _loss_formula(symbols: Symbols, run: Pass, row: int, value: float) -> Expression:
    loss = symbols.problem.loss
    factor = _LOSS_FACTORS.get(loss, 1)
    targets = [symbols.target(run, row, unit) for unit in symbols.shown[-1]]
    outputs = [symbols.output(run, row, symbols.output_layer, unit) for unit in symbols.shown[-1]]
    pairs = list(zip(targets, outputs, strict=True))
    terms = []
    for target, output in pairs:
        terms += _loss_terms(loss, target, output)
    if symbols.is_cut(symbols.output_layer):
        shown_sum = sum(_loss_terms_value(loss, target.value, output.value) for target, output in pairs)
        terms.append(Term("rest", value / factor - shown_sum))

    if factor == 0.5:
        return constant(Fraction(1, 2)) * total(terms)
    if factor == -1:
        return -total(terms)
    return total(terms)


def _loss_terms(loss: str, target: Term, output: Term) -> list[Expression]:
    """Return one output's terms in the loss. A logarithm whose factor is 0 is left out, since it may be of 0."""
    if loss.endswith("sse"):
        return [(target - output) ** 2]
    if loss == "poisson":
        if not target.value:
            return [output]
        return [target * call("ln", target / output) - target + output]
    terms = []
    if target.value:
        terms.append(target * call("ln", output))
    if loss == "binary_cross_entropy" and target.value != 1:
        terms.append((ONE - target) * call("ln", ONE - output))
    return terms


@np.errstate(divide="ignore")
def _loss_terms_value(loss: str, target: float, output: float) -> float:
    """Return the sum of `_loss_terms`, which is needed only to find what the outputs that are not shown add up to."""
    if loss.endswith("sse"):
        return (target - output) ** 2
    if loss == "poisson":
        if not target:
            return float(output)
        return float(target * np.log(target / output) - target + output)
    value = 0.0
    if target:
        value += target * np.log(output)
    if loss == "binary_cross_entropy" and target != 1:
        value += (1 - target) * np.log(1 - output)
    return float(value)
