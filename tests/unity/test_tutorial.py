"""The manual's tutorial: its script, with the values that it has the reader type into the Inspector."""

import re
from contextlib import closing

import numpy as np

from tests.runs.commands import DIRECT, Project
from tests.unity import dotnet
from tests.unity.packages import ML_AGENTS_2, PACKAGES
from tests.unity.players import build_player, compile_scripts, complaints, play_models

TUTORIAL = (dotnet.REPOSITORY / "docs/start/tutorial.md").read_text("utf-8")
SCRIPT = TUTORIAL.split("```csharp\n")[1].split("```")[0]
INSPECTOR = dict(re.findall(r"^\| .+ \| (.+) \| (.+) \|$", TUTORIAL, re.MULTILINE))


def cube_and_sphere(number):
    actions = {
        "m_NumContinuousActions": INSPECTOR["Continuous Actions"],
        "BranchSizes": "01000000" * int(INSPECTOR["Discrete Branches"]),
    }
    brain = {
        "VectorObservationSize": INSPECTOR["Space Size"],
        "m_ActionSpec": actions,
        "hasUpgradedBrainParametersWithActionSpec": "1",
    }
    cube = {
        "Unity.MLAgents.Policies.BehaviorParameters": {
            "m_BehaviorName": INSPECTOR["Behavior Name"],
            "m_BrainParameters": brain,
            "m_Model": {"guid": "model"},
        },
        "ChaserAgent": {"MaxStep": INSPECTOR["Max Step"], "target": {"fileID": f"{number}/Transform"}},
        "Unity.MLAgents.DecisionRequester": {"DecisionPeriod": INSPECTOR["Decision Period"]},
    }
    for name, parts in ("Cube", cube), ("Sphere", {"Transform": {}}):
        components = [{"id": f"{number}/{kind}", "class": kind, "fields": parts[kind]} for kind in parts]
        yield {"name": name, "components": components}


def tutorial_player(folder, package, copies=1, model=None):
    (source := folder / "ChaserAgent.cs").write_text(SCRIPT, "utf-8")
    objects = [each for number in range(copies) for each in cube_and_sphere(number)]
    scripts = compile_scripts("Tutorial", [source], package)
    return build_player(objects, scripts, model and {"model": model}, package)


def test_the_tutorials_agent_learns_and_then_plays_from_the_model_slot_of_both_packages(tmp_path):
    # A fixed pace, so that the result does not depend on the machine's load.
    pace = {"threaded": False, "hyperparameters": {"updates_per_step": 0.25}}
    config = {"behaviors": {"Chaser": {"trainer_type": "auto", "max_steps": 3000, **pace}}}
    with closing(Project(tmp_path)) as project:
        project.train(DIRECT, config, f"--env={tutorial_player(tmp_path, ML_AGENTS_2)}", wire=True)
    assert complaints(tmp_path) == []
    for package in PACKAGES:
        agents = play_models(tutorial_player(tmp_path, package, 12, project.results("Chaser").model))
        assert np.mean([agent["episodeRewards"][0] for agent in agents]) > 0.8  # standing still earns -1
