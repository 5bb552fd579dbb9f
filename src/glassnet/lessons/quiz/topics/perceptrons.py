"""A perceptron's output, its learning, and its limit."""

from itertools import product
from random import Random

from glassnet.lessons.document import Block, Words, comma_separated, note
from glassnet.lessons.explanation import trace_problem
from glassnet.lessons.parsing import parse_problem
from glassnet.lessons.quiz.exercise import Question
from glassnet.lessons.quiz.solved import SolvedProblem
from glassnet.lessons.quiz.topics.definitions import PERCEPTRON_NET, PERCEPTRON_RULE, paragraph
from glassnet.lessons.quiz.topics.drafts import INPUTS, Draft, random_layers
from glassnet.lessons.solution.perceptron import describe_cycle
from glassnet.lessons.solution.symbols import Symbols


def neuron(structure: Random, numbers: Random) -> Draft:
    """Ask for a perceptron's net and output."""
    size = structure.randint(2, 3)
    inputs = numbers.sample(INPUTS, size)
    solved = SolvedProblem({"inputs": [inputs], "layers": random_layers(numbers, (size, 1), "step"), "epochs": 0})
    questions = [solved.ask("n", "", "the net"), solved.ask("a", "", "the output")]
    return Draft([*solved.statement(), paragraph(PERCEPTRON_NET)], questions)


def epoch(structure: Random, numbers: Random) -> Draft | None:
    """Ask for a perceptron's weights after an epoch that has two errors and moves at least two weights."""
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
    _statement, *examples, check_pass, _result = solved.document.sections
    solution: list[Block] = []
    for section in examples:
        solution += [note(f"{section.title}:"), *section.lines]
    terms = solved.symbols.parameters(trace.end, 1, 0)
    questions = [Question(["What is ", term.symbol, " after one epoch?"], term, solution) for term in terms]
    prompt: Words = ["Does the check pass then find every example right?"]
    questions.append(Question(prompt, bool(trace.converged), check_pass.blocks))
    terms_used = "An epoch takes the examples once, in order. The check pass tries them again, and changes nothing."
    return Draft([*solved.statement(), paragraph(PERCEPTRON_NET, PERCEPTRON_RULE, terms_used)], questions)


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
    question = Question(["Can one straight line separate the classes, with no point on it?"], is_separable, [reason])
    return Draft(statement, [question])
