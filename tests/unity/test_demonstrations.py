"""A file from Unity's own Demonstration Recorder, of an agent whose actions tell what it saw."""

import subprocess

import numpy as np
import pytest

from dojo_trainers.demos import read_demo
from dojo_trainers.experience import Ending
from tests.unity.players import SOURCES, build_player, compile_scripts

BRAIN = {
    "VectorObservationSize": "1",
    "m_ActionSpec": {"m_NumContinuousActions": "1", "BranchSizes": "03000000"},
    "hasUpgradedBrainParametersWithActionSpec": "1",
}
COMPONENTS = {
    "Unity.MLAgents.Policies.BehaviorParameters": {
        "m_BehaviorName": "Recorded",
        "m_BehaviorType": "HeuristicOnly",
        "m_BrainParameters": BRAIN,
    },
    "RecordedAgent": {"MaxStep": "10"},
    "Unity.MLAgents.DecisionRequester": {"DecisionPeriod": "2"},
    "Unity.MLAgents.Demonstrations.DemonstrationRecorder": {
        "Record": "1",
        "DemonstrationName": "My play",
        "DemonstrationDirectory": ".",
    },
}


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    components = [{"id": name, "class": name, "fields": fields} for name, fields in COMPONENTS.items()]
    scripts = compile_scripts("Recorded", [SOURCES / "RecordedAgent.cs"])
    player = build_player([{"name": "Agent", "components": components}], scripts)
    folder = tmp_path_factory.mktemp("recording")
    command = [player, "--keys", "," * 60 + "S"]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stderr
    return folder / "My play.demo"


def test_each_observation_is_paired_with_the_action_taken_from_it_and_the_reward_that_followed(recording):
    demo = read_demo(recording)
    experience, steps = demo.experience, demo.experience.step_rows
    rows, ticks = experience.rows.take(steps), experience.rows.observations[0][:, 0]
    assert (demo.spec.behavior, demo.damage) == ("Recorded", "")
    assert len(steps) > 25
    assert experience.endings[:4].tolist() == [Ending.TIME_LIMIT, Ending.TERMINAL] * 2
    np.testing.assert_array_equal(rows.continuous[:, 0], (ticks[steps] + 1) / 16)
    np.testing.assert_array_equal(rows.discrete[:, 0], (ticks[steps] + 1) % 3)
    np.testing.assert_array_equal(~rows.masks, np.arange(3) == (ticks[steps, None] + 2) % 3)
    repeats = ticks[steps + 1] - ticks[steps]
    np.testing.assert_array_equal(experience.step_rewards, repeats * rows.continuous[:, 0])


@pytest.mark.plugin
def test_the_stock_loader_gives_each_observation_the_action_before(recording):
    from mlagents.trainers.buffer import BufferKey
    from mlagents.trainers.demo_loader import demo_to_buffer
    from mlagents.trainers.trajectory import ObsUtil

    _, buffer = demo_to_buffer(str(recording), 1)
    ticks = np.ravel(buffer[ObsUtil.get_name_at(0)])
    actions = np.ravel(buffer[BufferKey.CONTINUOUS_ACTION])
    later = np.flatnonzero(np.diff(ticks) > 0) + 1
    assert len(later) > 25
    np.testing.assert_array_equal(actions[later], (ticks[later - 1] + 1) / 16)
