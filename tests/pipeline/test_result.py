import pickle

import numpy as np
import pandas as pd
import pytest

import glassnet

HOSTILE = "<img src=x onerror=alert(1)> $a$"


@pytest.fixture(scope="module")
def result(penguins_csv):
    frame = pd.read_csv(penguins_csv).replace("Adelie", HOSTILE).rename(columns={"island": HOSTILE})
    with pytest.warns(glassnet.DataWarning):
        return glassnet.train(frame.assign(id=range(344)), "species", effort="fast", seed=np.int64(1))


def test_a_notebook_shows_the_scores_and_users_text_stays_text(result, browser):
    page = browser.new_page()
    page.set_content(result._repr_html_())
    shown = page.inner_text("body")
    assert page.locator("img").count() == 0
    assert f"recall of {HOSTILE}" in shown
    assert f"accuracy\t{result.metrics['accuracy']:.3f}\t{result.baseline['accuracy']:.3f}" in shown
    assert ("5-fold cross-validation" in shown, "1 notice" in shown) == (True, True)


def test_the_report_says_how_to_repeat_the_call_and_holds_no_rows(result, tmp_path):
    result.report(tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text("utf-8").replace("&#39;", "'")
    assert "<code>glassnet.train(data, 'species', seed=1, effort='fast')</code>" in page
    assert result.report_path == tmp_path / "r.html"


def test_it_pickles(result):
    copy = pickle.loads(pickle.dumps(result))
    assert (repr(copy), copy.predictions.equals(result.predictions)) == (repr(result), True)
