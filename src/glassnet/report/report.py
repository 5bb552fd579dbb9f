"""A report: which plots a model has, and what each is drawn from."""

import html
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from matplotlib.axes import Axes

from glassnet.errors import GlassnetError, check_choice, listed
from glassnet.inspection.diagnosis import Finding
from glassnet.inspection.examination import Examination
from glassnet.io.text import no_such_column
from glassnet.report import inside, scores, words
from glassnet.serialization.destinations import replacing


@dataclass(eq=False, repr=False)
class Report:
    examination: Examination
    source: str  # of the scores, in words
    recipe: str  # the command or the estimator that repeats the run
    notices: Sequence[str] = ()

    @property
    def verdict(self) -> str:
        """In plain words, with a line for each target."""
        return "\n".join(
            " ".join(words.summary(self.examination, at)[:2]) for at in range(len(self.examination.model.targets))
        )

    @property
    def findings(self) -> list[Finding]:
        return self.examination.findings

    def importance(self, target: str | None = None) -> dict[str, float]:
        """How much the error rises when each column is shuffled, largest first."""
        return self.examination.importance[self.examination.model.target_index(target)]

    def plot(self, name: str, ax: Axes | None = None, *, column: str | None = None, target: str | None = None) -> Axes:
        """Draw one of `plots()`. "effect" takes a `column`, by default the most important."""
        index = 0 if name in ("training", "held_out", "gradients") else self.examination.model.target_index(target)
        check_choice("plot for this model", name, plots := self.drawings(index))
        draw = plots[name] if name != "effect" or column is None else self._effect_drawing(column, index)
        if draw is None:
            raise GlassnetError(f"the model does not read {column!r}, or these rows show too few of its values")
        if ax is None:
            from matplotlib import pyplot

            ax = pyplot.subplots(layout="constrained")[1]
        draw(ax)
        return ax

    def plots(self) -> list[str]:
        """The names of the plots that this model has."""
        return list(self.drawings(0))

    def drawings(self, target: int) -> dict[str, Callable[[Axes], None]]:
        seen, model = self.examination, self.examination.model
        found: dict[str, Callable[[Axes], None]] = {}
        if seen.has_rows_to_judge:
            pooled, names = seen.pooled[target], ["confusion"] if model.class_counts else ["predicted", "residuals"]
            if model.gives_probabilities and pooled.targets.values.min() < pooled.targets.values.max():
                names += ["roc", "calibration"]
            found |= {name: partial(getattr(scores, name), pooled=pooled) for name in names}
        if growths := seen.importance[target]:
            found["importance"] = partial(inside.importance, growths=growths, error=words.error_name(model))
        if first := next(
            filter(None, (self._effect_drawing(name, target) for name in self.ranked_columns(target))), None
        ):
            found["effect"] = first
        if seen.surface:
            found["regions"] = partial(
                inside.regions,
                surface=seen.surface,
                outputs=seen.surface.outputs[target],
                answers=seen.sample.targets[target],
            )
        if seen.course.curves:
            found["training"] = partial(inside.training, course=seen.course)
        if any(len(each.validation_loss) for each in seen.course.curves):
            found["held_out"] = partial(inside.held_out, course=seen.course)
        if len(model.networks[0].layers) > 1:
            found["gradients"] = partial(inside.gradients, stacks=seen.stacks)
        return found

    def ranked_columns(self, target: int) -> list[str]:
        probe = self.examination.probe
        return list(self.examination.importance[target]) or [
            probe.names[index] for index in probe.used[: inside.MOST_BARS]
        ]

    def _effect_drawing(self, column: str, target: int) -> Callable[[Axes], None] | None:
        model = self.examination.model
        if column not in model.encoder.names:
            raise no_such_column(column, model.encoder.names)
        moved = self.examination.effect(column)
        if moved is None:
            return None
        return partial(inside.effect, moved=moved, outputs=moved.outputs[target], target=model.targets[target])

    def html(self) -> str:
        from glassnet.report.page import page

        return page(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        text = self.html()
        with replacing(Path(path)) as file:
            file.write(text.encode())

    def _repr_html_(self) -> str:
        return f'<iframe srcdoc="{html.escape(self.html())}" sandbox style="width:100%;height:80vh;border:0"></iframe>'

    def __repr__(self) -> str:
        return "\n".join([self.verdict, *map(str, self.findings), f"Plots: {listed(self.plots(), most=20)}"])
