"""Whole runs with each hand-written fast path, and with the plain library call in its place."""

import os
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any
from unittest.mock import patch

import torch
from torch import Tensor, nn

from benchmarks.devices import CASES, Case, Side, measure
from benchmarks.runs import SCRIPTS
from benchmarks.turns import compare
from dojo_bridge.wire import info_reader
from dojo_trainers.networks import visual
from dojo_trainers.tape import SWITCH


def _plain_convolution(first: nn.Conv2d, pictures: Tensor, dtype: torch.dtype) -> Tensor:
    return first(visual.as_floats(pictures, dtype))


def _measure(case: Case, over_the_wire: bool, change: AbstractContextManager[Any], seed: int) -> float:
    player = {
        "sim": (),
        "agents": None,
        "env": str(SCRIPTS / "mlagents-dojo-player"),
        "env_args": ["--sim", case.sim, "--agents", str(case.agents)],
    }
    with change:
        return measure(case, Side("cpu"), seed, **(player if over_the_wire else {}))


def fast_paths() -> None:
    ball = CASES["ppo-2x128"]
    for title, case, over_the_wire, plain in (
        ("The tape", ball, True, patch.dict(os.environ, {SWITCH: "1"})),
        (
            "Reading messages in bulk",
            ball._replace(agents=128, steps=96_000),
            True,
            patch.object(info_reader.InfoReader, "read_in_bulk", lambda *_: None),
        ),
        ("PNGs on threads", CASES["ppo-camera"], True, patch.object(info_reader, "DECODING_THREADS", 1)),
        ("Tiles", CASES["dqn-camera"], False, patch.object(visual, "convolve_tiles", _plain_convolution)),
    ):
        run = partial(_measure, case, over_the_wire)
        compare(title, {"without": partial(run, plain), "with": partial(run, nullcontext())}, {})
