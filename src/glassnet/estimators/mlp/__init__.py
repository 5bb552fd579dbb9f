"""`MLPClassifier` and `MLPRegressor`.

fitted      a fitted network's attributes, its predictions and its file
fitting     a call of `fit` or `partial_fit`
explaining  the model as a problem to work by hand
public      the two classes, with all that depends on the kind of target
reference   their docstring
"""

from glassnet.estimators.mlp.public import MLPClassifier, MLPRegressor

__all__ = ["MLPClassifier", "MLPRegressor"]
