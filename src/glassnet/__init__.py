"""Feedforward neural networks that train fast on a CPU, work on a raw table, and show every number."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from glassnet.errors import DataWarning, DivergenceError, GlassnetError
    from glassnet.estimators import MLPClassifier, MLPRegressor, Perceptron, TabularClassifier, TabularRegressor, load
    from glassnet.lessons.explanation import explain
    from glassnet.lessons.network import Network
    from glassnet.pipeline.evaluate import evaluate
    from glassnet.pipeline.info import info
    from glassnet.pipeline.read_table import read_table
    from glassnet.pipeline.result import Result
    from glassnet.pipeline.train import train

__version__ = "0.1.0"
__all__ = [
    "DataWarning",
    "DivergenceError",
    "GlassnetError",
    "MLPClassifier",
    "MLPRegressor",
    "Network",
    "Perceptron",
    "Result",
    "TabularClassifier",
    "TabularRegressor",
    "evaluate",
    "explain",
    "info",
    "load",
    "read_table",
    "train",
]

# Names are imported on first use: scikit-learn alone takes a second, which `glassnet predict` need not pay.
_HOMES = {
    "DataWarning": "errors",
    "DivergenceError": "errors",
    "GlassnetError": "errors",
    "MLPClassifier": "estimators",
    "MLPRegressor": "estimators",
    "Network": "lessons.network",
    "Perceptron": "estimators",
    "Result": "pipeline.result",
    "TabularClassifier": "estimators",
    "TabularRegressor": "estimators",
    "evaluate": "pipeline.evaluate",
    "explain": "lessons.explanation",
    "info": "pipeline.info",
    "load": "estimators",
    "read_table": "pipeline.read_table",
    "train": "pipeline.train",
}

if not TYPE_CHECKING:  # or type checkers would accept any misspelt name

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'glassnet' has no attribute {name!r}")
        return getattr(import_module(f"glassnet.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
