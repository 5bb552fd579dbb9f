"""The estimators inside scikit-learn's tools, which rename, renumber and route what they are given."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_predict

from glassnet import DataWarning, GlassnetError, MLPClassifier, TabularClassifier

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(240, 3))
y = np.where(X[:, 0] + RANDOM.normal(size=240) > 0.7, "fraud", "honest")
QUICK = {"n_members": 2, "epochs": 4, "random_state": 0}


@pytest.mark.parametrize("model", [TabularClassifier(**QUICK), MLPClassifier(max_iter=9, random_state=0)], ids=type)
def test_class_weights_by_label_under_cross_val_predict(model):
    def probabilities(class_weight):
        return cross_val_predict(model.set_params(class_weight=class_weight), X, y, cv=2, method="predict_proba")

    with pytest.warns(DataWarning, match="{'fraud': 0, 'honest': 1}"):
        found = probabilities({"honest": 1, "fraud": 5})
    assert_array_equal(found, probabilities({0: 5, 1: 1}))
    with pytest.raises(GlassnetError, match="cross_val_predict and ensembles number the labels"):
        probabilities({"fraud": 5})


def test_a_miss_cost_there_is_refused_with_the_cause():
    with pytest.raises(GlassnetError, match="cross_val_predict and ensembles number the labels"):
        cross_val_predict(TabularClassifier(miss_cost={"fraud": 4}, **QUICK), X, y, cv=2, method="predict_proba")


@pytest.mark.parametrize("labels", [None, [0, 1, 2], [1, 2, 3]], ids=["an array", "from 0", "from 1"])
def test_integer_labels_of_columns_are_no_names(labels):
    model = TabularClassifier(**QUICK).fit(pd.DataFrame(X, columns=labels) if labels else X, y)
    assert not hasattr(model, "feature_names_in_")
    expected = TabularClassifier(**QUICK).fit(X, y).predict_proba(X)
    assert_allclose(model.predict_proba(X), expected)
    assert_allclose(model.predict_proba(pd.DataFrame(X)), expected)
    if labels:
        assert_allclose(model.predict_proba(pd.DataFrame(X, columns=labels)[labels[::-1]]), expected)


def test_a_search_routes_groups_to_fit(monkeypatch):
    given = []
    read = TabularClassifier._training_data

    def noting_groups(self, X, lifetime, **arguments):
        given.append(len(arguments["groups"]))
        return read(self, X, lifetime, **arguments)

    monkeypatch.setattr(TabularClassifier, "_training_data", noting_groups)
    with sklearn.config_context(enable_metadata_routing=True):
        model = TabularClassifier(**QUICK).set_fit_request(groups=True)
        GridSearchCV(model, {"dropout": [0]}, cv=GroupKFold(2)).fit(X, y, groups=np.arange(240) // 4)
    assert given == [120, 120, 240]


@pytest.mark.parametrize("frequency", ["D", "W", "M", "Q"])
def test_periods_are_dates(frequency):
    periods = pd.period_range("2000-01-01", periods=60, freq=frequency).repeat(4)
    model = TabularClassifier(**QUICK).fit(pd.DataFrame({"when": periods, "x": X[:, 0]}), y)
    assert model.columns_["when"].startswith("date")
    as_dates = model.predict_proba(pd.DataFrame({"when": periods.start_time, "x": X[:, 0]}))
    assert_array_equal(model.predict_proba(pd.DataFrame({"when": periods, "x": X[:, 0]})), as_dates)
