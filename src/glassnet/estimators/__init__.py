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
    kind = _BY_NAME.get(contents.estimator)
    if kind is None or not contents.params.keys() <= kind().get_params().keys():
        raise GlassnetError(f"{path} holds a {contents.estimator} that is newer than this glassnet; upgrade glassnet")
    return kind._from_file(contents)
