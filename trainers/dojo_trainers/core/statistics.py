"""The statistics that are written in one place and read in another, by their names in TensorBoard."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

REWARD = "Environment/Cumulative Reward"
GROUP_REWARD = "Environment/Group Cumulative Reward"
EPISODE_LENGTH = "Environment/Episode Length"
UNFINISHED_REWARD = "Environment/Unfinished Episode Reward"
UNFINISHED_LENGTH = "Environment/Unfinished Episode Length"
LESSON = "Environment/Lesson Number/"  # and the parameter's name
EVALUATION_REWARD = "Evaluation/Cumulative Reward"
EXTRINSIC_REWARD = "Policy/Extrinsic Reward"
ENTROPY = "Policy/Entropy"
EXPLAINED_VARIANCE = "Policy/Explained Variance"
ELO = "Self-play/ELO"
FINDING = "Findings/"  # and the finding's key. It is a text, and an empty one withdraws the finding


class Curve(NamedTuple):
    """One statistic, with a point for each summary that had it."""

    steps: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, points: Sequence[tuple[int, float]]) -> "Curve":
        return cls(np.array([step for step, _ in points]), np.array([value for _, value in points]))
