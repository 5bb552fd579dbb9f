"""scikit-learn's API over `training` and `Model`."""

import os
from pathlib import Path
from typing import TypeAlias, get_args

from glassnet.errors import GlassnetError, interruption_notice
from glassnet.estimators.common import warn
from glassnet.estimators.mlp import MLPClassifier, MLPRegressor
from glassnet.estimators.perceptron import Perceptron
from glassnet.estimators.tabular import TabularClassifier, TabularRegressor
from glassnet.formats import model_file

__all__ = ["MLPClassifier", "MLPRegressor", "Perceptron", "TabularClassifier", "TabularRegressor", "load"]

Estimator: TypeAlias = TabularClassifier | TabularRegressor | MLPClassifier | MLPRegressor | Perceptron
_BY_NAME: dict[str, type[Estimator]] = {kind.__name__: kind for kind in get_args(Estimator)}


def load(path: str | os.PathLike[str]) -> Estimator:
    """The fitted estimator that `save` or `glassnet train` wrote. Loading runs no code from the file."""
    contents = model_file.read(Path(path))
    kind = _BY_NAME.get(contents.estimator)
    if kind is None or not contents.params.keys() <= kind().get_params().keys():
        raise GlassnetError(f"{path} holds a {contents.estimator} that is newer than this glassnet; upgrade glassnet")
    if contents.model.is_interrupted:
        warn(interruption_notice(path))
    with model_file.MODEL.whole(Path(path)):
        return kind._from_file(contents)
