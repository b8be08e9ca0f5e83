"""A crash in machine code ends the process, so that code runs only where it has been tried."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from dojo_trainers import tape

# Every kernel of this training crashes.
TRAINING = """
import logging, platform, sys
from pathlib import Path
from dojo_trainers.tape import kernels
from tests.tasks import Cue
from tests.training import quick_entry, score, train

folder, crash = sys.argv[1:]
platform.system, platform.machine = lambda: "Darwin", lambda: "arm64"
compile_functions = kernels.compile_functions

def compile_crashes(bodies):
    for body in bodies:
        body.declarations.add("declare void @llvm.trap()")
        body.lines.insert(1, crash)
    print("compiled", flush=True)
    return compile_functions(bodies)

kernels.compile_functions = compile_crashes
logging.basicConfig(level="INFO", stream=sys.stdout)
print("score", score(train(Cue, quick_entry("dqn"), Path(folder)).folder.model, Cue))
"""
CRASHES = {
    "segmentation fault": "store volatile i64 0, ptr inttoptr (i64 8 to ptr)",
    "illegal instruction": "call void @llvm.trap()",
}


def train_on_a_mac(folder, crash, **variables):
    environment = {name: value for name, value in os.environ.items() if name != tape.SWITCH} | variables
    return subprocess.run(
        [sys.executable, "-c", TRAINING, folder, crash],
        cwd=Path(__file__).parents[2],
        env=environment,
        capture_output=True,
        text=True,
    )


def test_a_training_on_an_untried_platform_runs_no_machine_code(tmp_path):
    training = train_on_a_mac(tmp_path, "\n".join(CRASHES.values()))
    assert training.returncode == 0, training.stderr
    assert "Dqn.update runs in PyTorch, as tapes were never tried on Darwin arm64." in training.stdout
    assert "compiled" not in training.stdout
    assert "score 1.0" in training.stdout


@pytest.mark.posix
@pytest.mark.parametrize("crash", CRASHES)
def test_the_switch_lets_it_run_there_and_then_the_crash_is_real(tmp_path, crash):
    training = train_on_a_mac(tmp_path, CRASHES[crash], **{tape.SWITCH: "0"})
    assert "compiled" in training.stdout
    assert training.returncode < 0  # the number of a signal


@pytest.mark.skipif(sys.platform == "darwin", reason="tapes were never tried there")
def test_tapes_need_no_switch_where_they_were_tried(plays, monkeypatch):
    monkeypatch.delenv(tape.SWITCH)
    layer, doubled = torch.nn.Identity(), tape.taped(lambda layer, values: [2 * values])
    for _ in range(3):
        doubled(layer, torch.ones(()))
    assert plays
