"""The verdict, in plain words."""

from typing import NamedTuple

from glassnet.display import amount
from glassnet.inspection.examination import Examination
from glassnet.inspection.verdict import Verdict, verdict
from glassnet.model import Model


class Summary(NamedTuple):
    headline: str
    detail: str
    verdict: Verdict | None = None


def error_name(model: Model) -> str:
    return "RMSE" if not model.class_counts else "log loss" if model.gives_probabilities else "share of mistakes"


def shown(model: Model, score: float) -> str:
    """An accuracy is 100% only if it is."""
    return f"{min(score, 0.999) if score < 1 else 1:.1%}" if model.class_counts else amount(score)


def summary(seen: Examination, target: int) -> Summary:
    model, name = seen.model, seen.model.targets[target].name
    if not seen.pooled:
        return Summary(
            f"There is no score for “{name}”.", "No rows could be held out, so how it does on new ones is unknown."
        )
    found = verdict(seen.pooled[target], model.gives_probabilities)
    score, low, high, baseline = (shown(model, each) for each in (found.score, found.low, found.high, found.baseline))
    if model.class_counts:
        headline, guess = (
            f"It predicts “{name}” with {score} accuracy.",
            f"Always guessing the commonest class gets {baseline}",
        )
    else:
        headline, guess = (
            f"It predicts “{name}” with a typical error of {score}.",
            f"Always guessing the mean has an error of {baseline}",
        )
    lead = {
        1: "so the model is clearly better",
        0: "and these rows do not show that the model is better",
        -1: "so the model is worse",
    }
    if not seen.has_rows_to_judge:
        return Summary(headline, f"{guess}. These are too few rows to say more.")
    detail = f"On many more such rows, expect {low} to {high}. {guess}, {lead[found.lead]}."
    if found.lead < 1 and found.has_better_chances:
        detail += " Its probabilities do clearly beat the baseline's, so use those, or a threshold."
    if found.is_shaky or seen.misses_extremes(target):
        detail += " A few extreme rows weigh heavily, so the true error may be above that range."
    return Summary(headline, detail, found)
