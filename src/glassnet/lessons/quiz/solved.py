"""Solve a problem, and turn the lines of its solution into questions."""

from collections.abc import Sequence
from typing import Any

from glassnet.lessons.document import Block, Words
from glassnet.lessons.explanation import trace_problem
from glassnet.lessons.parsing import parse_problem
from glassnet.lessons.quiz.exercise import Question
from glassnet.lessons.solution.sections import build_document
from glassnet.lessons.solution.statement import problem_statement
from glassnet.lessons.solution.symbols import Symbols


class SolvedProblem:
    """A problem and its solution, whose lines are asked about in order."""

    def __init__(self, keys: dict[str, Any]) -> None:
        problem = parse_problem(keys)
        self.trace = trace_problem(problem)
        self.symbols = Symbols(problem)
        self.document = build_document(self.trace)
        self.lines = self.document.lines
        self._next_line = 0

    def statement(self) -> list[Block]:
        return problem_statement(self.symbols, self.trace)

    def ask(
        self, name: str, index: int | str, description: str, suffix: str = "", only: Sequence[str] | None = None
    ) -> Question:
        """Return a question about the next line whose result has this name and index.

        Its solution is the lines since the last question's. `only` keeps, of the earlier ones, those with these names.
        """
        results = [(line.result.name, line.result.index) for line in self.lines]
        position = results.index((name, str(index)), self._next_line)
        earlier = self.lines[self._next_line : position]
        if only is not None:
            earlier = [line for line in earlier if line.result.name in only]
        self._next_line = position + 1

        line = self.lines[position]
        prompt: Words = [f"What is {description} ", line.result.symbol, f"{suffix}?"]
        return Question(prompt, line.result, [*earlier, line], problem_lines=self.lines)
