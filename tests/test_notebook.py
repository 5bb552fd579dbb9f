"""The example notebook, in a real Jupyter kernel."""

import os
from pathlib import Path

import pytest

from tests.conftest import extra

EXAMPLES = Path(__file__).parents[1] / "examples"
# nbclient's own event loop gets this warning on Windows.
pytestmark = pytest.mark.filterwarnings("ignore:Proactor event loop:RuntimeWarning")


@pytest.fixture(scope="module")
def outputs(tmp_path_factory):
    """Each code cell's outputs."""
    nbformat = extra("nbformat")
    notebook = nbformat.read(EXAMPLES / "notebook.ipynb", as_version=4)
    client = extra("nbclient").NotebookClient(notebook, timeout=600, resources={"metadata": {"path": str(EXAMPLES)}})
    folder = str(tmp_path_factory.mktemp("jupyter"))
    environment = {name: value for name, value in os.environ.items() if name != "MPLBACKEND"}
    client.execute(env=environment | {"IPYTHONDIR": folder})
    return [cell.outputs for cell in notebook.cells if cell.cell_type == "code"]


def test_training_shows_its_progress_and_its_scores_and_no_warning(outputs):
    bar, result = outputs[0]
    assert '<progress value="100" max="100"' in bar.data["text/html"]
    assert "5-fold cross-validation" in result.data["text/html"]


def test_plots_still_show_after_the_report(outputs):
    [report], [own_plot], [effect] = outputs[1:4]
    assert "Confusion matrix" in report.data["text/html"]
    assert "image/png" in own_plot.data
    assert "image/png" in effect.data


def test_a_worked_step_is_shown(outputs):
    [step] = outputs[4]
    assert "0.1312" in step.data["text/html"]
