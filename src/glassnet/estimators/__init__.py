"""scikit-learn's API over `training` and `Model`."""

import os
from pathlib import Path
from typing import TypeAlias, get_args

from glassnet.errors import GlassnetError, warn
from glassnet.estimators.mlp import MLPClassifier, MLPRegressor
from glassnet.estimators.perceptron import Perceptron
from glassnet.estimators.tabular import TabularClassifier, TabularRegressor
from glassnet.serialization import model_file
from glassnet.serialization.destinations import as_path

__all__ = ["MLPClassifier", "MLPRegressor", "Perceptron", "TabularClassifier", "TabularRegressor", "load"]

Estimator: TypeAlias = TabularClassifier | TabularRegressor | MLPClassifier | MLPRegressor | Perceptron
ESTIMATORS: dict[str, type[Estimator]] = {kind.__name__: kind for kind in get_args(Estimator)}


def load(path: str | os.PathLike[str]) -> Estimator:
    """Return the fitted estimator that `save` or `train` wrote to a file. Loading runs no code from the file.

    Examples
    --------
    >>> import glassnet
    >>> glassnet.Perceptron().fit([[0], [1]], ["off", "on"]).save("switch.glassnet")
    >>> glassnet.load("switch.glassnet").predict([[1]]).tolist()
    ['on']
    """
    return from_model_file(model_file.read(as_path(path), warn), as_path(path))


def from_model_file(contents: model_file.ModelFile, path: Path | None) -> Estimator:
    """Return the estimator that a model file describes. `path` is for messages."""
    kind = ESTIMATORS.get(contents.estimator)
    if kind is None or not contents.params.keys() <= kind().get_params().keys():
        raise GlassnetError(f"{path} holds a {contents.estimator} that is newer than this glassnet; upgrade glassnet")
    with model_file.MODEL.parsing(path or Path()):
        return kind._from_model_file(contents)
