"""The worked page's figures are what its commands print. `test_docs.py` runs all of its examples."""

import re
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
NUMBER = r"\d+(?:\.\d+)?"


@pytest.mark.filterwarnings("ignore::glassnet.DataWarning")
def test_each_line_of_output_is_printed(run, capsys):
    shutil.copytree(ROOT / "examples", "examples")
    page = (ROOT / "docs/decisions.md").read_text("utf-8")
    printed = "".join(run(command).out for command in re.findall(r"^glassnet (.*)", page, re.MULTILINE))
    names = {}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    printed += capsys.readouterr().out

    def wording(line):
        return re.sub(NUMBER, "#", line).split()

    def numbers(line):
        return [float(each) for each in re.findall(NUMBER, line)]

    for line in "".join(re.findall(r"```text\n(.*?)```", page, re.DOTALL)).splitlines():
        alike = [numbers(each) for each in printed.splitlines() if wording(each) == wording(line)]
        assert pytest.approx(numbers(line), abs=0.04) in alike, line  # another processor rounds otherwise

    calls = names["calls"]
    july = names["july"]
    assert set(calls["customer"]) == set(july["customer"].filter(names["result"].model.predict(july) == "yes"))
    assert (calls.head(30).join(july, on="customer")["churn"] == "yes").mean() > 0.6
