"""Through mlagents' own `AgentProcessor`, groups come out as they do on the direct bridge."""

from unittest.mock import Mock

import numpy as np
import pytest
from mlagents.trainers.action_info import ActionInfo
from mlagents.trainers.agent_processor import AgentManager
from mlagents_envs.base_env import (
    ActionSpec,
    BehaviorSpec,
    DecisionSteps,
    DimensionProperty,
    ObservationSpec,
    ObservationType,
    TerminalSteps,
)

from dojo_trainers.plugin.groups import GroupReader
from dojo_trainers.plugin.policy import DojoPolicy
from tests.groups.scripts import Says, Scene, as_tick, random_messages, take_steps


class HostedScene(Scene):
    def __init__(self, folder, time_horizon):
        super().__init__(folder, time_horizon=time_horizon)
        self.reader = GroupReader(self.run)
        sensors = [
            ObservationSpec(each.shape, (DimensionProperty.NONE,), ObservationType.DEFAULT, each.name)
            for each in self.run.actor.spec.sensors
        ]
        self.policy = DojoPolicy(self.reader, 0, BehaviorSpec(sensors, ActionSpec(0, (2,))), 0, Mock())
        self.manager = AgentManager(self.policy, "Script?team=0", Mock(), time_horizon, threaded=False)
        self.acted = ActionInfo.empty()

    def play(self, *messages, learning=True):
        for ended, deciding in map(as_tick, messages):
            masks = [np.zeros((len(deciding.agents), 2), bool)]
            decisions = DecisionSteps(
                *deciding[1:3], deciding.agents, masks, deciding.groups, deciding.group_rewards
            )
            endings = TerminalSteps(*ended[1:4], ended.agents, ended.groups, ended.group_rewards)
            self.manager.add_experiences(decisions, endings, 0, self.acted)
            while not self.manager.trajectory_queue.empty():
                trajectory = self.manager.trajectory_queue.get_nowait()
                if learning:
                    self.reader.read(trajectory)
            self.reader.finish_reading()
            self.acted = self.policy.get_action(decisions)
        return self


@pytest.mark.parametrize("time_horizon", [1, 3, 64])
@pytest.mark.parametrize("seed", range(3))
def test_both_drivers_give_the_same_mates_rewards_and_heirs(tmp_path, seed, time_horizon):
    messages = list(random_messages(seed))
    last = {says.agent: says for reports in messages for says in reports}
    messages.append(
        [
            says._replace(sees=-1 - says.agent, paid=says.agent * says.group, ends="cut")
            for says in last.values()
            if not says.ends
        ]
    )
    hosted = HostedScene(tmp_path / "hosted", time_horizon).play(*messages)
    direct = Scene(tmp_path / "direct").play(*messages)
    assert take_steps(hosted)[0] == take_steps(direct)[0]
    assert sorted(hosted.run.logger.rewards) == sorted(direct.run.logger.rewards)


def test_the_steps_of_one_who_leaves_wait_for_those_of_its_mate(tmp_path):
    scene = HostedScene(tmp_path, 64).play([Says(0, 10), Says(1, 20)], [Says(0, 11, ends="out"), Says(1, 21)])
    assert scene.run.step == 0
    assert scene.play([Says(1, 22, paid=1, ends="out")]).run.step == 3
    assert scene.run.logger.statistics["Environment/Group Cumulative Reward"] == [1]


def test_a_member_whose_end_self_play_dropped_is_nobodys_mate_afterwards(tmp_path):
    scene = HostedScene(tmp_path, 1).play([Says(0, 10)], [Says(0, 11)])
    scene.play([Says(0, 12, ends="out")], learning=False).play([Says(1, 20)], [Says(1, 21, ends="out")])
    assert take_steps(scene)[0][20].members == {20}
