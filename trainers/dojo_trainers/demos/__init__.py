"""Demonstrations: the .demo files of Unity's Demonstration Recorder, as experience."""

from dojo_trainers.demos.loading import find_demos, load_demos
from dojo_trainers.demos.reading import Demonstration, read_demo

__all__ = ["Demonstration", "find_demos", "load_demos", "read_demo"]
