"""A sheet to print, and its key."""

from glassnet.lessons.document import Block, Document, Section, note
from glassnet.lessons.quiz.exercise import INSTRUCTIONS, Exercise


def sheet(exercises: list[Exercise]) -> Document:
    """Return the questions, with blanks for the answers. It omits the seed, with which anyone could print the key."""
    sections = [Section("", "", [note(f"Name: {'_' * 40}")])]
    for number, exercise in enumerate(exercises, start=1):
        blocks = list(exercise.statement)
        for label, question in exercise.labelled_questions(number):
            blocks.append(note(f"({label}) ", *question.prompt, f" {'_' * 14}"))
        sections.append(Section(f"{number}. {exercise.title}", "", blocks))
    return Document("Neural network exercises", INSTRUCTIONS, sections)


def key(exercises: list[Exercise], command: str) -> Document:
    """Return the answers and their solutions, under the command that made the sheet."""
    sections = []
    for number, exercise in enumerate(exercises, start=1):
        blocks: list[Block] = []
        for label, question in exercise.labelled_questions(number):
            blocks.append(note(f"({label}) ", *question.prompt, " Answer: ", question.answer_word, "."))
            blocks += question.solution_without(blocks)
        sections.append(Section(f"{number}. {exercise.title}", "", blocks))
    return Document("Answer key", f"For the sheet from: {command}", sections)
