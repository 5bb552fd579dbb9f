"""`glassnet quiz`"""

import logging
import secrets
import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from glassnet.cli.explain import use_utf8


def quiz(
    topics: Annotated[list[str] | None, Parameter(name="TOPIC", json_list=False)] = None,
    /,
    *,
    seed: int | None = None,
    count: int | None = None,
    exam: bool = False,
    sheet: Path | None = None,
) -> None:
    """Practise on fresh problems, sit an exam, or write a sheet to print.

    Parameters
    ----------
    topics
        Any of neuron, epoch, separability, forward, backpropagation, momentum, decay, xavier, softmax, sizing and
        vanishing. Default: all.
    seed
        The same seed gives the same problems. Default: a new one.
    count
        How many problems. Default: one for each topic, or three of a single topic.
    exam
        Mark nothing until the end.
    sheet
        Ask nothing, and write this file (.html, .tex, .md or .txt), with its answers beside it as NAME-key.
    """
    from glassnet.lessons.quiz.interactive import run_quiz
    from glassnet.lessons.quiz.topics import exercises
    from glassnet.pipeline.lessons import write_sheet

    use_utf8()
    if seed is None:
        seed = secrets.randbelow(100_000)
    made = exercises(topics or [], seed, count)
    command = " ".join(["glassnet quiz", *(topics or []), f"--seed {seed}"])
    if count:
        command += f" --count {count}"
    if sheet:
        write_sheet(made, command, sheet)
        return
    logging.getLogger("glassnet").info(f"To get these problems again: {command}")
    run_quiz(made, exam, input if sys.stdin.isatty() else _read_and_echo, print)


def _read_and_echo(prompt: str) -> str:
    typed = input(prompt)
    print(typed)
    return typed
