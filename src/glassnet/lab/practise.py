"""The Practise page's calls: a set of exercises, marked from the answers that have been typed so far."""

from functools import lru_cache
from typing import Any

from glassnet.errors import GlassnetError
from glassnet.lessons.output.html import as_blocks, as_words
from glassnet.lessons.quiz import feedback
from glassnet.lessons.quiz.exercise import INSTRUCTIONS, Exercise, Question
from glassnet.lessons.quiz.marking import Mark, Marker, is_readable
from glassnet.lessons.quiz.topics import TOPICS, exercises

_Tries = tuple[tuple[str, ...], ...]  # what was typed for each question of an exercise


def practise_topics() -> list[dict[str, str]]:
    return [{"name": name, "title": topic.title} for name, topic in TOPICS.items()]


def practise(
    topics: list[str], seed: int, shown: int, tries: dict[str, list[str]], is_exam: bool, is_handed_in: bool
) -> dict[str, Any]:
    """Return exercise number `shown` as HTML, and the marks of all of them.

    `tries` has what was typed for each question, by its label, with "" for a skip. An exam has no marks until it is
    handed in.
    """
    tries = {label: typed for label, typed in tries.items() if typed}
    made = _exercises(tuple(topics), seed)
    shown = min(max(shown, 1), len(made))
    summaries = []
    marks: dict[str, Mark] = {}
    for number, exercise in enumerate(made, start=1):
        labels = [label for label, _ in exercise.labelled_questions(number)]
        if is_handed_in:
            _check_readable(exercise, number, tries)
            typed = tuple(tuple(tries.get(label, [""])) for label in labels)
        else:
            typed = tuple(() if is_exam else tuple(tries.get(label, [])) for label in labels)
        own_marks = _marks(tuple(topics), seed, number, typed, is_exam)
        marks |= own_marks
        if is_exam and not is_handed_in:
            summaries.append({"title": exercise.title, "progress": _answered(labels, tries)})
        else:
            summaries.append({"title": exercise.title, "progress": _progress(list(own_marks.values()), len(labels))})

    exercise = made[shown - 1]
    questions = []
    for label, question in exercise.labelled_questions(shown):
        described = _describe(label, question, tries.get(label, [""])[-1], is_exam)
        if label in marks:
            described["mark"] = describe_mark(marks[label])
        questions.append(described)
    finished = [mark for mark in marks.values() if not mark.can_try_again]
    return {
        "instructions": INSTRUCTIONS,
        "exercises": summaries,
        "shown": shown,
        "statement": as_blocks(exercise.statement),
        "questions": questions,
        "score": feedback.score(finished, len(finished)) if finished else "",
    }


def describe_mark(mark: Mark) -> dict[str, Any]:
    """Return a mark's outcome, and its verdict and working as HTML."""
    working = feedback.working(mark)
    return {
        "outcome": mark.outcome,
        "can_try_again": mark.can_try_again,
        "verdict": as_words(feedback.verdict(mark)),
        "working": as_blocks(working) if working else "",
    }


def _describe(label: str, question: Question, typed: str, is_exam: bool) -> dict[str, Any]:
    return {
        "label": label,
        "prompt": as_words(question.prompt),
        "is_yes_or_no": isinstance(question.answer, bool),
        "hint": "" if is_exam else as_blocks(feedback.hint(question)),
        "fault": "" if is_readable(question, typed) else feedback.how_to_answer(question),
    }


# These two only save time: the page asks again after every answer.
@lru_cache(maxsize=8)
def _exercises(topics: tuple[str, ...], seed: int) -> list[Exercise]:
    return exercises(list(topics), seed)


@lru_cache(maxsize=128)
def _marks(topics: tuple[str, ...], seed: int, number: int, typed: _Tries, is_exam: bool) -> dict[str, Mark]:
    """Return the mark for the last try at each question of one exercise, by the question's label."""
    if not any(typed):
        return {}
    exercise = _exercises(topics, seed)[number - 1]
    marker = Marker(exercise, has_second_try=not is_exam)
    marks: dict[str, Mark] = {}
    for (label, question), tries in zip(exercise.labelled_questions(number), typed, strict=True):
        for text in tries:
            if label in marks and not marks[label].can_try_again:
                break
            mark = marker.mark(question, text)
            if mark is not None:
                marks[label] = mark
    return marks


def _check_readable(exercise: Exercise, number: int, tries: dict[str, list[str]]) -> None:
    for label, question in exercise.labelled_questions(number):
        if not all(is_readable(question, typed) for typed in tries.get(label, [])):
            raise GlassnetError(f"The answer to {label} cannot be read. {feedback.how_to_answer(question)}")


def _answered(labels: list[str], tries: dict[str, list[str]]) -> str:
    """Say how much of an exam's exercise has been answered."""
    count = sum(any(tries.get(label, [])) for label in labels)
    return f"{count} of {len(labels)} answered" if count else ""


def _progress(marks: list[Mark], questions: int) -> str:
    """Give an exercise's score, once it is finished."""
    finished = [mark for mark in marks if not mark.can_try_again]
    return feedback.score(finished, questions) if len(finished) == questions else ""
