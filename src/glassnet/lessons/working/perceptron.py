"""The lines of a perceptron's steps and check passes."""

from dataclasses import replace

import numpy as np

from glassnet.errors import counted
from glassnet.lessons.document import Block, Line, Words, note
from glassnet.lessons.notation import Term
from glassnet.lessons.trace import Check, TracedStep
from glassnet.lessons.working.forward import forward_blocks, net_line
from glassnet.lessons.working.symbols import Symbols, first_few

_CHECKS_SHOWN = 6


def step_blocks(symbols: Symbols, step: TracedStep) -> list[Block]:
    run, problem, rate = step.before, symbols.problem, Term("η", step.rate)
    blocks = forward_blocks(symbols, run, 0)
    for unit in symbols.shown[1]:
        target, error = symbols.target(run, 0, unit), symbols.delta(1, unit, step.deltas[0][0, unit])
        stays: Words = [] if error.value else [", so the weights stay"]
        if problem.rule == "margin":
            net = symbols.net(run, 0, 1, unit)
            verdict: Words = [", which is above 0", *stays] if stays else [", which is not above 0"]
            blocks.append(Line(Term("margin", target.value * net.value, net.index), target * net, remark=verdict))
        else:
            blocks.append(Line(error, target - symbols.output(run, 0, 1, unit), remark=stays))
        if stays:
            continue
        pull = rate * (target if problem.rule == "margin" else error)
        pairs = zip(symbols.parameters(run.network, 1, unit), symbols.parameters(step.after, 1, unit), strict=True)
        for source, (old, new) in enumerate(pairs):
            if source < len(symbols.shown[0]):
                blocks.append(Line(new, old + pull * symbols.output(run, 0, 0, source), replaces=True))
            elif problem.train_biases:
                blocks.append(Line(new, old + pull, replaces=True))
    return blocks


def check_blocks(symbols: Symbols, check: Check) -> list[Block]:
    run, is_wrong, blocks = check.run, np.asarray(check.errors.any(axis=1)), list[Block]()
    for row in (shown := first_few(len(run.examples), _CHECKS_SHOWN)):
        for unit in symbols.shown[1]:
            output, target = symbols.output(run, row, 1, unit), symbols.target(run, row, unit)
            verdict = (
                "right" if not check.errors[row, unit] else "on the line" if output.value == target.value else "wrong"
            )
            line = net_line(symbols, run, row, 1, unit)
            blocks.append(replace(line, remark=[", so ", output, " and ", target, f": example {row + 1} is {verdict}"]))
    if len(shown) < len(is_wrong):
        blocks.append(note(f"The other {counted(len(is_wrong) - len(shown), 'example')} are checked alike."))
    wrong = int(is_wrong.sum())
    verdict = f"{wrong:,} of {len(is_wrong):,} {'is' if wrong == 1 else 'are'} not right" if wrong else "All are right"
    return [*blocks, note(f"{verdict}. A check pass moves no weight, and is not an epoch.")]
