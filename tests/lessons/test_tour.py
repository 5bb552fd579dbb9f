"""Each command in the tour's tables shows its row's idea."""

import re
from pathlib import Path

import pytest

from glassnet import cli

TOUR = (Path(__file__).parents[2] / "docs/tour.md").read_text("utf-8")
ROWS = dict(re.findall(r"^\| (.+?) \|.* \| (`glassnet .+`) \|$", TOUR, re.MULTILINE))
# What the command must print, or for a quiz what its sheet or key must.
SIGNS = {
    "output": r"a = step\(n\)",
    "learning": r"w1 ← w1 \+ η·e·x1",
    "stopping": r"How many examples does the check pass get wrong",
    "net": r"z3 = x1·w13 \+ x2·w23 \+ θ3",
    "sigmoid": r"slope4 = o4·\(1 − o4\) = 0.3318·\(1 − 0.3318\) = 0.2217",
    "an output's delta": r"δ6 = \(t − o6\)·o6·\(1 − o6\)",
    "a hidden delta": r"δ4 = o4·\(1 − o4\)·w46·δ6",
    "several outputs": r"\(w\d5·δ5 \+ w\d6·δ6\)",
    "update": r"Δw\d5 = η·δ5·o\d.*Δθ5 = η·δ5",
    "an input's weight": r"Δw\d\d = η·δ\d·x\d",
    "batches": r"η·\(δ\d⁽¹⁾·\w+⁽¹⁾ \+ δ\d⁽²⁾",
    "inputs and outputs": r"How many input neurons.*output neurons",
    "time-based decay": r"η1 = η0/\(1 \+ d·n\)",
    "exponential decay": r"η1 = η0·e\^\(−d·n\)",
    "momentum": r"\+ μ·Δw\d\d\(prev\)",
    "initial weights": r"σ = √\(2/\(Nin \+ Nout\)\)",
    "vanishing gradient": r"δ3 = o3·\(1 − o3\)·w34·δ4.* = o2·\(1 − o2\)·w23",
    "ReLU, leaky ReLU": r"max\(0, z2\).*max\(α·z4, z4\).* relu′",
    "ReLU against sigmoid": r"·\(1 − o\d\)·w.* relu′",
    "dropout": r"← \(1 − p\)·w",
    "softmax": r"o2 = e\^z2/S",
    "cross-entropy": r"E = −.{0,8}ln\(o\d\).*δ\d = t\d − o\d",
    "cross-entropy against squared error": r"δ2 = \(t − o2\)·o2·\(1 − o2\).*δ2 = t − o2",
}


@pytest.mark.parametrize("idea", sorted(ROWS.keys() | SIGNS.keys()))
def test_a_rows_commands_show_its_idea(idea, tmp_path):
    for command in re.findall("`glassnet (.+?)`", ROWS[idea]):
        variants = [["--out"]]
        if command.startswith("quiz"):  # whatever numbers the reader is dealt
            variants = [["--seed", str(seed), "--count", "1", "--sheet"] for seed in range(4)]
        for number, options in enumerate(variants):
            folder = tmp_path / f"{command} {number}"
            folder.mkdir()
            assert cli.run([*command.split(), *options, str(folder / "shown.txt")]) == 0
            shown = " ".join(path.read_text("utf-8") for path in folder.iterdir())
            assert re.search(SIGNS[idea], shown, re.DOTALL), command
