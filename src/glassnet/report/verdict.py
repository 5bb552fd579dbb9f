"""The score, its confidence interval and the baseline's, as sentences."""

from typing import NamedTuple

from glassnet.display import amount
from glassnet.evaluation.metrics import TargetPredictions
from glassnet.inspection.confidence_intervals import (
    ScoreInterval,
    average_precision_interval,
    balanced_accuracy_interval,
    score_interval,
)
from glassnet.inspection.inspector import Inspector
from glassnet.model import Model
from glassnet.options import as_typed

_COMPARISONS = {
    1: "so the model is clearly better",
    0: "and these rows do not show that the model is better",
    -1: "so the model is worse",
}


class Verdict(NamedTuple):
    headline: str
    detail: str
    interval: ScoreInterval | None = None  # None if the test rows are too few


def format_score(model: Model, score: float) -> str:
    """Format a loss or an accuracy, which is 100% only if there is no mistake."""
    if not model.class_counts:
        return amount(score)
    return f"{min(score, 0.999):.1%}" if score < 1 else "100.0%"


def verdict(inspector: Inspector, target: int) -> Verdict:
    """Return the verdict on one target. A model with class weights is judged by what they asked of it."""
    model = inspector.model
    name = model.targets[target].name
    if not inspector.predictions:
        detail = "No rows could be kept for testing, so how it does on new ones is unknown."
        return Verdict(f"There is no score for “{name}”.", detail)

    predictions = inspector.predictions[target].against_dated_baseline()
    is_ranked = _is_judged_by_ranks(inspector, target)
    if is_ranked:
        interval = average_precision_interval(predictions)
        metric = "an average precision of {}"
        constant = "the same probability"
    elif inspector.has_balanced_classes or (predictions.leading_label and not predictions.has_probabilities):
        interval = balanced_accuracy_interval(predictions)
        metric = "{} balanced accuracy"
        constant = "any one class"
    elif inspector.class_weights is not None:
        interval = score_interval(inspector.class_weighted_predictions[target])
        metric = "{} class-weighted accuracy"
        constant = "one class" if predictions.threshold else "the class with the most weight"
    elif model.class_counts:
        interval = score_interval(predictions)
        metric = "{} accuracy"
        constant = "one class" if predictions.threshold else "the most frequent class"
    else:
        interval = score_interval(predictions)
        title = model.loss.metric.title
        metric = f"{'an' if title.isupper() else 'a'} {title} of {{}}"
        constant = f"the {model.loss.statistic}"

    subject = f"“{name}”" if model.loss.quantile is None else f"the {model.loss.statistic} of “{name}”"
    if is_ranked:
        subject = f"where “{name}” is “{predictions.leading_label}”"
    headline = f"It predicts {subject} with {metric.format(format_score(model, interval.score))}."
    rule = f"always predicts {constant}"
    if predictions.dated_baseline and inspector.class_weights is None:
        rule = f"predicts {predictions.dated_baseline.description}"
    baseline = f"The baseline, which {rule}, gets {format_score(model, interval.baseline)}"
    if not inspector.has_enough_test_rows:
        return Verdict(headline, f"{baseline}. These are too few rows to say more.")

    low = format_score(model, interval.low)
    high = format_score(model, interval.high)
    sentences = [
        f"The 95% confidence interval is {low} to {high}.",
        f"{baseline}{_comparison(model, interval, inspector.tests_later_rows)}.",
    ]
    if model.loss.name == "quantile":
        share = predictions.metrics()["share_below"]
        sentences.append(f"{share:.0%} of the test rows are at or below their prediction.")
    if is_ranked:
        sentences += _decision_sentences(predictions, interval.comparison > 0 and not interval.has_worse_loss)
    if interval.comparison == 0 and interval.has_better_log_loss:
        sentences.append("Its log loss does clearly beat the baseline's, so use its probabilities.")
    if interval.has_outliers or inspector.test_rows_lack_outliers(target):
        sentences.append("A few outliers weigh heavily, so the true error may be above that interval.")
    if predictions.weights is not None:
        sentences.append("Rows count by their sample weights.")
    return Verdict(headline, " ".join(sentences), interval)


def _is_judged_by_ranks(inspector: Inspector, target: int) -> bool:
    """Return whether one of two classes is rare or has a threshold, so that accuracy would say little."""
    predictions = inspector.predictions[target]
    return predictions.leading_label is not None and predictions.can_rank and inspector.class_weights is None


def other_score(inspector: Inspector, target: int, predictions: TargetPredictions) -> str:
    """Return the verdict's metric for some other rows, as in "its accuracy is 80.0%"."""
    metrics = predictions.metrics()
    key, name = ("accuracy", "accuracy") if "accuracy" in metrics else inspector.model.loss.metric
    score = metrics[key]
    if _is_judged_by_ranks(inspector, target) and predictions.can_rank:
        name = "average precision"
        score = metrics["average_precision"][inspector.predictions[target].leading_label]
    return f"its {name} is {format_score(inspector.model, score)}"


def _decision_sentences(predictions: TargetPredictions, is_useful: bool) -> list[str]:
    """Return what the threshold catches or, with none, what the top rows do and how to choose one."""
    ranking = predictions.positive_ranking
    threshold = predictions.threshold
    if threshold is None:
        sentences = [f"The top-ranked tenth of the rows has {ranking.caught_in_top(0.1):.0%} of the cases."]
        if is_useful:
            option = as_typed("miss_cost", {predictions.leading_label: 4})
            sentences.append(f"To set a threshold, train with what a miss costs in false alarms, as in {option}.")
        return sentences
    index = ranking.last_reaching(threshold.probability)
    result = "it flags no row"
    if index is not None:
        flagged, recall, precision = (each[index] for each in (ranking.flagged, ranking.recall, ranking.precision))
        result = f"it flags {flagged:.0%} of the rows and catches {recall:.0%} of the cases,"
        result += f" with a precision of {precision:.0%}"
    return [f"At a threshold of {threshold.probability:.3g}, {result}."]


def _comparison(model: Model, interval: ScoreInterval, tests_later_rows: bool) -> str:
    """Return what follows the baseline's score. It praises only a model that no constant beats, by any score."""
    if interval.comparison < 1:
        return f", {_COMPARISONS[interval.comparison]}"
    if interval.constant_comparison < 1:
        constant = "most frequent class" if model.class_counts else model.loss.statistic
        score = format_score(model, interval.best_constant)
        comparison = _COMPARISONS[interval.constant_comparison]
        if tests_later_rows:  # no forecast could have known that constant
            comparison = "so they do not show that the model learned more than the latest level"
        return f". But the test rows' own {constant} gets {score}, {comparison}"
    if not interval.has_worse_loss:
        return f", {_COMPARISONS[1]}"
    if model.class_counts:
        return ". But the model's log loss is worse than the baseline's, so do not trust its probabilities"
    return ". But the model's mean absolute error is worse than the baseline's"
