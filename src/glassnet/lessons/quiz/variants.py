"""A variant of one set of exercises for each student."""

from collections.abc import Iterable

from glassnet.errors import Notify, counted, listed
from glassnet.lessons.output.text import block_lines
from glassnet.lessons.quiz.exercise import Exercise
from glassnet.lessons.quiz.topics import exercises

_MOST_DRAWS = 30


def variants(
    topics: list[str], seed: int, count: int | None, students: Iterable[str], notify: Notify
) -> dict[str, list[Exercise]]:
    """Return each student's exercises, which follow from the seed and the student's label.

    Only a student whose whole sheet would be the same as an earlier one's draws again.
    """
    made = {}
    taken: set[str] = set()
    redrawn = []
    alike = []
    for student in students:
        for draw in range(_MOST_DRAWS):
            made[student] = exercises(topics, seed, count, variant=f"{draw} {student.casefold()}")
            statements = _statements(made[student])
            if statements not in taken:
                break
        if statements in taken:
            alike.append(student)
        elif draw:
            redrawn.append(student)
        taken.add(statements)

    cure = "More exercises on a sheet would prevent that."
    if redrawn:
        notify(
            f"{counted(len(redrawn), 'student')} drew another's numbers and drew again, so their sheets depend on who"
            f" else is in the roster: {listed(redrawn, 3)}. {cure}"
        )
    if alike:
        notify(
            f"The numbers ran out, and left {counted(len(alike), 'student')} with another's: {listed(alike, 3)}. {cure}"
        )
    return made


def _statements(made: list[Exercise]) -> str:
    blocks = [block for exercise in made for block in exercise.statement]
    return "\n".join(block_lines(blocks, digits=4))
