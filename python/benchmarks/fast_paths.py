"""Whole runs with each hand-written fast path, and with the plain library call in its place."""

import os
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any
from unittest.mock import patch

from benchmarks.devices import CASES, Case, Side, measure
from benchmarks.runs import SCRIPTS
from benchmarks.turns import compare
from dojo_bridge.wire import info_reader
from dojo_trainers.tape import SWITCH


def _measure(case: Case, change: AbstractContextManager[Any], seed: int) -> float:
    player, game = str(SCRIPTS / "mlagents-dojo-player"), ["--sim", case.sim, "--agents", str(case.agents)]
    with change:
        return measure(case, Side("cpu"), seed, sim=(), agents=None, env=player, env_args=game)


def fast_paths() -> None:
    ball = CASES["ppo-2x128"]
    for title, case, plain in (
        ("The tape", ball, patch.dict(os.environ, {SWITCH: "1"})),
        (
            "Reading messages in bulk",
            ball._replace(agents=128, steps=96_000),
            patch.object(info_reader.InfoReader, "read_in_bulk", lambda *_: None),
        ),
    ):
        run = partial(_measure, case)
        compare(title, {"without": partial(run, plain), "with": partial(run, nullcontext())})
