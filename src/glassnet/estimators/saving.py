"""An estimator's parameters, to and from a model file."""

import inspect
from typing import Any

import numpy as np

from glassnet.formats.model_file import ModelFile


def saved_params(estimator: Any, kind: type) -> dict[str, Any]:
    """The parameters of `kind`, which the estimator may be a subclass of. A file holds no code and no generator."""
    params = {name: getattr(estimator, name) for name in sorted(inspect.signature(kind).parameters)}
    return {name: None if callable(v) or isinstance(v, np.random.RandomState) else v for name, v in params.items()}


def loaded_params(contents: ModelFile) -> dict[str, Any]:
    return {name: tuple(value) if isinstance(value, list) else value for name, value in contents.params.items()}
