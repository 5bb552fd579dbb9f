import numpy as np
import pandas as pd
import pytest

from tests.conftest import extra


def test_export(run):
    result = run("export model.glassnet")
    assert ("folds no letter case" in result.err, result.err.splitlines()[-1]) == (True, "Saved model.onnx.")
    frame = pd.read_csv("penguins.csv").drop(columns="species").fillna({"sex": ""})
    inputs = {name: cells.to_numpy(object if cells.dtype.kind == "O" else float) for name, cells in frame.items()}
    labels, chances = extra("onnxruntime").InferenceSession("model.onnx").run(None, inputs)
    rows = np.array(run("predict model.glassnet penguins.csv").rows()[1:])
    assert (labels.tolist(), chances) == (rows[:, 0].tolist(), pytest.approx(rows[:, 1:].astype(float), abs=1e-9))
    assert run("export model.glassnet").err.endswith("Saved model-2.onnx.\n")
