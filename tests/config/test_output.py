"""What the commands print, and where."""

import os
import subprocess

import numpy as np
import pytest

from dojo_trainers.core.text import listed
from tests.evaluation import models
from tests.runs.commands import ROOT, SCRIPTS


@pytest.mark.parametrize(("mark", "code"), [(-1000, 0), (1000, 1)])
def test_a_reader_that_has_left_causes_no_traceback_and_leaves_the_exit_code(tmp_path, mark, code):
    model = models.table(np.eye(4)).save(tmp_path / "any.onnx")
    words = "eval", model, "--sim=tests.evaluation.games:Follow", f"--at-least={mark}"
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [SCRIPTS / "mlagents-dojo", *words], cwd=ROOT, stdout=writer, stderr=subprocess.PIPE
    )
    os.close(writer)
    assert done.returncode == code
    assert b"Error" not in done.stderr


@pytest.mark.parametrize(
    ("names", "text"),
    [("", ""), ("a", "a"), ("ab", "a and b"), ("abc", "a, b and c"), ("abcd", "a, b and 2 more")],
)
def test_names_are_listed_as_in_a_sentence(names, text):
    assert listed(names, most=2) == text
