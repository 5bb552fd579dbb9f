"""A student's own problem, as an exercise in which every line of the solution is a question."""

from dataclasses import dataclass
from typing import Any

from glassnet.errors import counted
from glassnet.lessons.document import Line, Section, Words
from glassnet.lessons.quiz.exercise import Exercise, Question
from glassnet.lessons.quiz.solved import SolvedProblem


@dataclass(frozen=True)
class HomeworkPart:
    """The questions of one section of the solution, such as a forward pass."""

    title: str
    questions: list[Question]


class Homework:
    """A problem, given as a problem file's keys, whose lines are to be checked."""

    def __init__(self, keys: dict[str, Any]) -> None:
        solved = SolvedProblem(keys)
        self.parts: list[HomeworkPart] = []
        for section in solved.document.sections:
            if section.lines:
                questions = [_question(line, solved.lines) for line in section.lines]
                self.parts.append(HomeworkPart(_title(section), questions))
        questions = [question for part in self.parts for question in part.questions]
        self.exercise = Exercise(solved.document.title, solved.statement(), questions)
        headings = {heading for section in solved.document.sections for heading in (section.chapter, section.title)}
        has_rest = any(term.name == "rest" for line in solved.lines for term in line.formula.terms())
        self._is_cut = has_rest or bool(headings & {"Later steps", "Later examples"})

    def summary(self, right: int) -> str:
        """Say how much was checked, when nothing was wrong."""
        summary = "No line has been checked yet."
        if right:
            summary = f"Nothing is wrong so far, in {right} of {counted(len(self.exercise.questions), 'line')}."
        if self._is_cut:
            summary += " The problem is large, so only its first steps, examples and neurons have lines here."
        return summary


def _title(section: Section) -> str:
    return f"{section.chapter}: {section.title.lower()}"


def _question(line: Line, lines: list[Line]) -> Question:
    prompt: Words = ["new ", line.result.symbol] if line.is_update else [line.result.symbol]
    return Question(prompt, line.result, [line], problem_lines=lines)
