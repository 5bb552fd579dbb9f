"""`glassnet explain` and `glassnet quiz`"""

import io
import os
import secrets
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from glassnet.cli.files import check_destination
from glassnet.cli.printing import aligned, notify
from glassnet.errors import GlassnetError


def explain(
    problem: str | None = None,
    /,
    *,
    format: Literal["text", "markdown", "latex", "html", "json", "toml"] | None = None,
    out: Path | None = None,
    digits: int = 4,
    round: Annotated[str | None, Parameter(metavar="PLACES")] = None,
    epochs: int | None = None,
    steps: int | None = None,
    neurons: int | None = None,
) -> None:
    """Work a problem line by line: each formula, the numbers put into it, and the result.

    Parameters
    ----------
    problem
        A problem file, or the name of a built-in problem. Leave it out to list those.
    format
        html is a page to step through, and toml is the problem itself, to copy. Default: text, or as --out implies.
    out
        Where to write. Default: standard output.
    digits
        The decimal places that are shown.
    round
        Round values before they are used again, as by hand: 3 for all, or some of
        nets, outputs, deltas, changes and weights, as in outputs=3,deltas=4.
    epochs
        In place of the problem's own.
    steps
        How many steps to show. Default: as many as are easy to read.
    neurons
        How many neurons of each layer to show. Default: 4, or all of a layer of up to 6.
    """
    from glassnet.lessons import explanation
    from glassnet.lessons.output import formats, text
    from glassnet.lessons.problem_file import built_in_names, problem_text, read_built_in

    _use_utf8()
    if problem is None:
        print("Built-in problems, for `glassnet explain NAME`:")
        print(aligned([(name, read_built_in(name)["title"]) for name in built_in_names()]))
        return
    if out:
        check_destination(out, Path(problem))
    format = format or ("toml" if out and out.suffix == ".toml" else None)
    name = format or (formats.implied_by(out, explanation.FORMATS) if out else "text")
    if name == "toml":
        if round is not None or epochs is not None:
            raise GlassnetError("the toml format is the problem as it stands; leave out --round and --epochs")
        if out and out.is_file():
            raise GlassnetError(f"{out} exists, and may be a problem of your own; give --out another name")
        _write(problem_text(problem), out)
        return
    keys: dict[str, Any] = {"round": round and _rounding(round), "epochs": epochs}
    keys = {key: value for key, value in keys.items() if value is not None}
    worked = explanation.explain(problem, digits=digits, steps=steps, neurons=neurons, **keys)
    is_bold = name == "text" and not out and sys.stdout.isatty() and os.name == "posix" and "NO_COLOR" not in os.environ
    _write(text.as_text(worked.document, is_bold) if is_bold else worked.format(name), out)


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
    from glassnet.lessons.output import formats
    from glassnet.lessons.quiz import sheets
    from glassnet.lessons.quiz.sitting import sit
    from glassnet.lessons.quiz.topics import exercises

    _use_utf8()
    seed = secrets.randbelow(100_000) if seed is None else seed
    made = exercises(topics or [], seed, count)
    command = " ".join(["glassnet quiz", *(topics or []), f"--seed {seed}", *[f"--count {count}"] * bool(count)])
    if sheet is None:
        notify(f"To get these problems again: {command}")
        sit(made, exam, input if sys.stdin.isatty() else _read_and_echo, print)
        return
    write, key = formats.WRITERS[formats.implied_by(sheet)], sheet.with_stem(f"{sheet.stem}-key")
    texts = {key: write(sheets.key(made, command)), sheet: write(sheets.sheet(made))}
    for path, text in texts.items():
        check_destination(path)
        if path.is_file() and path.read_bytes() != text.encode():  # it may be the only record of an exam that is set
            raise GlassnetError(f"{path} exists, with other contents; remove it, or give --sheet another name")
    for path, text in texts.items():
        _write(text, path)


def _rounding(given: str) -> str | dict[str, str]:
    if "=" not in given:
        return given
    pairs = (part.partition("=") for part in given.split(","))
    return {kind.strip(): places for kind, _, places in pairs}


def _use_utf8() -> None:
    """Formulas are in Greek, and on Windows a redirected stream would have a code page that lacks it."""
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8")


def _read_and_echo(prompt: str) -> str:
    print(typed := input(prompt))
    return typed


def _write(text: str, out: Path | None) -> None:
    from glassnet.formats.atomic import replacing

    if out is None:
        sys.stdout.write(text)
        return
    with replacing(out) as file:
        file.write(text.encode())
    notify(f"Wrote {out}.")
