"""A whole worked example, in order, cut to a length that can be read."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from glassnet.errors import counted
from glassnet.lessons.document import Block, Document, Line, Note, Section, note, series
from glassnet.lessons.notation import ONE, Term, total
from glassnet.lessons.trace import Pass, Trace, TracedStep, run_forward
from glassnet.lessons.working import perceptron
from glassnet.lessons.working.backward import delta_lines, rate_line, update_blocks
from glassnet.lessons.working.forward import forward_blocks
from glassnet.lessons.working.opening import opening_blocks, parameter_notes
from glassnet.lessons.working.symbols import EXAMPLES_SHOWN, Symbols, first_few, given

# Unless more steps are asked for, no step is begun after this many lines.
_LINES = 160
_RESULTS_SHOWN = 8


def tell(trace: Trace, digits: int = 4, steps: int | None = None, neurons: int | None = None) -> Document:
    problem, symbols = trace.problem, Symbols(trace.problem, neurons)
    sections = [Section("The problem", "", opening_blocks(symbols, trace, digits))]
    if problem.epochs:
        sections += _training(symbols, trace, steps)
    elif any(layer.masks is not None for layer in problem.layers):
        masked = run_forward(problem, trace.start, trace.final.examples, step=0)
        sections += _passes(symbols, masked, "With dropout", steps)
    if problem.has_dropout:
        sections.append(Section("At test time", "Scaling the weights", _scaling_blocks(symbols, trace), True))
    if problem.has_dropout or not problem.epochs:
        sections += _passes(symbols, trace.final, "At test time" if problem.has_dropout else "Forward pass", steps)
    if problem.epochs or len(problem.inputs) > 1:
        sections.append(Section("The result", "", _result_blocks(symbols, trace), True))
    return Document(problem.title, problem.source, sections, digits)


def _training(symbols: Symbols, trace: Trace, most: int | None) -> Iterator[Section]:
    problem, lines, shown = trace.problem, 0, 0
    for previous, step in zip([None, *trace.steps], trace.steps[:most], strict=False):
        if most is None and (lines >= _LINES or (trace.cycle and step.epoch > trace.cycle[1])):
            break
        shown += 1
        if problem.is_perceptron:
            sections = [
                Section(f"Epoch {step.epoch}", _examples(step.before), perceptron.step_blocks(symbols, step), True)
            ]
            if shown % len(problem.inputs) == 0:
                blocks = perceptron.check_blocks(symbols, trace.checks[step.epoch - 1])
                sections.append(Section(f"Epoch {step.epoch}", "Check pass", blocks, True))
        else:
            sections = list(_step_sections(symbols, step, previous))
        lines += sum(len(section.lines) for section in sections)
        yield from sections
    if left_out := trace.steps_run - shown:
        words = f"This shows {shown:,} of {trace.steps_run:,} steps, and leaves out {left_out:,}."
        if trace.cycle and shown >= trace.cycle[1] * len(problem.inputs):
            words += " They only repeat these."
        yield Section("Later steps", "", [note(f"{words} The steps option shows more.")], True)


def _examples(run: Pass) -> str:
    first, last = run.examples[0] + 1, run.examples[-1] + 1
    return f"Example {first}" if first == last else f"Examples {first} {'and' if last == first + 1 else 'to'} {last}"


def _step_sections(symbols: Symbols, step: TracedStep, previous: TracedStep | None) -> Iterator[Section]:
    problem, run = symbols.problem, step.before
    chapter = f"Epoch {step.epoch}" + f", {_examples(run).lower()}" * (problem.steps_per_epoch > 1)
    if problem.schedule != "constant" and previous and previous.epoch < step.epoch:
        yield Section(chapter, "Learning rate", [rate_line(symbols, step, previous)], True)
    is_batch, shown = len(run.examples) > 1, first_few(len(run.examples), EXAMPLES_SHOWN)
    for row in shown:
        whose = f", example {run.examples[row] + 1}" * is_batch
        yield Section(chapter, f"Forward pass{whose}", forward_blocks(symbols, run, row), True)
        yield Section(chapter, f"Backward pass{whose}", delta_lines(symbols, step, row))
    opening = _batch_blocks(symbols, run, shown) if is_batch else []
    yield Section(chapter, "Updates", [*opening, *update_blocks(symbols, step, previous)], is_batch)


def _batch_blocks(symbols: Symbols, run: Pass, shown: range) -> list[Block]:
    assert run.losses is not None
    losses, words = run.losses, "A raised number in brackets says whose example a value is."
    terms = [Term("E", losses[row], mark=str(run.examples[row] + 1)) for row in shown]
    if left_out := len(losses) - len(shown):
        terms.append(Term("rest", losses[len(shown) :].sum()))
        words += f" The other {left_out:,} examples are worked alike, and their terms are given as one, the rest."
    if symbols.problem.reduction == "mean":
        return [note(words), Line(Term("E", losses.mean()), total(terms) / Term("N", len(losses)))]
    return [note(words), Line(Term("E", losses.sum()), total(terms))]


def _passes(symbols: Symbols, run: Pass, chapter: str, most: int | None) -> Iterator[Section]:
    count = len(run.examples)
    for row in (shown := range(min(count, most)) if most else first_few(count, EXAMPLES_SHOWN)):
        yield Section(chapter, f"Example {row + 1}", forward_blocks(symbols, run, row), True)
    if len(shown) < count:
        words = f"This shows {len(shown):,} of {count:,} examples. The steps option shows more."
        yield Section(chapter, "Later examples", [note(words)], True)


def _scaling_blocks(symbols: Symbols, trace: Trace) -> list[Block]:
    blocks: list[Block] = []
    for layer, spec in enumerate(trace.problem.layers, start=1):
        if not spec.dropout:
            continue
        share = given(Term("p", spec.dropout))
        blocks.append(
            note("No neuron is dropped now. To make up for ", share, ", the weights out of the layer shrink.")
        )
        for unit in symbols.shown[layer + 1]:
            for source in symbols.shown[layer]:
                old, new = (symbols.weight(each, layer + 1, source, unit) for each in (trace.end, trace.final.network))
                blocks.append(Line(new, (ONE - share) * old, replaces=True))
    return blocks


def _result_blocks(symbols: Symbols, trace: Trace) -> list[Block]:
    problem, run, blocks = trace.problem, trace.final, list[Block]()
    if problem.epochs:
        scaled = ", with the weights scaled for testing" * problem.has_dropout
        opening = _verdict(trace) if problem.is_perceptron else f"After {counted(trace.epochs_run, 'epoch')}{scaled}:"
        blocks += [note(opening), *parameter_notes(symbols, run.network)]
    for row in (shown := first_few(len(run.examples), _RESULTS_SHOWN)):
        # These are of many examples, and so have no place in the drawing.
        terms = [replace(symbols.output(run, row, symbols.last, unit), slot="") for unit in symbols.shown[-1]]
        words = [f"Example {row + 1} gives ", *series(terms)]
        if problem.targets is not None:
            words += [", for ", *series(symbols.target(run, row, unit) for unit in symbols.shown[-1])]
        blocks.append(Note([*words, "."]))
    if len(shown) < len(run.examples):
        blocks.append(note(f"The other {len(run.examples) - len(shown):,} examples are left out."))
    if run.losses is not None:
        combine, kind = (np.mean, "mean") if problem.reduction == "mean" else (np.sum, "total")
        words = [f"The {kind} loss is " if len(run.losses) > 1 else "The loss is ", Term("E", combine(run.losses))]
        if problem.epochs and not problem.has_dropout:
            at_first = run_forward(problem, trace.start, run.examples).losses
            words += ["; at the start it was ", Term("", combine(np.asarray(at_first)))]
        blocks.append(Note([*words, "."]))
    return blocks


def _verdict(trace: Trace) -> str:
    epochs = counted(trace.epochs_run, "epoch")
    if trace.converged:
        return f"The perceptron has converged after {epochs}:"
    if not trace.cycle:
        return f"The perceptron has not converged after {epochs}, which is the most that were allowed:"
    earlier, later = trace.cycle
    same = f"as epoch {earlier} did" if earlier else "as they began"
    cycle = f"The weights cycle: epoch {later} leaves them {same}, with examples still wrong. So it can never converge."
    problem = trace.problem
    if problem.learning_rate and problem.train_biases and problem.layers[0].biases is not None:
        cycle += " No line separates these examples."
    return f"{cycle} After {epochs}:"
