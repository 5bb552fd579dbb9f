"""The lines of one example's forward pass."""

from fractions import Fraction

import numpy as np

from glassnet.lessons.document import Block, Line, Note, Words, series
from glassnet.lessons.notation import EULER, ONE, Expression, Term, call, constant, total
from glassnet.lessons.trace import Pass
from glassnet.lessons.working.symbols import Symbols, given

# Beyond this, softmax's powers are unreadable or overflow, so the largest net is taken off first.
_LARGE_NET = 15


def forward_blocks(symbols: Symbols, run: Pass, row: int) -> list[Block]:
    blocks: list[Block] = [input_note(symbols, run, row), *_scaling_lines(symbols, run, row)]
    for layer in range(1, symbols.last + 1):
        nets = [net_line(symbols, run, row, layer, unit) for unit in symbols.shown[layer]]
        if symbols.problem.layers[layer - 1].activation == "softmax":
            blocks += [*nets, *_softmax_lines(symbols, run, row, layer)]
        else:
            for unit, net in enumerate(nets):
                blocks += [net, _output_line(symbols, run, row, layer, unit)]
    if scaling := symbols.problem.origin.output_scaling:
        for unit in symbols.shown[-1]:
            output = symbols.output(run, row, symbols.last, unit)
            mean, spread = Term("mean", scaling.offset[unit]), Term("spread", scaling.spread[unit])
            blocks.append(
                Line(Term("y", scaling.undo(run.outputs[-1][row])[unit], output.index), output * spread + mean)
            )
    if run.losses is not None:
        formula, is_logarithmic = _loss(symbols, run, row), not symbols.problem.loss.endswith("sse")
        # `core` works from the nets, and so has an answer even where an output has become 0 or 1 the wrong way.
        is_lost = (
            is_logarithmic and run.losses[row] > 1 and any(t.name == "o" and t.value in (0, 1) for t in formula.terms())
        )
        remark: Words = ["; taking the outputs from before they were rounded"] if is_lost else []
        blocks.append(Line(Term("E", run.losses[row]), formula, remark=remark))
    return blocks


def _scaling_lines(symbols: Symbols, run: Pass, row: int) -> list[Line]:
    if not (scaling := symbols.problem.origin.input_scaling):
        return []
    return [
        Line(
            symbols.output(run, row, 0, unit),
            (raw - Term("mean", scaling.offset[unit])) / Term("spread", scaling.spread[unit]),
        )
        for unit, raw in enumerate(_raw_inputs(symbols, run, row))
    ]


def _raw_inputs(symbols: Symbols, run: Pass, row: int) -> list[Term]:
    origin = symbols.problem.origin
    if not origin.input_scaling or origin.raw_inputs is None:
        return [symbols.output(run, row, 0, unit) for unit in symbols.shown[0]]
    return [given(Term("raw", origin.raw_inputs[run.examples[row], unit], str(unit + 1))) for unit in symbols.shown[0]]


def input_note(symbols: Symbols, run: Pass, row: int) -> Note:
    inputs = _raw_inputs(symbols, run, row)
    words = [f"Input{'s' * (symbols.sizes[0] > 1)} ", *series([*inputs, *["…"] * (len(inputs) < symbols.sizes[0])])]
    if symbols.problem.targets is not None:
        targets = [symbols.target(run, row, unit) for unit in symbols.shown[-1]]
        words += [
            f"; target{'s' * (len(targets) > 1)} ",
            *series([*targets, *["…"] * (len(targets) < symbols.sizes[-1])]),
        ]
    masks = [symbols.mask(run, layer, unit) for layer in range(1, symbols.last) for unit in symbols.shown[layer]]
    if any(masks):
        words += ["; dropout mask ", *series(filter(None, masks))]
    return Note([*words, "."])


def net_line(symbols: Symbols, run: Pass, row: int, layer: int, unit: int) -> Line:
    terms = symbols.over(
        layer - 1,
        lambda source: symbols.output(run, row, layer - 1, source) * symbols.weight(run.network, layer, source, unit),
        lambda rest: run.values.signals[layer - 1][row, rest] * run.network.weights[layer - 1][rest, unit],
    )
    bias = symbols.bias(run.network, layer, unit)
    return Line(symbols.net(run, row, layer, unit), total([*terms, *filter(None, [bias])]))


def _output_line(symbols: Symbols, run: Pass, row: int, layer: int, unit: int) -> Line:
    net, spec = symbols.net(run, row, layer, unit), symbols.problem.layers[layer - 1]
    formula = {
        "identity": net,
        "sigmoid": ONE / (ONE + EULER**-net),
        "relu": call("max", 0, net),
        "leaky_relu": call("max", given(Term("α", spec.slope)) * net, net),
        "silu": net / (ONE + EULER**-net),
        "exp": EULER**net,
    }.get(spec.activation, call(spec.activation, net))
    mask = symbols.mask(run, layer, unit)
    return Line(symbols.output(run, row, layer, unit), mask * formula if mask else formula)


def _softmax_lines(symbols: Symbols, run: Pass, row: int, layer: int) -> list[Line]:
    nets, lines = run.values.nets[layer - 1][row], []
    peak = Term("z", nets.max(), "max") if abs(nets.max()) > _LARGE_NET else None
    if peak:
        largest = [symbols.net(run, row, layer, unit) for unit in sorted({*symbols.shown[layer], int(nets.argmax())})]
        lines.append(Line(peak, call("max", *largest), remark=["; taking it off every net leaves softmax the same"]))

    def power(unit: int) -> Expression:
        net = symbols.net(run, row, layer, unit)
        return EULER ** (net - peak if peak else net)

    powers = np.exp(nets - (peak.value if peak else 0))
    divisor = Term("S", powers.sum())
    lines.append(Line(divisor, total(symbols.over(layer, power, powers.__getitem__))))
    return lines + [Line(symbols.output(run, row, layer, unit), power(unit) / divisor) for unit in symbols.shown[layer]]


def _loss(symbols: Symbols, run: Pass, row: int) -> Expression:
    assert run.losses is not None
    loss, last = symbols.problem.loss, symbols.last
    pairs = [(symbols.target(run, row, unit), symbols.output(run, row, last, unit)) for unit in symbols.shown[last]]
    terms = [term for pair in pairs for term in _loss_terms(loss, *pair)]
    factor = {"half_sse": 0.5, "cross_entropy": -1, "binary_cross_entropy": -1}.get(loss, 1)
    if len(pairs) < symbols.sizes[last]:
        terms.append(Term("rest", run.losses[row] / factor - sum(_loss_part(loss, t.value, o.value) for t, o in pairs)))
    return constant(Fraction(1, 2)) * total(terms) if factor == 0.5 else -total(terms) if factor < 0 else total(terms)


def _loss_terms(loss: str, target: Term, output: Term) -> list[Expression]:
    """A logarithm whose factor is 0 is left out, since it may be of 0."""
    if loss.endswith("sse"):
        return [(target - output) ** 2]
    if loss == "poisson":
        return [target * call("ln", target / output) - target + output if target.value else output]
    terms = [target * call("ln", output)] * bool(target.value)
    return terms + [(ONE - target) * call("ln", ONE - output)] * bool(loss != "cross_entropy" and target.value != 1)


@np.errstate(divide="ignore")
def _loss_part(loss: str, target: float, output: float) -> float:
    """The value of `_loss_terms`, which is needed only to say what the neurons that are not shown add up to."""
    if loss.endswith("sse"):
        return (target - output) ** 2
    if loss == "poisson":
        return float(target * np.log(target / output) - target + output if target else output)
    off = (1 - target) * np.log(1 - output) if loss != "cross_entropy" and target != 1 else 0
    return float((target * np.log(output) if target else 0) + off)
