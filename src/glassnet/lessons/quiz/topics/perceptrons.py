"""A perceptron's output, its learning, and its limit."""

from dataclasses import replace
from itertools import product
from random import Random

from glassnet.lessons.document import Block, Line, Words, comma_separated, note
from glassnet.lessons.explanation import trace_problem
from glassnet.lessons.notation import Term, call
from glassnet.lessons.parsing import parse_problem
from glassnet.lessons.quiz.exercise import Question
from glassnet.lessons.quiz.solved import SolvedProblem
from glassnet.lessons.quiz.topics.definitions import PERCEPTRON_NET, PERCEPTRON_RULE, paragraph
from glassnet.lessons.quiz.topics.drafts import INPUTS, Draft, random_layers
from glassnet.lessons.solution.perceptron import describe_cycle, update_lines
from glassnet.lessons.solution.symbols import Symbols


def neuron(structure: Random, numbers: Random) -> Draft:
    """Ask for a perceptron's net and output."""
    size = structure.randint(2, 3)
    inputs = numbers.sample(INPUTS, size)
    solved = SolvedProblem({"inputs": [inputs], "layers": random_layers(numbers, (size, 1), "step"), "epochs": 0})
    questions = [solved.ask("n", "", "the net"), solved.ask("a", "", "the output")]
    return Draft([*solved.statement(), paragraph(PERCEPTRON_NET)], questions)


def epoch(structure: Random, numbers: Random) -> Draft | None:
    """Ask for a perceptron's errors and weights in an epoch that has two errors and moves at least two weights."""
    # Every student's examples have as many zeros, in other columns.
    rows = structure.sample([row for row in product((0, 1), repeat=3) if any(row)], 3)
    columns = numbers.sample(range(3), 3)
    keys = {
        "inputs": [[row[column] for column in columns] for row in rows],
        "targets": numbers.sample([0, 0, 1, 1], 3),
        "layers": random_layers(numbers, (3, 1), "step"),
        "learning_rate": structure.choice((1, 1, 0.5)),
    }
    trace = trace_problem(parse_problem(keys))
    errors = sum(step.deltas[0].any() for step in trace.steps)
    weights_moved = (trace.end.weights[0] != trace.start.weights[0]).sum()
    if errors != 2 or weights_moved < 2:
        return None

    solved = SolvedProblem(keys)
    questions = _epoch_questions(solved)
    terms_used = "An epoch takes the examples once, in order. The check pass tries them again, and changes nothing."
    return Draft([*solved.statement(), paragraph(PERCEPTRON_NET, PERCEPTRON_RULE, terms_used)], questions)


def _epoch_questions(solved: SolvedProblem) -> list[Question]:
    """Ask for each example's error, the weights at the end, and how many errors the check pass finds."""
    symbols = solved.symbols
    _statement, *examples, check_pass, _result = solved.document.sections
    # These have the updates by an error of 0 too, since the student's own error may not be 0.
    lines: list[Line] = []
    updates_to_show: list[Line] = []  # those of the example before, if it moved the weights
    questions = []
    for step, section in zip(solved.trace.steps, examples, strict=True):
        net, output, error = section.lines[:3]
        solution: list[Block] = [*updates_to_show, net, output, error]
        updates = update_lines(symbols, step, 0, error.result)
        updates_to_show = updates if error.result.value else []
        lines += [net, output, error, *updates]
        prompt: Words = ["What is the error ", error.result.symbol, f" for {section.title.lower()}?"]
        hint = "Work out the net with the weights as they are by now, and then the output. Take that from the target."
        questions.append(Question(prompt, error.result, solution, problem_lines=lines, hint=hint))

    for term in symbols.parameters(solved.trace.end, 1, 0):
        solution = [line for line in lines if line.result.symbol == term.symbol]
        hint = "Start from its first value, and add the change that each example's error makes."
        prompt = ["What is ", term.symbol, " after one epoch?"]
        questions.append(Question(prompt, term, solution, problem_lines=lines, hint=hint))

    check = solved.trace.checks[0]
    comparisons = []
    for row, line in enumerate(check_pass.lines):
        guess = call("step", replace(line.result, superscript=str(row + 1)))
        comparisons.append(call("differ", symbols.target(check.run, row, 0), guess))
    count = Line(Term("errors", check.wrong), call("count", *comparisons))
    lines += [*check_pass.lines, count]
    hint = "Work out each example's output with your last weights, and compare it with the target."
    prompt = ["How many examples does the check pass get wrong?"]
    questions.append(Question(prompt, count.result, check_pass.blocks, problem_lines=lines, hint=hint))
    return questions


def separability(structure: Random, numbers: Random) -> Draft:
    """Ask whether a line separates five points on a grid. Half of the time, one does."""
    targets = [1, 1, 0, 0, structure.randint(0, 1)]
    is_separable = numbers.random() < 0.5
    grid = list(product(range(3), repeat=2))
    layer = {"activation": "step", "weights": [0, 0], "biases": [0]}
    while True:
        points = numbers.sample(grid, 5)
        problem = parse_problem({"inputs": points, "targets": targets, "layers": [layer], "epochs": 999})
        trace = trace_problem(problem)
        if trace.converged == is_separable and (trace.converged or trace.cycle):
            break

    statement: list[Block] = []
    for label in (0, 1):
        members = sorted(point for point, target in zip(points, targets, strict=True) if target == label)
        statement.append(note(f"Class {label} has the points {', '.join(map(str, members))}."))
    if trace.cycle:
        reason = note(
            "Plot them, and shade between each class's points: the two shapes meet. A perceptron shows it too."
            f" From weights of 0, {describe_cycle(trace.cycle)}, so it never converges."
        )
    else:
        weights = comma_separated(Symbols(problem).parameters(trace.end, 1, 0))
        reason = note("From weights of 0, a perceptron finds ", *weights, ", which gets every point right.")
    prompt: Words = ["Can one straight line separate the classes, with no point on it?"]
    hint = "Plot the points, and shade between those of each class. Do the two shapes touch?"
    return Draft(statement, [Question(prompt, is_separable, [reason], hint=hint)])
