"""Put a worked solution's sections in order, and cut them to a length that can be read."""

from dataclasses import replace

import numpy as np

from glassnet.core.layers import Parameters
from glassnet.errors import counted
from glassnet.lessons.document import Block, Document, Line, Moment, Note, Section, Words, comma_separated, note
from glassnet.lessons.notation import ONE, Term, total
from glassnet.lessons.solution import perceptron
from glassnet.lessons.solution.backward import delta_lines, rate_line, slope_lines, update_blocks
from glassnet.lessons.solution.forward import forward_blocks
from glassnet.lessons.solution.statement import parameter_notes, problem_statement, reading_notes
from glassnet.lessons.solution.symbols import EXAMPLES_SHOWN, Symbols, first_few, unrounded
from glassnet.lessons.trace import Pass, Trace, TracedStep, run_forward

# Unless more steps are asked for, no step is begun after this many lines.
_MOST_LINES = 160
_RESULTS_SHOWN = 8


def build_document(trace: Trace, digits: int = 4, steps: int | None = None, neurons: int | None = None) -> Document:
    """Return the whole worked example: the problem, its steps and the result."""
    problem = trace.problem
    symbols = Symbols(problem, neurons)
    statement = [*problem_statement(symbols, trace), *reading_notes(symbols, digits)]
    sections = [Section("The problem", "", statement, clears_values=False, moment=Moment(trace.start))]

    if problem.epochs:
        sections += _training_sections(symbols, trace, steps)
    elif any(layer.masks is not None for layer in problem.layers):
        masked = run_forward(problem, trace.start, trace.final.examples, step=0)
        sections += _forward_sections(symbols, masked, trace.start, "With dropout", steps)

    if problem.has_dropout:
        scaling = _dropout_scaling_blocks(symbols, trace)
        sections.append(Section("At test time", "Scaling the weights", scaling, moment=Moment(trace.end)))
        sections += _forward_sections(symbols, trace.final, trace.end, "At test time", steps)
    elif not problem.epochs:
        sections += _forward_sections(symbols, trace.final, trace.end, "Forward pass", steps)

    if problem.epochs or len(problem.inputs) > 1:
        sections.append(Section("The result", "", _result_blocks(symbols, trace), moment=Moment(trace.end)))
    return Document(problem.title, problem.source, sections, digits)


def _training_sections(symbols: Symbols, trace: Trace, requested: int | None) -> list[Section]:
    """Work the steps that were requested, or else as many as are easy to read."""
    sections: list[Section] = []
    shown = 0
    previous = None
    for step in trace.steps[:requested]:
        if requested is None:
            is_long = sum(len(section.lines) for section in sections) >= _MOST_LINES
            is_repeating = trace.cycle is not None and step.epoch > trace.cycle[1]
            if is_long or is_repeating:
                break
        if trace.problem.is_perceptron:
            sections += _perceptron_step_sections(symbols, step, trace)
        else:
            sections += step_sections(symbols, step, previous)
        shown += 1
        previous = step
    if shown < trace.steps_run:
        sections.append(_later_steps_section(trace, shown))
    return sections


def _later_steps_section(trace: Trace, shown: int) -> Section:
    text = f"This shows {shown:,} of {trace.steps_run:,} steps, and leaves out {trace.steps_run - shown:,}."
    if trace.cycle and shown >= trace.cycle[1] * len(trace.problem.inputs):
        text += " They only repeat these."
    return Section("Later steps", "", [note(f"{text} The steps option shows more.")])


def _examples_title(run: Pass) -> str:
    first = run.examples[0] + 1
    last = run.examples[-1] + 1
    if last == first:
        return f"Example {first}"
    if last == first + 1:
        return f"Examples {first} and {last}"
    return f"Examples {first} to {last}"


def _perceptron_step_sections(symbols: Symbols, step: TracedStep, trace: Trace) -> list[Section]:
    """Work one example, and after an epoch's last example the check pass."""
    chapter = f"Epoch {step.epoch}"
    blocks = perceptron.step_blocks(symbols, step)
    sections = [Section(chapter, _examples_title(step.before), blocks, moment=_update_moment(step))]
    if step.before.examples[0] == len(trace.problem.inputs) - 1:
        check = trace.checks[step.epoch - 1]
        sections.append(
            Section(chapter, "Check pass", perceptron.check_blocks(symbols, check), moment=Moment(step.after))
        )
    return sections


def _update_moment(step: TracedStep) -> Moment:
    return Moment(step.before.network, step.before.examples.tolist(), step.after)


def step_sections(symbols: Symbols, step: TracedStep, previous: TracedStep | None) -> list[Section]:
    """Work one step of gradient descent: each example's forward and backward pass, and then the updates."""
    problem = symbols.problem
    run = step.before
    chapter = f"Epoch {step.epoch}"
    if problem.steps_per_epoch > 1:
        chapter += f", {_examples_title(run).lower()}"

    sections = []
    if problem.schedule != "constant" and previous and previous.epoch < step.epoch:
        sections.append(Section(chapter, "Learning rate", [rate_line(symbols, step, previous)]))

    is_batch = len(run.examples) > 1
    shown = first_few(len(run.examples), EXAMPLES_SHOWN)
    for row in shown:
        suffix = f", example {run.examples[row] + 1}" if is_batch else ""
        moment = Moment(run.network, [int(run.examples[row])])
        sections.append(Section(chapter, f"Forward pass{suffix}", forward_blocks(symbols, run, row), moment=moment))
        deltas = delta_lines(symbols, step, row)
        sections.append(Section(chapter, f"Backward pass{suffix}", deltas, clears_values=False))

    blocks = _batch_loss_blocks(symbols, run, shown) if is_batch else []
    blocks += update_blocks(symbols, step, previous)
    sections.append(Section(chapter, "Updates", blocks, clears_values=is_batch, moment=_update_moment(step)))
    return sections


def _batch_loss_blocks(symbols: Symbols, run: Pass, shown: range) -> list[Block]:
    """Add up or average the losses of a batch's examples."""
    losses = run.losses
    assert losses is not None
    text = "A raised number in brackets says whose example a value is."
    terms = [Term("E", losses[row], superscript=str(run.examples[row] + 1)) for row in shown]
    left_out = len(losses) - len(shown)
    if left_out:
        terms.append(Term("rest", losses[len(shown) :].sum()))
        text += f" The other {left_out:,} examples are worked alike, and their terms are given as one, the rest."
    if symbols.problem.reduction == "mean":
        return [note(text), Line(Term("E", losses.mean()), total(terms) / Term("N", len(losses)))]
    return [note(text), Line(Term("E", losses.sum()), total(terms))]


def _forward_sections(
    symbols: Symbols, run: Pass, network: Parameters, chapter: str, requested: int | None
) -> list[Section]:
    """Work the forward pass of each of the first examples. `network` is the pass's, before any scaling for testing."""
    count = len(run.examples)
    shown = first_few(count, EXAMPLES_SHOWN, requested)
    # With a loss but no step, the working stops at all that a backward pass would need.
    has_slopes = symbols.problem.has_loss and not symbols.problem.has_dropout
    sections = []
    for row in shown:
        blocks = forward_blocks(symbols, run, row)
        if has_slopes:
            blocks += slope_lines(symbols, run, row)
        sections.append(Section(chapter, f"Example {row + 1}", blocks, moment=Moment(network, [row])))
    if len(shown) < count:
        text = f"This shows {len(shown):,} of {count:,} examples. The steps option shows more."
        sections.append(Section(chapter, "Later examples", [note(text)]))
    return sections


def _dropout_scaling_blocks(symbols: Symbols, trace: Trace) -> list[Block]:
    """Scale the weights out of each layer that has dropout, for testing."""
    blocks: list[Block] = []
    for layer, spec in enumerate(trace.problem.layers, start=1):
        if not spec.dropout:
            continue
        rate = unrounded(Term("p", spec.dropout))
        blocks.append(note("No neuron is dropped now. To make up for ", rate, ", the weights out of the layer shrink."))
        for unit in symbols.shown[layer + 1]:
            for source in symbols.shown[layer]:
                old = symbols.weight(trace.end, layer + 1, source, unit)
                new = symbols.weight(trace.final.network, layer + 1, source, unit)
                blocks.append(Line(new, (ONE - rate) * old, is_update=True))
    return blocks


def _result_blocks(symbols: Symbols, trace: Trace) -> list[Block]:
    """Give the final weights, the examples' outputs and the loss."""
    run = trace.final
    blocks: list[Block] = []
    if trace.problem.epochs:
        blocks.append(note(_describe_outcome(trace)))
        blocks += parameter_notes(symbols, run.network)
    shown = first_few(len(run.examples), _RESULTS_SHOWN)
    blocks += [_outputs_note(symbols, run, row) for row in shown]
    if len(shown) < len(run.examples):
        blocks.append(note(f"The other {len(run.examples) - len(shown):,} examples are left out."))
    if run.losses is not None:
        blocks.append(_final_loss_note(trace))
    return blocks


def _outputs_note(symbols: Symbols, run: Pass, row: int) -> Note:
    units = symbols.shown[-1]
    # The result lists many examples, so their outputs have no place in the drawing.
    outputs = [replace(symbols.output(run, row, symbols.output_layer, unit), slot="") for unit in units]
    words = [f"Example {row + 1} gives ", *comma_separated(outputs)]
    if symbols.problem.targets is not None:
        words += [", for ", *comma_separated(symbols.target(run, row, unit) for unit in units)]
    return note(*words, ".")


def _final_loss_note(trace: Trace) -> Note:
    problem = trace.problem
    losses = trace.final.losses
    assert losses is not None
    is_mean = problem.reduction == "mean"
    combine = np.mean if is_mean else np.sum
    name = "mean loss" if is_mean else "total loss"
    if len(losses) == 1:
        name = "loss"
    words: Words = [f"The {name} is ", Term("E", combine(losses))]
    if problem.epochs and not problem.has_dropout:
        first_losses = run_forward(problem, trace.start, trace.final.examples).losses
        assert first_losses is not None
        words += ["; at the start it was ", Term("", combine(first_losses))]
    return note(*words, ".")


def _describe_outcome(trace: Trace) -> str:
    """Say how training ended, to introduce the final weights."""
    problem = trace.problem
    epochs = counted(trace.epochs_run, "epoch")
    if problem.has_dropout:
        return f"After {epochs}, with the weights scaled for testing:"
    if not problem.is_perceptron:
        return f"After {epochs}:"
    if trace.converged:
        return f"The perceptron has converged after {epochs}:"
    if not trace.cycle:
        return f"The perceptron has not converged after {epochs}, which is the most that were allowed:"
    text = f"The weights cycle: {perceptron.describe_cycle(trace.cycle)}, with examples still wrong."
    text += " So it can never converge."
    if problem.learning_rate and problem.train_biases and problem.layers[0].biases is not None:
        text += " No line separates these examples."
    return f"{text} After {epochs}:"
