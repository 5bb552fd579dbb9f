"""The problem as it was set, and how to read what follows."""

from glassnet.core.layers import Parameters
from glassnet.errors import counted
from glassnet.lessons.document import Block, Note, Words, note, series
from glassnet.lessons.notation import Term
from glassnet.lessons.trace import Pass, Trace
from glassnet.lessons.working.forward import input_note
from glassnet.lessons.working.symbols import EXAMPLES_SHOWN, Symbols, given

_LOSS_NAMES = {
    "half_sse": "half the sum of squared errors",
    "sse": "the sum of squared errors",
    "cross_entropy": "the cross-entropy",
    "binary_cross_entropy": "the binary cross-entropy",
    "poisson": "half the Poisson deviance",
}


def opening_blocks(symbols: Symbols, trace: Trace, digits: int) -> list[Block]:
    problem, start = symbols.problem, trace.start
    blocks: list[Block] = [describe_network(symbols), symbols.drawing(start), *map(note, problem.origin.notes)]
    if names := problem.origin.input_names:
        named: list[Words] = [[Term("x", None, str(unit + 1)), f" is {names[unit]}"] for unit in symbols.shown[0]]
        blocks.append(Note([*[word for pair in named for word in [", ", *pair]][1:], "."]))
    blocks += [*parameter_notes(symbols, start), *([describe_training(symbols)] if problem.epochs else [])]
    if len(problem.inputs) <= EXAMPLES_SHOWN:
        blocks += example_notes(symbols, trace.final)
    if symbols.is_cut:
        most = max(len(shown) for shown, size in zip(symbols.shown, symbols.sizes, strict=True) if len(shown) < size)
        cut = f"The network is large, so wide layers are cut to their first {counted(most, 'neuron')}. In a sum, "
        blocks.append(note(cut, Term("rest"), " is all the terms that are left out. The neurons option shows more."))
    return [*blocks, _describe_numbers(symbols, digits)]


def describe_network(symbols: Symbols) -> Note:
    problem, sizes = symbols.problem, symbols.sizes
    if problem.is_perceptron:
        off = "−1" if problem.layers[0].activation == "sign" else "0"
        what = "A perceptron" if sizes[1] == 1 else f"A layer of {sizes[1]} perceptrons"
        opening = f"{what} with {counted(sizes[0], 'input')}. The output "
        return note(opening, Term("a"), " is 1 when the net ", Term("n"), f" is 0 or more, and otherwise {off}.")
    kinds = ["input", *(layer.activation.replace("_", " ") for layer in problem.layers)]
    layers = []
    for layer, (kind, size) in enumerate(zip(kinds, sizes, strict=True)):
        first, last = symbols.number(layer, 0), symbols.number(layer, size - 1)
        span = f" {first}" if size == 1 else f"s {first} {'and' if size == 2 else 'to'} {last}"
        layers.append(f"{kind}{' neuron' * bool(layer)}{span}")
    neuron = symbols.index(1, 0)
    bias: Words = [", the bias ", Term("θ", None, neuron)] if problem.layers[0].biases is not None else []
    return note(
        f"The network is {'-'.join(map(str, sizes))}: {'; '.join(layers)}. Neuron {neuron} has the net ",
        *(Term("z", None, neuron), ", the output ", Term("o", None, neuron), *bias, " and the weight "),
        *(Term("w", None, symbols.link(1, 0, 0)), " from input 1."),
    )


def parameter_notes(symbols: Symbols, network: Parameters) -> list[Note]:
    notes = []
    for layer in range(1, symbols.last + 1):
        for unit in symbols.shown[layer]:
            index, terms = symbols.index(layer, unit), symbols.parameters(network, layer, unit)
            notes.append(note(f"Into neuron {index}: " if index else "Weights: ", *series(terms), "."))
    return notes


def example_notes(symbols: Symbols, run: Pass) -> list[Note]:
    rows = range(len(run.examples))
    return [note(f"Example {row + 1}. " * (len(rows) > 1), *input_note(symbols, run, row).words) for row in rows]


def describe_training(symbols: Symbols) -> Note:
    problem, examples = symbols.problem, len(symbols.problem.inputs)
    words: Words = [
        "The learning rate is ",
        given(Term("η", problem.learning_rate, "0" * (problem.schedule != "constant"))),
    ]
    if problem.schedule != "constant":
        kind = "time-based" if problem.schedule == "time" else "exponential"
        words += [
            f", with {kind} decay ",
            given(Term("d", problem.decay)),
            " over the epochs ",
            Term("n"),
            " = 0, 1, …",
        ]
    if problem.momentum:
        words += [", and the momentum is ", given(Term("μ", problem.momentum))]
    words.append(" " if words[-1] == " = 0, 1, …" else ". ")
    if problem.has_loss:
        words += ["The loss ", Term("E"), f" is {_LOSS_NAMES[problem.loss]}. "]
    if problem.batch_size > 1:
        words.append(f"Changes are {'averaged' if problem.reduction == 'mean' else 'summed'} over ")
        words.append(
            f"all {examples:,} examples." if problem.batch_size == examples else f"{problem.batch_size} examples."
        )
    else:
        words.append("The weights are updated after each example.")
    if not problem.train_biases and any(layer.biases is not None for layer in problem.layers):
        words.append(" The biases are frozen.")
    return Note(words)


def _describe_numbers(symbols: Symbols, digits: int) -> Note:
    problem = symbols.problem
    if problem.is_exact:
        return note("The arithmetic is exact.")
    if not problem.rounding:
        return note(
            f"Numbers are shown to {counted(digits, 'place')} but carried in full, so your last digit may differ."
        )
    by_places: dict[int, list[str]] = {}
    for kind, places in problem.rounding.items():
        by_places.setdefault(places, []).append(kind)
    parts = [f"{', '.join(kinds)} to {counted(places, 'place')}" for places, kinds in by_places.items()]
    return note(f"As by hand, these are rounded before they are used again: {'; '.join(parts)}.")
