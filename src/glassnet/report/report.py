"""The public face of a report."""

import html
import os
from collections.abc import Sequence

from matplotlib.axes import Axes

from glassnet.errors import GlassnetError, check_choice, listed
from glassnet.evaluation.drift import Drift
from glassnet.evaluation.metrics import Scores
from glassnet.inspection.diagnosis import Finding
from glassnet.inspection.inspector import Inspector
from glassnet.inspection.subgroup_tables import SubgroupTable
from glassnet.io.text import no_such_column
from glassnet.report import model_plots, prediction_plots
from glassnet.report.style import Plot
from glassnet.report.verdict import Verdict, other_score, verdict
from glassnet.serialization.destinations import as_path, check_report_destination, replacing

_SAME_FOR_ALL_TARGETS = ("training", "validation", "gradients")


class Report:
    """A model's scores, plots, feature importance and diagnosis. A notebook shows it as a page.

    An estimator's `report(X, y)` gives one, and so does `report()` on the result of `train` or `evaluate`.

    Attributes
    ----------
    method : str
        How the test rows were chosen, such as "5-fold cross-validation", or the name of the test table.
    call : str
        The command or the call that repeats the run.
    notices : list of str
        The warnings that the page shows.

    Examples
    --------
    >>> import glassnet
    >>> report = glassnet.train("examples/penguins.csv", "species", effort="fast").report()
    >>> report.method
    '5-fold cross-validation'
    """

    def __init__(
        self,
        inspector: Inspector,
        method: str,
        call: str,
        notices: Sequence[str] = (),
        scores: Sequence[Scores] = (),
        has_training_rows: bool = False,
        subgroups: Sequence[SubgroupTable] = (),
        drift: list[Drift] | None = None,
    ) -> None:
        """Where there are several `scores`, the inspector has the first's rows."""
        self._scores = scores
        self._has_training_rows = has_training_rows
        self._inspector = inspector
        self._subgroups = subgroups
        self._drift = drift
        self.method = method
        self.call = call
        self.notices = notices

    @property
    def verdict(self) -> str:
        """The score, its 95% confidence interval and the baseline's score, in a line of words for each target.

        Examples
        --------
        >>> import glassnet
        >>> report = glassnet.train("examples/penguins.csv", "species", effort="fast").report()
        >>> print(report.verdict)  # doctest: +ELLIPSIS
        It predicts “species” with ...% accuracy. The 95% confidence interval is ...
        """
        verdicts = [self._verdict(index) for index in range(len(self._inspector.model.targets))]
        return "\n".join(f"{each.headline} {each.detail}" for each in verdicts)

    def _verdict(self, target: int) -> Verdict:
        """Return the verdict on the leading scores, with what rows those are for, and how other rows fare."""
        leading = verdict(self._inspector, target)
        if self._has_training_rows:
            detail = "It was trained on many of these rows, so that says nothing of how it does on new ones."
            return Verdict(leading.headline, detail)
        if len(self._scores) < 2:
            return leading
        sentences = [f"That is for {self._scores[0].new_rows}.", leading.detail]
        for scores in self._scores[1:]:
            sentences.append(f"For {scores.new_rows}, {other_score(self._inspector, target, scores.pooled[target])}.")
        return leading._replace(detail=" ".join(sentences))

    @property
    def findings(self) -> list[Finding]:
        """What went wrong in training, such as overfitting. A healthy run has none.

        Examples
        --------
        >>> import glassnet
        >>> glassnet.train("examples/penguins.csv", "species", effort="fast").report().findings
        []
        """
        return self._inspector.findings

    def importance(self, target: str | None = None) -> dict[str, float]:
        """Return the permutation feature importance of each column, largest first. Of several targets, name one.

        It is how much the log loss, or a regression's own loss, rises on the test rows when that column is shuffled.

        Examples
        --------
        >>> import glassnet
        >>> report = glassnet.train("examples/penguins.csv", "species", effort="fast").report()
        >>> next(iter(report.importance()))
        'bill_length_mm'
        """
        return self._inspector.importances[self._inspector.model.target_index(target)]

    def plots(self) -> list[str]:
        """Return the names of the plots that this model has.

        A classifier has "confusion" (the confusion matrix), "roc" and "calibration", and with two classes also
        "precision_recall" and "gains". A regressor has "predicted" and "residuals". "importance" is the permutation
        feature importance, "effect" is partial dependence, and "regions" is the decision surface of a model with two
        numeric columns. "training" and "validation" are the learning curves, and "gradients" is the gradient's size in
        each layer.

        Examples
        --------
        >>> import glassnet
        >>> glassnet.train("examples/penguins.csv", "species", effort="fast").report().plots()
        ['confusion', 'roc', 'calibration', 'importance', 'effect', 'training', 'validation', 'gradients']
        """
        return list(self._plots(0))

    def plot(self, name: str, ax: Axes | None = None, *, column: str | None = None, target: str | None = None) -> Axes:
        """Draw one of `plots()` on matplotlib axes, or on new ones, and return them.

        "effect" takes a `column`, by default the most important. Of several targets, name one.

        Examples
        --------
        >>> import glassnet
        >>> from matplotlib.figure import Figure
        >>> report = glassnet.train("examples/penguins.csv", "species", effort="fast").report()
        >>> report.plot("effect", Figure().subplots(), column="body_mass_g").get_xlabel()
        'body_mass_g'
        """
        index = 0 if name in _SAME_FOR_ALL_TARGETS else self._inspector.model.target_index(target)
        plots = self._plots(index)
        check_choice("plot for this model", name, plots)
        draw = plots[name]
        if name == "effect" and column is not None:
            draw = self._partial_dependence_plot(column, index)
        if ax is None:
            from matplotlib import pyplot

            _, ax = pyplot.subplots(layout="constrained")
        draw(ax)
        return ax

    def _plots(self, target: int) -> dict[str, Plot]:
        return {
            **prediction_plots.available(self._inspector, target),
            **model_plots.of_columns(self._inspector, target),
            **model_plots.of_training(self._inspector),
        }

    def _partial_dependence_plot(self, column: str, target: int) -> Plot:
        model = self._inspector.model
        if column not in model.encoder.names:
            raise no_such_column(column, model.encoder.names)
        dependence = self._inspector.partial_dependence(column)
        if dependence is None:
            raise GlassnetError(
                f"there is no partial dependence on {column!r}: the model does not read it, these rows show too few of"
                " its values, or they do not fit on an axis"
            )
        return model_plots.partial_dependence_plot(model, dependence, target)

    def html(self) -> str:
        """Return the report as one HTML page, which has no script and fetches nothing.

        Examples
        --------
        >>> import glassnet
        >>> report = glassnet.train("examples/penguins.csv", "species", effort="fast").report()
        >>> "Confusion matrix" in report.html()
        True
        """
        from glassnet.report.page import render  # loads Jinja

        others = self._scores[1:]
        return render(
            self._inspector, self._verdict, self.method, self.call, self.notices, others, self._subgroups, self._drift
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the HTML page to a file. It replaces nothing but an earlier report or another .html file.

        Examples
        --------
        >>> import glassnet
        >>> glassnet.train("examples/penguins.csv", "species", effort="fast").report().save("penguins.html")
        """
        check_report_destination(as_path(path), [], "path")
        text = self.html()
        with replacing(as_path(path)) as file:
            file.write(text.encode())

    def _repr_html_(self) -> str:
        return f'<iframe srcdoc="{html.escape(self.html())}" sandbox style="width:100%;height:80vh;border:0"></iframe>'

    def __repr__(self) -> str:
        findings = [str(finding) for finding in self.findings]
        return "\n".join([self.verdict, *findings, f"Plots: {listed(self.plots(), most=20)}"])
