"""`glassnet.explain`, and the `Explanation` that it returns."""

import json
import os
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from glassnet.errors import GlassnetError
from glassnet.lessons.document import Document
from glassnet.lessons.fields import Fields
from glassnet.lessons.network import Network
from glassnet.lessons.output import formats
from glassnet.lessons.output.data import as_data
from glassnet.lessons.output.html import as_fragment, as_slides
from glassnet.lessons.parsing import MOST_PLACES, parse_problem
from glassnet.lessons.perceptron_trace import trace_perceptron
from glassnet.lessons.problem import Problem, layer_keys
from glassnet.lessons.problem_file import read_keys
from glassnet.lessons.solution.sections import build_document
from glassnet.lessons.trace import Trace, trace_network
from glassnet.serialization.destinations import as_path, replacing

FORMATS = ("text", "markdown", "latex", "html", "json")
# The steps that are recorded: as many as hold about this many numbers, within these limits.
_NUMBERS_KEPT = 20_000
_FEWEST_KEPT = 10
_MOST_KEPT = 60


@dataclass(eq=False, repr=False)
class Explanation:
    """A worked example. Print it, leave it as a notebook cell's value, or `save` it."""

    trace: Trace
    digits: int = 4
    steps: int | None = None
    neurons: int | None = None

    @cached_property
    def document(self) -> Document:
        return build_document(self.trace, self.digits, self.steps, self.neurons)

    @property
    def data(self) -> dict[str, Any]:
        """The values that the JSON format holds, in full precision."""
        return as_data(self.trace)

    def format(self, name: str) -> str:
        """Return the example as "text", "markdown", "latex", "html" (a page to step through) or "json"."""
        name = Fields({"format": name}, ["format"]).choice("format", FORMATS)
        if name == "json":
            return json.dumps(self.data, allow_nan=False) + "\n"
        if name == "html":
            return as_slides(self.document, self.trace)
        return formats.WRITERS[name](self.document)

    def save(self, path: str | os.PathLike[str], format: str | None = None) -> None:
        """Write a file, by default in the format that its name implies: .txt, .md, .tex, .html or .json."""
        text = self.format(format or formats.implied_by(Path(path), FORMATS))
        with replacing(as_path(path)) as file:
            file.write(text.encode())

    def __repr__(self) -> str:
        return self.format("text").rstrip()

    def _repr_html_(self) -> str:
        return as_fragment(self.document, self.trace)


def explain(
    subject: Any,
    inputs: Any = None,
    targets: Any = None,
    *,
    digits: int = 4,
    steps: int | None = None,
    neurons: int | None = None,
    **keys: Any,
) -> Explanation:
    """Work a problem line by line, with each formula, the numbers put into it, and the result.

    Parameters
    ----------
    subject
        A problem file, a built-in problem's name, a dict of a problem's keys, a `Network`, or a fitted `MLPClassifier`,
        `MLPRegressor` or `Perceptron`. A network or a model is left as it is.
    inputs, targets
        The examples, for a network or a model. Without targets there is only a forward pass.
    digits
        The decimal places that are shown.
    steps, neurons
        How many steps to show, and how many neurons of each layer. By default, as many as are easy to read.
    **keys
        Any key of a problem file, such as `learning_rate=0.9`, `epochs=2` or `round={"outputs": 3}`.

    Returns
    -------
    Explanation
        Print it, show it in a notebook, or call its `save` or `format`. Its `data` has the numbers.

    Examples
    --------
    >>> import glassnet
    >>> worked = glassnet.explain("backpropagation")
    >>> "Δw46 = η·δ6·o4 = 0.9·0.1312·0.3318 = 0.0392" in str(worked)
    True
    >>> network = glassnet.Network([2, 2, 1], random_state=0)
    >>> glassnet.explain(network, [1, 0], [1], learning_rate=0.5).save("step.html")
    """
    view = Fields({"digits": digits, "steps": steps, "neurons": neurons}, ("digits", "steps", "neurons"))
    digits = view.integer("digits", 4, 0, MOST_PLACES)
    if steps is not None:
        steps = view.integer("steps", 1, low=1)
    if neurons is not None:
        neurons = view.integer("neurons", 1, low=1)
    problem = _make_problem(subject, inputs, targets, keys)
    return Explanation(trace_problem(problem, steps), digits, steps, neurons)


def trace_problem(problem: Problem, steps: int | None = None) -> Trace:
    """Run a problem, and record at least `steps` of its steps."""
    numbers_per_step = sum(layer.weights.size for layer in problem.layers) + problem.batch_size * sum(problem.sizes)
    affordable = min(_MOST_KEPT, _NUMBERS_KEPT // numbers_per_step)
    keep = max(steps or 0, _FEWEST_KEPT, affordable)
    if problem.is_perceptron:
        return trace_perceptron(problem, keep)
    return trace_network(problem, keep)


def _make_problem(subject: Any, inputs: Any, targets: Any, keys: dict[str, Any]) -> Problem:
    """Return the problem that `explain`'s arguments describe."""
    examples = {}
    if inputs is not None:
        examples["inputs"] = inputs
    if targets is not None:
        examples["targets"] = targets

    if isinstance(subject, dict):
        return parse_problem(subject | examples | keys)
    if isinstance(subject, str | os.PathLike):
        table = read_keys(os.fspath(subject))
        try:
            return parse_problem(table | examples | keys)
        except GlassnetError as error:
            raise GlassnetError(f"{subject}: {error}") from None
    if not (isinstance(subject, Network) or hasattr(subject, "_as_problem")):
        raise GlassnetError(
            "explain takes a problem, a Network, or a fitted MLPClassifier, MLPRegressor or Perceptron, not a"
            f" {type(subject).__name__}"
        )
    if inputs is None:
        raise GlassnetError("explain needs an example to work: explain(model, inputs), and targets too for a step")
    epochs = {"epochs": 0 if targets is None else 1}
    if isinstance(subject, Network):
        table = {"layers": layer_keys(subject.parameters), "loss": subject.loss}
        return parse_problem(table | examples | epochs | keys)
    table, model_info = subject._as_problem(inputs, targets)
    return replace(parse_problem(table | epochs | keys), model_info=model_info)
