"""Who counts as whose mate, what each step earns, and where a step of one who leaves leads."""

import numpy as np
import pytest

from dojo_trainers.storage.groups import NOBODY, Carry, Groups, credit
from tests.groups.scripts import Says, Scene, Step, random_messages, take_steps


def test_a_step_earns_the_rewards_of_its_mates_and_its_group_once(tmp_path):
    scene = Scene(tmp_path).play(
        [
            Says(0, 10, reward=99, paid=99),
            Says(1, 20),
            Says(2, 30, group=2),
            Says(3, 40, group=0),
            Says(4, 50, group=0),
        ],
        [
            Says(0, 11, 1, 100),
            Says(1, 21, 2, 100),
            Says(2, 31, 4, 0, 2),
            Says(3, 41, 8, 0, 0),
            Says(4, 51, 16, 0, 0),
        ],
    )
    assert take_steps(scene)[0] == {
        10: Step({10, 20}, 103, 11),
        20: Step({10, 20}, 103, 21),
        30: Step({30}, 4, 31),
        40: Step({40}, 8, 41),
        50: Step({50}, 16, 51),
    }


@pytest.mark.parametrize("other", [{"player": 1}, {"team": 1}])
def test_one_group_id_in_another_player_or_team_is_another_group(tmp_path, other):
    scene = Scene(tmp_path).play([Says(0, 10)]).play([Says(1, 20)], [Says(1, 21, 5)], **other)
    assert take_steps(scene.play([Says(0, 11)]))[0] == {10: Step({10}, 0, 11), 20: Step({20}, 5, 21)}


def test_one_who_leaves_between_decisions_takes_the_step_of_the_mate_who_stays_longest(tmp_path):
    scene = Scene(tmp_path).play(
        [Says(0, 10), Says(1, 20), Says(2, 30)],
        [Says(0, 11, reward=-1, paid=2, ends="out")],
        [Says(1, 21, paid=2 + 5), Says(2, 31, paid=2 + 5)],
        [Says(1, 22, ends="out")],
        [Says(2, 32, paid=40, ends="out"), Says(0, 12), Says(1, 23), Says(2, 33)],
    )
    steps, groups = take_steps(scene)
    assert steps == {
        10: Step({10, 20, 30}, 6, 31),
        20: Step({10, 20, 30}, 6, 21),
        30: Step({10, 20, 30}, 6, 31),
        21: Step({21, 31}, 40, 32, terminal=True),
        31: Step({21, 31}, 40, 32, terminal=True),
    }
    assert groups.successors.tolist() == [4, 2, NOBODY, 4, NOBODY]
    assert scene.run.logger.statistics["Environment/Group Cumulative Reward"] == [47]
    assert scene.run.logger.rewards == [-1, 0, 0]


@pytest.mark.parametrize("paid", [3, -3])
def test_one_who_leaves_in_the_frame_in_which_its_group_is_paid_gets_the_credit(tmp_path, paid):
    ends = [Says(0, 11, ends="out"), Says(1, 21, paid=paid, ends="out")]
    steps, _ = take_steps(Scene(tmp_path).play([Says(0, 10), Says(1, 20)], ends))
    assert steps[10] == steps[20] == Step({10, 20}, paid, 21, terminal=True)


def test_a_group_that_is_cut_off_is_seen_without_its_next_episode(tmp_path):
    ends = [Says(0, 11, ends="cut"), Says(1, 21, ends="cut"), Says(0, 12), Says(1, 22)]
    steps, groups = take_steps(Scene(tmp_path).play([Says(0, 10), Says(1, 20)], ends))
    assert steps == {10: Step({10, 20}, 0, 11), 20: Step({10, 20}, 0, 21)}
    assert groups.members[groups.moments[groups.next_rows]].tolist() == [[1, 3], [1, 3]]


def test_an_episode_that_a_reset_broke_off_is_nobodys_mate_afterwards(tmp_path):
    scene = Scene(tmp_path).play([Says(0, 10), Says(1, 20)])
    scene.behavior.forget(0)
    assert take_steps(scene.play([Says(0, 11)], [Says(0, 12)]))[0] == {11: Step({11}, 0, 12)}


def test_a_slow_member_keeps_its_mates_and_their_rewards_from_one_experience_to_the_next(tmp_path):
    scene = Scene(tmp_path).play([Says(0, 10), Says(1, 20)], [Says(1, 21, 1)], [Says(1, 22, 2)])
    steps, groups = take_steps(scene)
    assert steps == {20: Step({10, 20}, 1, 21), 21: Step({10, 21}, 2, 22)}
    _, groups = take_steps(scene.play([Says(1, 23, 4)]), groups.carry)
    steps, groups = take_steps(
        scene.play([Says(0, 11, 8, ends="out"), Says(1, 24, ends="out")]), groups.carry
    )
    assert (steps[10], steps[23]) == (Step({10, 23}, 15, 11, True), Step({10, 23}, 8, 24, True))
    assert groups.episode_rewards.tolist() == [15, 15]


@pytest.mark.parametrize("seed", range(8))
def test_mates_and_rewards_agree_with_a_plain_loop(tmp_path, seed):
    messages = list(random_messages(seed))
    latest, members, earned, rewards = {}, {}, {}, {}

    def mates(own):
        return [other for other in latest.values() if other is own or other.group == own.group != 0]

    for reports in messages:
        for part in [says for says in reports if says.ends], [says for says in reports if not says.ends]:
            continuing = [says for says in part if says.agent in latest]
            for says in continuing:
                for mate in mates(latest[says.agent]):
                    earned[mate.sees] += says.reward
            for says in continuing:
                before = latest.pop(says.agent).sees
                if not says.ends:  # the steps with which agents leave have tests of their own
                    rewards[before] = earned[before] + says.paid
            latest |= {says.agent: says for says in part if not says.ends}
            for says in (says for says in part if not says.ends):
                members[says.sees], earned[says.sees] = {mate.sees for mate in mates(says)}, 0

    steps, groups = take_steps(Scene(tmp_path).play(*messages))
    assert {sees: steps[sees].reward for sees in rewards} == rewards
    assert all(step.members == members[sees] for sees, step in steps.items())
    assert np.count_nonzero(groups.members[:, 2] != NOBODY) > 10


def test_agents_without_a_group_are_credited_alike_by_the_short_way(tmp_path):
    scene, carry = Scene(tmp_path), Carry()
    messages = [[says._replace(group=0) for says in message] for message in random_messages(0)]
    for half in messages[:30], messages[30:]:
        experience = scene.play(*half).run.recorder.take()
        groups = Groups(experience, carry)
        credited, episode_rewards, carry = credit(experience, carry, 1.0)
        np.testing.assert_allclose(credited.step_rewards, groups.rewards, atol=1e-5)
        np.testing.assert_allclose(episode_rewards, groups.episode_rewards, atol=1e-5)
        np.testing.assert_allclose(carry, groups.carry, atol=1e-5)
        assert credited.endings.tolist() == groups.credited().endings.tolist()
        assert len(episode_rewards)
