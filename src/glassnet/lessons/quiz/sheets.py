"""A sheet to print, and its key."""

from glassnet.lessons.document import Block, Document, Section, note
from glassnet.lessons.quiz.exercise import Exercise
from glassnet.lessons.quiz.sitting import ADVICE, answer_words, label


def sheet(exercises: list[Exercise]) -> Document:
    """It leaves out the seed, with which anyone could print the key."""
    sections = [Section("", "", [note(f"Name: {'_' * 40}")])]
    for number, exercise in enumerate(exercises, start=1):
        questions = [
            note(f"({label(number, part, exercise)}) ", *question.prompt, f" {'_' * 14}")
            for part, question in enumerate(exercise.questions)
        ]
        sections.append(Section(f"{number}. {exercise.title}", "", [*exercise.statement, *questions]))
    return Document("Neural network exercises", ADVICE, sections)


def key(exercises: list[Exercise], command: str) -> Document:
    sections = []
    for number, exercise in enumerate(exercises, start=1):
        blocks: list[Block] = []
        for part, question in enumerate(exercise.questions):
            blocks.append(
                note(f"({label(number, part, exercise)}) ", *question.prompt, " Answer: ", *answer_words(question), ".")
            )
            blocks += [block for block in question.working if not any(block is each for each in blocks)]
        sections.append(Section(f"{number}. {exercise.title}", "", blocks))
    return Document("Answer key", f"For the sheet from: {command}", sections)
