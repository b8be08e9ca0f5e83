"""Filling `Examples` from the .demo files of Unity's Demonstration Recorder."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from dojo_bridge.pretraining.examples import Examples
from dojo_trainers.demos.loading import find_demos, warn_of_damage
from dojo_trainers.demos.reading import read_demo
from dojo_trainers.errors import DojoError


def read_demos(paths: Sequence[Path], examples: Examples) -> None:
    """Each path is a file, or a folder of them."""
    for file in find_demos(*paths):
        demo = read_demo(file)
        warn_of_damage(file, demo)
        experience, batches = demo.experience, demo.experience.rows.observations
        try:
            for row, episode in enumerate(np.repeat(experience.episodes, experience.lengths + 1).tolist()):
                examples.add(demo.spec, (file, episode), [batch[row] for batch in batches])
                if examples.full:
                    return
        except DojoError as error:
            raise DojoError(f"{file}: {error}") from error
