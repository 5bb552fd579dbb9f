"""`glassnet explain`"""

import os
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from glassnet.display import aligned
from glassnet.errors import GlassnetError
from glassnet.serialization.destinations import as_path, check_destination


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
    from glassnet.pipeline.lessons import write_problem, write_text

    if problem is None:
        print("Built-in problems, for `glassnet explain NAME`:")
        print(aligned([(name, read_built_in(name)["title"]) for name in built_in_names()]))
        return
    if out:
        out = as_path(out)
        check_destination(out, [as_path(problem)])

    if format == "toml" or (format is None and out and out.suffix == ".toml"):
        if round is not None or epochs is not None:
            raise GlassnetError("the toml format is the problem as it stands; leave out --round and --epochs")
        if out:
            write_problem(problem_text(problem), out)
        else:
            sys.stdout.write(problem_text(problem))
        return

    name = format or (formats.implied_by(out, explanation.FORMATS) if out else "text")
    changes: dict[str, Any] = {}
    if round is not None:
        changes["round"] = _parse_rounding(round)
    if epochs is not None:
        changes["epochs"] = epochs
    worked = explanation.explain(problem, digits=digits, steps=steps, neurons=neurons, **changes)
    if out:
        write_text(worked.format(name), out)
    elif name == "text" and sys.stdout.isatty() and os.name == "posix" and "NO_COLOR" not in os.environ:
        sys.stdout.write(text.as_text(worked.document, True))
    else:
        sys.stdout.write(worked.format(name))


def _parse_rounding(given: str) -> str | dict[str, str]:
    if "=" not in given:
        return given
    pairs = (part.partition("=") for part in given.split(","))
    return {kind.strip(): places for kind, _, places in pairs}
