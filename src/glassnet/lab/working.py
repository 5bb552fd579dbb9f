"""`explain`'s lines for a run's next update, cut to those of one neuron or one weight."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from glassnet.errors import GlassnetError
from glassnet.lab.frames import load_runs
from glassnet.lab.runs import Run
from glassnet.lab.settings import MOST_NEURONS
from glassnet.lessons.document import Block, Line, Section
from glassnet.lessons.output.html import as_blocks, as_words
from glassnet.lessons.parsing import parse_problem
from glassnet.lessons.perceptron_trace import trace_perceptron
from glassnet.lessons.problem import Problem, ProblemLayer
from glassnet.lessons.solution import perceptron
from glassnet.lessons.solution.sections import step_sections
from glassnet.lessons.solution.symbols import Symbols
from glassnet.lessons.trace import Pass, TracedStep

_LATER_EXAMPLES = "The batch's other examples"


@np.errstate(all="ignore")  # a run that overflows is reported as diverged
def working(
    settings: Mapping[str, Any], saved: list[Any], run: int, layer: int, unit: int, source: int | None = None
) -> dict[str, Any]:
    """Work the next update for a neuron, or for its weight from `source`. Layer 1 is the first after the inputs."""
    chosen = load_runs(settings, saved)[run]
    if not len(chosen.batch):
        raise GlassnetError("there is no update to work until there are points to learn")
    place = f"Update {chosen.updates + 1:,}, in epoch {chosen.epoch + 1:,}"
    start = chosen.parameters.map(np.copy)
    symbols, sections = _work_perceptron(chosen) if chosen.settings.is_perceptron else _work_network(chosen)

    if chosen.has_diverged:
        place = "This run has diverged, and makes no more updates. Rewind it to see how that began."

    number = symbols.number(layer, unit)
    parameters = symbols.parameters(start, layer, unit)
    if source is None:
        title = f"Neuron {number}"
        slots = {f"z-{number}", f"o-{number}", f"d-{number}", *(term.slot for term in parameters)}
    else:
        title = f"The weight {as_words([parameters[source].symbol])}"
        slots = {f"o-{symbols.number(layer - 1, source)}", f"d-{number}", parameters[source].slot}
    with_loss = source is None and layer == symbols.output_layer
    sections = [replace(each, blocks=_blocks_about(each.blocks, slots, with_loss)) for each in sections]
    digits = _digits_for([line for section in sections for line in section.lines])
    shown = []
    for section in _with_later_examples_joined(sections):
        html = as_blocks(section.blocks, digits)
        shown.append({"title": section.title, "html": html, "is_folded": section.title == _LATER_EXAMPLES})
    names = [as_words([term.symbol]) for term in parameters]
    return {"title": title, "place": place, "parameters": names, "sections": shown}


def _blocks_about(blocks: list[Block], slots: set[str], with_loss: bool) -> list[Block]:
    """Return the notes, the lines whose results have these places in the drawing, and the sums that those use."""
    wanted = {"η", "E"} if with_loss else {"η"}
    kept: list[Block] = []
    for block in reversed(blocks):
        if isinstance(block, Line):
            result = block.result
            is_wanted = result.slot in slots if result.slot else result.name in wanted
            if not is_wanted:
                continue
            wanted.update(term.name for term in block.formula.terms())
        kept.insert(0, block)
    return kept


def _with_later_examples_joined(sections: list[Section]) -> list[Section]:
    """Put the passes of a batch's later examples, which are like those of its first, into one section."""
    passes = [section for section in sections if ", example " in section.title]
    later = passes[2:]
    if not later:
        return sections
    *examples, updates = sections
    blocks = [block for section in later for block in section.blocks]
    return [*examples[: -len(later)], Section("", _LATER_EXAMPLES, blocks), updates]


def _digits_for(lines: list[Line]) -> int:
    """Return the usual four places, or more if the largest change would show only one digit of itself."""
    largest = max((abs(line.result.value) for line in lines if line.result.name.startswith("Δ")), default=0)
    return 6 if 0 < largest < 0.001 else 4


def _work_perceptron(run: Run) -> tuple[Symbols, list[Section]]:
    weights, biases = run.parameters.arrays()
    keys = {
        "inputs": run.dataset.inputs[run.batch],
        "targets": run.dataset.targets[run.batch],
        "layers": [{"activation": "step", "weights": weights, "biases": biases}],
        "learning_rate": run.rate,
    }
    problem = parse_problem(keys)
    [step] = trace_perceptron(problem, keep=1).steps
    symbols = Symbols(problem)
    return symbols, [Section("", f"Point {run.position + 1}", perceptron.step_blocks(symbols, step))]


def _work_network(run: Run) -> tuple[Symbols, list[Section]]:
    """Make the run's next update, and write out the values that it had. One that has diverged has none."""
    problem = _as_problem(run)
    assert problem.targets is not None
    epoch = run.epoch
    rate = run.rate
    begins_epoch = run.position == 0 and epoch > 0
    is_first = run.updates == 0
    network = run.parameters.map(np.copy)
    previous_changes = run.optimiser.velocity.map(np.copy)
    values = run.backpropagate()
    run.update()
    symbols = Symbols(problem, neurons=MOST_NEURONS)
    if run.has_diverged:
        return symbols, []

    nets = values.forward.nets[-1]
    losses, _ = run.objective.measure(nets, values.forward.outputs[-1], problem.targets, network.layers[-1].activation)
    before = Pass(np.arange(len(nets)), network, values.forward, losses)
    step = TracedStep(epoch + 1, rate, before, values.deltas, run.optimiser.velocity, run.parameters)
    previous = replace(step, changes=previous_changes)
    if begins_epoch:
        previous = replace(previous, epoch=epoch, rate=run.rate_in(epoch - 1))
    return symbols, step_sections(symbols, step, None if is_first else previous)


def _as_problem(run: Run) -> Problem:
    """Return the problem whose one step is the run's next update."""
    settings = run.settings
    start = run.parameters.map(np.copy)
    return Problem(
        inputs=run.dataset.inputs[run.batch],
        targets=run.dataset.targets[run.batch],
        layers=[ProblemLayer(layer.weights, layer.biases, layer.activation.name) for layer in start.layers],
        loss=settings.loss,
        learning_rate=settings.rate,
        schedule=settings.schedule,
        decay=settings.decay,
        momentum=settings.momentum,
        batch_size=len(run.batch),
        reduction=settings.reduction,
    )
