import numpy as np
import pytest

from dojo_trainers.acting.recorder import LONGEST_WHOLE_EPISODE
from dojo_trainers.acting.slots import AgentSlots
from dojo_trainers.core.errors import DojoError
from dojo_trainers.experience import Ending
from tests.storage.crowd import Crowd, numbers_in, reward_at


def steps_in(experience):
    numbers, rows = np.array(numbers_in(experience.rows.observations)), experience.step_rows
    return list(zip(numbers[rows], numbers[rows + 1], experience.step_endings, strict=True))


@pytest.mark.parametrize("seed", range(20))
def test_no_step_is_lost_doubled_or_given_to_another_agent(seed):
    crowd, taken = Crowd(seed), []
    for experience in crowd.experiences(15):
        taken += steps_in(experience)
        assert sorted(taken) == crowd.steps()
        assert (np.diff(experience.episodes) > 0).all()

        steps = experience.rows.take(experience.step_rows)
        numbers, successors, _ = np.array(steps_in(experience)).T
        assert (steps.continuous[:, 0] == -numbers).all()
        assert (steps.discrete[:, 0] == (numbers + 1) % 3).all()
        assert (steps.memories[:, 0] == numbers).all()
        assert (steps.log_probs[:, 0] == numbers).all()
        assert (experience.step_rewards == reward_at(successors)).all()


@pytest.mark.parametrize("seed", range(20))
def test_whole_episodes_come_once_they_end_and_abandoned_ones_never(seed):
    crowd, taken = Crowd(seed, whole_episodes=True), []
    for experience in crowd.experiences(15):
        taken += steps_in(experience)
        ended = [step for step in crowd.steps() if crowd.episode_of[step[0]].ending != Ending.OPEN]
        assert sorted(taken) == ended


@pytest.mark.parametrize("whole_episodes", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_the_step_count_says_what_will_be_taken(seed, whole_episodes):
    crowd = Crowd(seed, whole_episodes)
    for _ in range(300):
        crowd.tick()
        if (count := crowd.recorder.step_count) and crowd.random.random() < 0.2:
            assert len(crowd.recorder.take().step_rows) == count
            assert crowd.recorder.step_count == 0


def test_nothing_is_kept_of_agents_that_left():
    agent_slots = AgentSlots(memory_size=2)
    for first in range(0, 3000, 3):
        agents = range(first, first + 3)
        slots = agent_slots.enter(agents)
        assert not agent_slots.memories[slots].any()
        assert not agent_slots.rewards[slots].any()
        assert not agent_slots.decisions[slots].any()
        agent_slots.memories[slots] = agent_slots.rewards[slots] = agent_slots.decisions[slots] = 1
        agent_slots.leave(agents)
    assert not agent_slots.by_agent
    assert len(agent_slots.memories) <= 16


def test_an_episode_that_never_ends_is_refused_where_whole_ones_are_needed():
    crowd = Crowd(0, whole_episodes=True, end_share=0)
    while not crowd.playing:
        crowd.tick()
    crowd.agent_slots.decisions[list(crowd.agent_slots.by_agent.values())] = LONGEST_WHOLE_EPISODE
    with pytest.raises(DojoError, match="Max Step"):
        next(crowd.experiences(1))
