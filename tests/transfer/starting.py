"""Starting a learner from a file as a run does, and what its actor then does."""

import numpy as np
import torch

from dojo_trainers.config.behavior import parse_behavior
from dojo_trainers.results.folder import RunFolder
from dojo_trainers.run.start import Launch, build_learner, restore
from dojo_trainers.transfer.initialising import with_inherited_layers
from tests.training import quick_entry


def started(path, trainer_type, spec, **keys):
    """`keys` are those of `quick_entry`."""
    folder = RunFolder(path.parent / "results/new", False).behavior("Agent")
    settings = parse_behavior("Agent", quick_entry(trainer_type, init_path=str(path), **keys))
    settings, launch = with_inherited_layers(settings, spec, folder, False), Launch(seed=5)
    learner = build_learner(spec, settings, launch)
    restore(learner, settings, launch, folder)
    return learner


def normalised(actor, observations):
    return actor.normaliser([torch.from_numpy(np.asarray(each)) for each in observations])
