"""Each flag of a command is a keyword of its function."""

import argparse
import inspect
from importlib import import_module

import pytest

import mlagents_dojo as dojo
from dojo_bridge.envs.options import SceneOptions, SingleSceneOptions
from dojo_trainers.config.sections import CheckpointSettings, TorchSettings

FUNCTIONS = {
    "train": "train",
    "eval": "evaluate",
    "check": "check",
    "clone": "clone",
    "doctor": "doctor",
    "explain": "explain",
    "export": "export",
    "levels": "levels",
    "report": "report",
}
ONLY_FOR_A_TERMINAL = {"help", "json", "torch", "tensorflow"}


@pytest.mark.parametrize("command", FUNCTIONS)
def test_each_flag_is_a_keyword_that_the_docstring_explains(command):
    parser = argparse.ArgumentParser()
    import_module(f"mlagents_dojo.commands.{command}").add_arguments(parser)
    flags = {action.dest for action in parser._actions} - ONLY_FOR_A_TERMINAL
    function = getattr(dojo, FUNCTIONS[command])
    keywords = set(inspect.signature(function).parameters)
    assert [name for name in keywords if f"{name}:" not in function.__doc__] == []
    if "scene" in keywords:
        keywords |= {"env", *SingleSceneOptions.model_fields}
    if "flags" in keywords:  # which go to the reader of configs, or to the scene
        keywords |= {"debug", "deterministic", *SceneOptions.model_fields}
        keywords |= {*CheckpointSettings.model_fields, *TorchSettings.model_fields}
    assert flags - keywords == set()
