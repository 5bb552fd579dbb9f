"""What the tests need to run the command line."""

import csv
import io
import json
import os
import shlex
import subprocess
import sys
from typing import NamedTuple

import pytest

SMALL = "--hidden 16 --epochs 10 --members 2"
QUICK = f"{SMALL} --no-report"
STREAMED = "--hidden 24 --epochs 4 --members 2 --no-report --out m.glassnet"
GLASSNET = [sys.executable, "-m", "glassnet"]
KILLED = 9 if os.name == "nt" else -9  # the exit status after `os.kill(pid, 9)`


class Output(NamedTuple):
    status: int
    out: str
    err: str

    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out, parse_constant=pytest.fail)

    def rows(self):
        assert self.status == 0, self.err
        return list(csv.reader(io.StringIO(self.out)))


def words_of(command):
    """Split as a shell does, but leave the backslashes of a Windows path."""
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split = True
    lexer.commenters = lexer.escape = ""
    return list(lexer)


posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")
windows_only = pytest.mark.skipif(os.name != "nt", reason="only Windows does this")


def in_a_process(prelude, command, **options):
    modules = "os, resource" if os.name == "posix" else "os"
    code = f"import {modules}\nfrom glassnet import cli\nfrom glassnet.training.tabular import checkpointer\n{prelude}"
    return subprocess.run(
        [sys.executable, "-c", f"{code}\ncli.main()", *command.split()], capture_output=True, **options
    )
