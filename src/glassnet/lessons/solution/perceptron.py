"""The lines of a perceptron's steps and check passes."""

from dataclasses import replace

from glassnet.errors import counted
from glassnet.lessons.document import Block, Line, note
from glassnet.lessons.notation import Term
from glassnet.lessons.solution.forward import forward_blocks, net_line
from glassnet.lessons.solution.symbols import Symbols, first_few
from glassnet.lessons.trace import CheckPass, TracedStep

_CHECKS_SHOWN = 6


def step_blocks(symbols: Symbols, step: TracedStep) -> list[Block]:
    """Work one example: the forward pass, then each neuron's error and any updates."""
    run = step.before
    blocks = forward_blocks(symbols, run, 0)
    for unit in symbols.shown[1]:
        target = symbols.target(run, 0, unit)
        error = symbols.delta(1, unit, step.deltas[0][0, unit])
        if symbols.problem.rule == "margin":
            net = symbols.net(run, 0, 1, unit)
            margin = Term("margin", target.value * net.value, net.index)
            remark = ", which is not above 0" if error.value else ", which is above 0, so the weights stay"
            blocks.append(Line(margin, target * net, remark=[remark]))
            direction = target
        else:
            remark = "" if error.value else ", so the weights stay"
            blocks.append(Line(error, target - symbols.output(run, 0, 1, unit), remark=[remark]))
            direction = error
        if error.value:
            blocks += update_lines(symbols, step, unit, direction)
    return blocks


def update_lines(symbols: Symbols, step: TracedStep, unit: int, direction: Term) -> list[Line]:
    """Update a neuron's weights and bias. `direction` is the error, or under the margin rule the target."""
    change = Term("η", step.rate) * direction
    before = symbols.parameters(step.before.network, 1, unit)
    after = symbols.parameters(step.after, 1, unit)
    lines = []
    for source, (old, new) in enumerate(zip(before, after, strict=True)):
        if source in symbols.shown[0]:
            lines.append(Line(new, old + change * symbols.input(step.before, 0, source), is_update=True))
        elif symbols.problem.train_biases:
            lines.append(Line(new, old + change, is_update=True))
    return lines


def check_blocks(symbols: Symbols, check: CheckPass) -> list[Block]:
    """Classify the examples with an epoch's last weights, and count those that are wrong."""
    count = len(check.run.examples)
    shown = first_few(count, _CHECKS_SHOWN)
    blocks: list[Block] = [_check_line(symbols, check, row, unit) for row in shown for unit in symbols.shown[1]]
    if len(shown) < count:
        blocks.append(note(f"The other {counted(count - len(shown), 'example')} are checked alike."))
    if check.wrong:
        verb = "is" if check.wrong == 1 else "are"
        summary = f"{check.wrong:,} of {count:,} {verb} not right"
    else:
        summary = "All are right"
    blocks.append(note(f"{summary}. A check pass moves no weight, and is not an epoch."))
    return blocks


def _check_line(symbols: Symbols, check: CheckPass, row: int, unit: int) -> Line:
    output = symbols.output(check.run, row, 1, unit)
    target = symbols.target(check.run, row, unit)
    if not check.errors[row, unit]:
        verdict = "right"
    elif output.value == target.value:
        verdict = "on the line"
    else:
        verdict = "wrong"
    line = net_line(symbols, check.run, row, 1, unit)
    return replace(line, remark=[", so ", output, " and ", target, f": example {row + 1} is {verdict}"])


def describe_cycle(cycle: tuple[int, int]) -> str:
    """Say which epoch first repeats earlier weights, in a sentence that has just mentioned them."""
    earlier, later = cycle
    if earlier:
        return f"epoch {later} leaves them as epoch {earlier} did"
    return f"epoch {later} leaves them as they began"
