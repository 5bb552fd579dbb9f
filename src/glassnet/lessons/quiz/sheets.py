"""A sheet to print, its key, and its bare answers."""

from glassnet.lessons.document import Block, Document, Section, Words, note
from glassnet.lessons.notation import Term
from glassnet.lessons.output.typesetting import Typesetter
from glassnet.lessons.quiz.exercise import INSTRUCTIONS, Exercise, Question
from glassnet.lessons.quiz.working import Working

SHEET_TITLE = "Neural network exercises"
KEY_TITLE = "Answer key"


def sheet(exercises: list[Exercise], student: str = "") -> Document:
    """Return the questions, with blanks for the answers. It omits the seed, with which anyone could print the key."""
    sections = [_name_section(student or "_" * 40)]
    for number, exercise in enumerate(exercises, start=1):
        blocks = list(exercise.statement)
        for label, question in exercise.labelled_questions(number):
            blocks.append(note(f"({label}) ", *question.prompt, f" {'_' * 14}"))
        sections.append(Section(f"{number}. {exercise.title}", "", blocks))
    return Document(SHEET_TITLE, INSTRUCTIONS, sections)


def key(exercises: list[Exercise], command: str, student: str = "") -> Document:
    """Return the answers and their solutions, under the command that made the sheet."""
    sections = [_name_section(student)] if student else []
    for number, exercise in enumerate(exercises, start=1):
        blocks: list[Block] = []
        working = Working(exercise)
        for label, question in exercise.labelled_questions(number):
            accepted = _accepted_range(working, question)
            blocks.append(note(f"({label}) ", *question.prompt, " Answer: ", question.answer_word, ".", *accepted))
            blocks += question.solution_without(blocks)
        sections.append(Section(f"{number}. {exercise.title}", "", blocks))
    return Document(KEY_TITLE, f"For the sheet from: {command}", sections)


def answers(exercises: list[Exercise]) -> dict[str, str]:
    """Return each question's answer by its label, as the key has it, but with a minus sign that a spreadsheet reads."""
    typesetter = Typesetter(Document.digits)
    found = {}
    for number, exercise in enumerate(exercises, start=1):
        for label, question in exercise.labelled_questions(number):
            found[label] = typesetter.words([question.answer_word]).replace(typesetter.minus, "-")
    return found


def _accepted_range(working: Working, question: Question) -> Words:
    """Tell whoever marks on paper what carrying three places can give, if that is more than one answer."""
    if isinstance(question.answer, bool):
        return []
    truth = working.truth(working.position(question))
    low = round(truth.low, 3)
    high = round(truth.high, 3)
    if low == high:
        return []
    return [" Accept ", Term("", low), " to ", Term("", high), "."]


def _name_section(student: str) -> Section:
    return Section("", "", [note(f"Name: {student}")])
