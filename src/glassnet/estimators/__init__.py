"""scikit-learn's API over `training` and `Model`."""

import os
from pathlib import Path

from glassnet.errors import GlassnetError
from glassnet.estimators.tabular import TabularClassifier, TabularRegressor
from glassnet.formats import model_file

__all__ = ["TabularClassifier", "TabularRegressor", "load"]

_BY_NAME: dict[str, type[TabularClassifier | TabularRegressor]] = {
    "TabularClassifier": TabularClassifier,
    "TabularRegressor": TabularRegressor,
}


def load(path: str | os.PathLike[str]) -> TabularClassifier | TabularRegressor:
    """The fitted estimator that `save` or `glassnet train` wrote. Loading runs no code from the file."""
    contents = model_file.read(Path(path))
    if contents.estimator not in _BY_NAME:
        raise GlassnetError(f"{path} holds a {contents.estimator}, which this glassnet lacks; upgrade glassnet")
    return _BY_NAME[contents.estimator]._from_file(contents)
