"""The problem statement: the network, how it is trained, the examples, and how to read the solution."""

from glassnet.core.layers import Parameters
from glassnet.errors import counted
from glassnet.lessons.document import Block, Note, Words, comma_separated, note
from glassnet.lessons.notation import Term
from glassnet.lessons.problem import Problem
from glassnet.lessons.solution.forward import input_note
from glassnet.lessons.solution.symbols import EXAMPLES_SHOWN, Symbols, unrounded
from glassnet.lessons.trace import Pass, Trace

_LOSS_NAMES = {
    "half_sse": "half the sum of squared errors",
    "sse": "the sum of squared errors",
    "cross_entropy": "the cross-entropy",
    "binary_cross_entropy": "the binary cross-entropy",
    "poisson": "half the Poisson deviance",
}


def problem_statement(symbols: Symbols, trace: Trace) -> list[Block]:
    """Return all that is needed to solve the problem. Many examples are left to the steps that use them."""
    problem = symbols.problem
    blocks: list[Block] = [_describe_network(symbols), symbols.drawing(trace.start)]
    blocks += [note(text) for text in problem.model_info.notes]
    if problem.model_info.input_names:
        blocks.append(_name_inputs(symbols, problem.model_info.input_names))
    blocks += parameter_notes(symbols, trace.start)
    if problem.epochs:
        blocks.append(_describe_training(problem))
    if len(problem.inputs) <= EXAMPLES_SHOWN:
        blocks += _example_notes(symbols, trace.final)
    return blocks


def reading_notes(symbols: Symbols, digits: int) -> list[Note]:
    """Say which neurons the solution leaves out, and how it rounds."""
    notes = []
    cut_sizes = [len(shown) for layer, shown in enumerate(symbols.shown) if symbols.is_cut(layer)]
    if cut_sizes:
        neurons = counted(max(cut_sizes), "neuron")
        cut = f"The network is large, so wide layers are cut to their first {neurons}. In a sum, "
        notes.append(note(cut, Term("rest"), " is all the terms that are left out. The neurons option shows more."))
    notes.append(_describe_rounding(symbols.problem, digits))
    return notes


def parameter_notes(symbols: Symbols, network: Parameters) -> list[Note]:
    """List each shown neuron's weights and bias."""
    notes = []
    for layer in range(1, symbols.output_layer + 1):
        for unit in symbols.shown[layer]:
            index = symbols.index(layer, unit)
            label = f"Into neuron {index}: " if index else "Weights: "
            notes.append(note(label, *comma_separated(symbols.parameters(network, layer, unit)), "."))
    return notes


def _describe_network(symbols: Symbols) -> Note:
    """Say what the layers are, and introduce the notation."""
    if symbols.problem.is_perceptron:
        return _describe_perceptron(symbols)
    layers = [f"input{_neuron_range(symbols, 0)}"]
    for layer, title in enumerate(symbols.layer_titles(), start=1):
        layers.append(f"{title} neuron{_neuron_range(symbols, layer)}")
    shape = "-".join(map(str, symbols.sizes))
    neuron = symbols.index(1, 0)
    words: Words = [f"The network is {shape}: {'; '.join(layers)}. Neuron {neuron} has the net "]
    words += [Term("z", None, neuron), ", the output ", Term("o", None, neuron)]
    if symbols.problem.layers[0].biases is not None:
        words += [", the bias ", Term("θ", None, neuron)]
    words += [" and the weight ", Term("w", None, symbols.weight_index(1, 0, 0)), " from input 1."]
    return Note(words)


def _neuron_range(symbols: Symbols, layer: int) -> str:
    """Return what follows "input" or "neuron" to number a layer: " 3", "s 3 and 4" or "s 3 to 5"."""
    size = symbols.sizes[layer]
    first = symbols.number(layer, 0)
    last = symbols.number(layer, size - 1)
    if size == 1:
        return f" {first}"
    if size == 2:
        return f"s {first} and {last}"
    return f"s {first} to {last}"


def _describe_perceptron(symbols: Symbols) -> Note:
    inputs, neurons = symbols.sizes
    subject = "A perceptron" if neurons == 1 else f"A layer of {neurons} perceptrons"
    off = "−1" if symbols.problem.layers[0].activation == "sign" else "0"
    opening = f"{subject} with {counted(inputs, 'input')}. The output "
    return note(opening, Term("a"), " is 1 when the net ", Term("n"), f" is 0 or more, and otherwise {off}.")


def _name_inputs(symbols: Symbols, names: list[str]) -> Note:
    words: Words = []
    for unit in symbols.shown[0]:
        if words:
            words.append(", ")
        words += [Term("x", None, str(unit + 1)), f" is {names[unit]}"]
    return note(*words, ".")


def _example_notes(symbols: Symbols, run: Pass) -> list[Note]:
    """List each example's inputs and targets."""
    count = len(run.examples)
    notes = []
    for row in range(count):
        label = f"Example {row + 1}. " if count > 1 else ""
        notes.append(note(label, *input_note(symbols, run, row).words))
    return notes


def _describe_training(problem: Problem) -> Note:
    words = _describe_rate(problem)
    if problem.has_loss:
        words += ["The loss ", Term("E"), f" is {_LOSS_NAMES[problem.loss]}. "]
    words.append(_describe_batches(problem))
    if not problem.train_biases and any(layer.biases is not None for layer in problem.layers):
        words.append(" The biases are frozen.")
    return Note(words)


def _describe_rate(problem: Problem) -> Words:
    """Give the learning rate, its decay and the momentum, as one sentence."""
    has_decay = problem.schedule != "constant"
    rate = Term("η", problem.learning_rate, "0" if has_decay else "")
    words: Words = ["The learning rate is ", unrounded(rate)]
    if has_decay:
        kind = "time-based" if problem.schedule == "time" else "exponential"
        words += [f", with {kind} decay ", unrounded(Term("d", problem.decay))]
        words += [" over the epochs ", Term("n"), " = 0, 1, …"]
    if problem.momentum:
        words += [", and the momentum is ", unrounded(Term("μ", problem.momentum))]
    ends_in_ellipsis = has_decay and not problem.momentum
    words.append(" " if ends_in_ellipsis else ". ")
    return words


def _describe_batches(problem: Problem) -> str:
    if problem.batch_size == 1:
        return "The weights are updated after each example."
    combined = "averaged" if problem.reduction == "mean" else "summed"
    if problem.batch_size == len(problem.inputs):
        return f"Changes are {combined} over all {problem.batch_size:,} examples."
    return f"Changes are {combined} over {problem.batch_size} examples."


def _describe_rounding(problem: Problem, digits: int) -> Note:
    if problem.is_exact:
        return note("The arithmetic is exact.")
    if not problem.rounding:
        shown = counted(digits, "place")
        return note(f"Numbers are shown to {shown} but carried in full, so your last digit may differ.")
    by_places: dict[int, list[str]] = {}
    for kind, places in problem.rounding.items():
        by_places.setdefault(places, []).append(kind)
    parts = [f"{', '.join(kinds)} to {counted(places, 'place')}" for places, kinds in by_places.items()]
    return note(f"As by hand, these are rounded before they are used again: {'; '.join(parts)}.")
