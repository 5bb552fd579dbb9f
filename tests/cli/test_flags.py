import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import glassnet
from glassnet.preprocessing.inference import KINDS


@pytest.mark.parametrize(
    ("before", "option"),
    [
        *[("", each) for each in ("--hidden none", "--hidden 5,4", "--activation tanh", "--dropout 0.5", "--init he")],
        *[("", each) for each in ("--optimiser adam", "--rate 0.1", "--schedule time", "--batch full", "--seed 1")],
        *[("", each) for each in ("--weight-decay 0", "--epochs 3", "--members 2", "--kind year=category")],
        ("--activation leaky_relu", "--leaky-slope 0.5"),
        ("--optimiser sgd", "--momentum 0"),
        ("--schedule exponential", "--decay 0.01"),
    ],
)
def test_each_option_changes_the_model_as_it_does_in_python(run, before, option):
    frame = pd.read_csv("penguins.csv").dropna()[::8]
    frame.to_csv("few.csv", index=False)
    X, outputs = frame.drop(columns="sex"), []
    base = {"--hidden": "6", "--epochs": "2", "--members": "1"}
    for words in (before.split(), f"{before} {option}".split()):
        options = base | dict(zip(words[::2], words[1::2], strict=True))
        assert (
            run("train few.csv --target sex --out m --no-report " + " ".join(map(" ".join, options.items()))).status
            == 0
        )
        outputs.append(glassnet.load("m").predict_proba(X))
    assert not np.allclose(*outputs)
    assert_array_equal(glassnet.load("m").fit(X, frame["sex"]).predict_proba(X), outputs[1])


def test_the_help_names_every_kind_of_column(run):
    words = re.findall(r"\w+", run("columns --help").out)
    assert [each.kind for each in KINDS if each.kind not in words] == []
