"""Scores and users' text, as both the terminal and the report show them."""

import unicodedata
from typing import Any

_SCORE_NAMES = {"accuracy": "accuracy", "log_loss": "log loss", "auc": "AUC", "rmse": "RMSE", "mae": "MAE", "r2": "R²"}
_JOINERS = "\u200c\u200d"  # which Persian, Indic scripts and emoji need


def printable(text: str) -> str:
    """A control character is shown, and not obeyed."""
    if text.isprintable():
        return text
    return "".join(
        c if c.isprintable() or c in _JOINERS or unicodedata.category(c) == "Zs" else repr(c)[1:-1] for c in text
    )


def amount(number: float) -> str:
    """In a target's own units, which may be large or small."""
    return f"{number:,.0f}" if 1000 <= abs(number) < 1e15 else f"{number:z#.4g}".removesuffix(".")


def _shown(name: str, score: float | None) -> str:
    return "n/a" if score is None else amount(score) if name in ("rmse", "mae") else f"{score:z.3f}"


def score_rows(ours: dict[str, Any], baseline: dict[str, Any]) -> list[tuple[str, str, str]]:
    return [
        (title, _shown(name, ours[name]), _shown(name, baseline[name]))
        for name, title in _SCORE_NAMES.items()
        if name in ours
    ]
