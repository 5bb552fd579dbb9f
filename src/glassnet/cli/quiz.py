"""`glassnet quiz`"""

import logging
import secrets
import sys
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Group, Parameter

from glassnet.cli.flags import Columns, as_options, flags_for
from glassnet.errors import GlassnetError
from glassnet.io.read_options import ReadOptions
from glassnet.options import as_command_line, flag

_TOPICS_HELP = (
    "Any of neuron, epoch, separability, forward, backpropagation, hidden-delta, input-weight, batches, momentum,"
    " decay, sizing, xavier, vanishing, relu, dropout, softmax and cross-entropy. Default: all."
)
_ROSTER_HELP = (
    "A list of students, or a table of them. Each gets the same questions with other numbers: on new pages of the"
    " sheet and its key, in a row of NAME-answers.csv, and as a file in the folder NAME-students."
)
_READING = Group.create_ordered("Reading the roster")
RosterFlags: Any = flags_for(
    ReadOptions, ("header", "no_header", "separator", "ragged", "quotes", "encoding"), _READING
)


def quiz(
    topics: Annotated[list[str] | None, Parameter(name="TOPIC", json_list=False, help=_TOPICS_HELP)] = None,
    /,
    *,
    seed: int | None = None,
    count: int | None = None,
    exam: bool = False,
    homework: Annotated[str | None, Parameter(metavar="FILE")] = None,
    sheet: Path | None = None,
    roster: Annotated[Path | None, Parameter(help=_ROSTER_HELP)] = None,
    student: Annotated[Columns, Parameter(group=_READING)] = None,
    reading: RosterFlags = None,
) -> None:
    """Practise on fresh problems, sit an exam, check homework, or write a sheet to print.

    Parameters
    ----------
    seed
        The same seed gives the same problems. Default: a new one.
    count
        How many problems. Default: one for each topic, or three of a single topic.
    exam
        Mark nothing until the end.
    homework
        A problem file, as for explain. Type your own value for each line, and see the first that is wrong.
    sheet
        Ask nothing, and write this file (.html, .tex, .md or .txt), with its answers beside it as NAME-key.
    student
        A column that names a student. May be repeated. Default: the name and an ID, found by their headings.
    """
    from glassnet.lessons.quiz.interactive import check_homework, run_quiz
    from glassnet.lessons.quiz.topics import exercises
    from glassnet.pipeline.lessons import read_homework, write_sheet

    topics = topics or []
    columns = student or []
    given = as_options(reading)
    read = input if sys.stdin.isatty() else _read_and_echo
    if homework is not None:
        if topics or exam or sheet or roster or columns or given or seed is not None or count is not None:
            raise GlassnetError("--homework checks the problem in its file; leave out the topics and other options")
        check_homework(read_homework(homework), read, print)
        return
    if roster and not sheet:
        raise GlassnetError("--roster makes sheets; say where with --sheet, such as --sheet exam.html")
    if not roster and (columns or given):
        raise GlassnetError(f"{flag(next(iter(given), 'student'))} is for reading a roster; name one with --roster")
    if seed is None:
        # A sheet's seed is long, or a student could try them all, and print the key.
        seed = secrets.randbelow(10**15 if sheet else 100_000)
    made = exercises(topics, seed, count)
    command = " ".join(["glassnet quiz", *topics, f"--seed {seed}"])
    if count:
        command += f" --count {count}"

    if sheet and roster:
        from glassnet.pipeline.class_sheets import write_class_sheets

        options = ReadOptions(**given)
        options.check("quiz")
        command += f" {_roster_arguments(roster, columns, given)}"
        write_class_sheets(
            topics, seed, count, roster_path=roster, columns=columns, options=options, command=command, sheet=sheet
        )
    elif sheet:
        write_sheet(made, command, sheet)
    else:
        logging.getLogger("glassnet").info(f"To get these problems again: {command}")
        run_quiz(made, exam, read, print)


def _roster_arguments(roster: Path, columns: list[str], options: dict[str, Any]) -> str:
    """Return the arguments that read the roster in the same way again."""
    arguments = ["--roster", str(roster)]
    for column in columns:
        arguments += ["--student", column]
    for name, value in options.items():
        arguments += [flag(name)] if value is True else [flag(name), str(value)]
    return as_command_line(arguments)


def _read_and_echo(prompt: str) -> str:
    typed = input(prompt)
    print(typed)
    return typed
