"""An option is declared once, and every way in validates it alike."""

import re
import shlex
import subprocess
import sys
from dataclasses import fields

import pytest

import glassnet
from glassnet.io.read_options import ReadOptions
from glassnet.options import COMMAND, as_command_line, as_typed, flag
from glassnet.training.tabular.config import TabularConfig
from tests.commands import windows_only


@pytest.mark.parametrize(("name", "value"), [("dropout", 2.0), ("leaky_slope", -1.0), ("n_jobs", 0), ("device", "gpu")])
def test_a_bad_value_has_one_message(run, name, value):
    def requirement(message):
        return re.search(r"must be .*", str(message))[0].replace(" or None", "")  # where that is the default

    assert run(f"train penguins.csv --target sex {flag(name)}={value}").err.startswith(f"error: {flag(name)} must be ")
    with pytest.raises(glassnet.GlassnetError) as from_train:
        glassnet.train("penguins.csv", "sex", **{name: value})
    expected = requirement(from_train.value)
    for kind in (glassnet.TabularRegressor, glassnet.MLPClassifier):
        with pytest.raises(glassnet.GlassnetError, match=f"The {name!r} parameter of {kind.__name__}") as from_fit:
            kind(**{name: value}).fit([[0.0], [1.0]], [0, 1])
        assert requirement(from_fit.value) == expected


def test_every_option_has_its_flag_and_its_entry_in_the_docstrings(run):
    flags = set(re.findall(r"--[\w-]+", run("train --help").out))
    for kind, documented in ((TabularConfig, glassnet.TabularClassifier), (ReadOptions, glassnet.read_table)):
        names = [each.name for each in fields(kind) if each.metadata]
        assert {flag(name) for name in names} - flags <= {"--progress"}
        assert [name for name in names if f"\n    {name} : default=" not in documented.__doc__] == []


def test_a_message_names_an_option_as_its_reader_would_type_it():
    def examples():
        return as_typed("decimal", "comma"), as_typed("no_header", True), as_typed("column_kinds", {"zip": "category"})

    assert examples() == ("decimal='comma'", "no_header=True", "column_kinds={'zip': 'category'}")
    token = COMMAND.set("glassnet train")
    assert examples() == ("--decimal comma", "--no-header", "--kind zip=category")
    COMMAND.reset(token)


def test_words_are_quoted_for_each_systems_shell():
    words = ["--roster", r"C:\lists\a.csv", "my class\\", "|", 'the "A" set', ""]
    assert shlex.split(as_command_line(words, "posix")) == words
    assert as_command_line(words, "nt") == r'--roster C:\lists\a.csv "my class\\" "|" "the ""A"" set" ""'


@windows_only
def test_cmd_reads_back_the_quoted_words():
    words = [r"C:\lists\a.csv", "my class\\", "|", "a;b", 'the "A" set', "R&D", ""]
    line = as_command_line([sys.executable, "-c", "import sys; print(sys.argv[1:])", *words])
    assert subprocess.run(line, shell=True, capture_output=True, text=True).stdout.strip() == str(words)
