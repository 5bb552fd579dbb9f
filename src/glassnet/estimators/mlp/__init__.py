"""`MLPClassifier` and `MLPRegressor`. `base` has what they share, and `training.mlp` trains them."""

from glassnet.estimators.mlp.classifier import MLPClassifier
from glassnet.estimators.mlp.regressor import MLPRegressor

__all__ = ["MLPClassifier", "MLPRegressor"]
