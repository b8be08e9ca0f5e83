"""Single updates, against what the formulas give."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from torch import tensor

from dojo_sims.game import Actions
from dojo_sims.maze import CELLS, ONE_HOT, OPEN, Maze
from dojo_trainers.core.spec import BehaviorSpec, Sensor
from dojo_trainers.experience import Ending, Experience, Rows
from dojo_trainers.networks.actor import Inputs
from dojo_trainers.storage.rollout import Rollout
from dojo_trainers.storage.sampler import Batch
from tests.networks.actors import (
    CAMERA,
    MEMORY,
    VECTOR,
    decide,
    new_learner,
    random_experience,
    random_masks,
    random_observations,
)
from tests.training import play, start

TABLE = {"num_layers": 0}
TWO_STATES = BehaviorSpec((Sensor("state", (2,)),), branches=(3,))
HYBRID = BehaviorSpec((VECTOR,), 2, (3, 2))


def table_experience(*episodes, ending=Ending.TERMINAL):
    """For TWO_STATES. An episode is a list of (state, action, reward), and ends in state 0."""
    states = [state for steps in episodes for state in (*(step[0] for step in steps), 0)]
    rewards = [reward for steps in episodes for reward in (0, *(step[2] for step in steps))]
    observations, memories = [np.eye(2, dtype=np.float32)[states]], np.zeros((len(states), 0), np.float32)
    rows = Rows.without_actions(TWO_STATES, observations, memories, np.float32(rewards))
    rows.discrete[:, 0] = [action for steps in episodes for action in (*(step[1] for step in steps), 0)]
    rows.log_probs[:] = -np.log(3)  # played by a table that has learned nothing yet
    rows.exploratory[:] = True
    count = len(episodes)
    return Experience(rows, np.array(list(map(len, episodes))), np.full(count, ending), np.arange(count))


def table_of(actor):
    """Q values or log-probabilities, [state, action]."""
    return actor.inspect([np.eye(2, dtype=np.float32)])[1]


def fill_table(layer, rows):
    """Makes a linear layer give `rows[s]` in one-hot state `s`, however it lays out its weights."""
    outputs = layer(torch.eye(len(rows)))
    layer.weight.data += torch.autograd.grad(outputs, layer.weight, tensor(rows) - outputs.detach())[0]


class WatchedMaze(Maze):
    def __init__(self):
        super().__init__(1, seed=0)
        self.parameters["textbook_reward"] = np.ones
        self.episodes = [[]]

    def step(self, actions: Actions):
        self.episodes[-1].append((self.cells[0], actions.discrete[0, 0]))
        tick = super().step(actions)
        self.episodes += [[]] * (tick.ended is not None)
        return tick


def test_the_tabular_config_updates_by_the_textbook_formula(tmp_path):
    config = yaml.safe_load((Path(__file__).parents[2] / "config" / "maze_tabular.yaml").read_text())
    assert config["environment_parameters"] == {"textbook_reward": 1}
    game = WatchedMaze()
    run = start(game, config["behaviors"]["Maze"], tmp_path)
    play(run, game, until=1500)
    assert run.learner.updates >= 2

    parameters, policy = np.zeros((CELLS, 4)), OPEN / OPEN.sum(axis=1, keepdims=True)
    for episode in game.episodes[: run.learner.updates]:
        earlier, policy = policy, np.exp(parameters) * OPEN
        policy /= policy.sum(axis=1, keepdims=True)
        uses = np.zeros((CELLS, 4))
        np.add.at(uses, tuple(np.transpose(episode)), 1)
        # The first action was drawn just before the last update, and counts less if that made it rarer.
        uses[episode[0]] -= max(1 - policy[episode[0]] / earlier[episode[0]], 0)
        parameters += 0.1 * (uses - policy * uses.sum(axis=1, keepdims=True)) / len(episode)
    learned = run.learner.actor.network.head.logits(tensor(ONE_HOT)).detach().numpy()
    assert np.abs(parameters).max() > 0.003
    assert np.abs(learned - parameters).max() < 1e-6


def reinforce(**keys):
    plain = {"optimizer": "sgd", "learning_rate_schedule": "constant", "beta": 0, "baseline": False}
    return new_learner("reinforce", TWO_STATES, network=TABLE, **plain | keys)


@pytest.mark.parametrize("ending", [Ending.TERMINAL, Ending.TIME_LIMIT])
def test_reinforce_without_a_baseline_sums_only_the_rewards_that_came(ending):
    learner = reinforce(gamma=0.5, learning_rate=1, normalize_advantages=False)
    learner.learn(table_experience([(0, 1, 1), (1, 2, 4)], ending=ending), 2)
    # The returns are 3 and 4. The taken action gains 2/3 of that, and each other one loses 1/3.
    table = table_of(learner.actor)
    assert table - table[:, :1] == pytest.approx(np.array([[0, 3, 0], [0, 0, 4]]), abs=1e-5)


@pytest.mark.parametrize("update_every_episode", [False, True])
def test_every_action_of_a_lone_rewarded_episode_becomes_likelier(update_every_episode):
    """Centring its returns on their own mean would punish the first half."""
    learner = reinforce(update_every_episode=update_every_episode)
    learner.learn(table_experience([(0, 1, 0), (1, 2, 1)]), 2)
    assert table_of(learner.actor).argmax(axis=1).tolist() == [1, 2]
    assert (np.ptp(table_of(learner.actor), axis=1) > 0.005).all()


@pytest.mark.parametrize(("reward", "converged"), [(1.0, False), (1e-4, True), (0.0, False)])
def test_reinforce_has_converged_when_a_rewarded_episode_barely_moves_it(reward, converged):
    learner = reinforce(normalize_advantages=False, stop_policy_change=1e-4)
    statistics = learner.learn(table_experience([(0, 1, reward)]), 1)
    # A logit gains 0.01 x reward on the other two, which moves 2/9 of that to it and as much from them.
    assert statistics["Policy/Change"] == pytest.approx(0.01 * reward * 4 / 9, rel=0.01, abs=2e-7)
    assert learner.converged == converged


def dqn(**keys):
    learner = new_learner("dqn", TWO_STATES, network=TABLE, **keys)
    fill_table(learner.actor.network.head.actions, [[1.0, 2, 3], [5, 6, 4]])
    fill_table(learner.target.network.head.actions.requires_grad_(), [[0.0, 0, 0], [30, 10, 20]])
    return learner


def transition(allowed=(True, True, True), discount=0.5):
    """Action 2 in state 0 pays 1, and leads to state 1."""
    now = Inputs([tensor([[1.0, 0]])], torch.ones(1, 3, dtype=bool))
    later = Inputs([tensor([[0.0, 1]])], tensor([allowed]))
    return Batch(
        now, later, torch.empty(1, 0), tensor([[2]]), tensor([1.0]), tensor([discount]), np.array([0])
    )


@pytest.mark.parametrize(
    ("double", "batch", "target"),
    [
        (False, {}, 1 + 30 / 2),
        (True, {}, 1 + 10 / 2),
        (False, {"allowed": (False, True, True)}, 1 + 20 / 2),
        (True, {"allowed": (True, False, True)}, 1 + 30 / 2),
        (True, {"allowed": (False, False, True)}, 1 + 20 / 2),
        (True, {"discount": 0.0}, 1),
    ],
)
@pytest.mark.parametrize("error_clip", [None, 1])
def test_the_dqn_target(double, batch, target, error_clip):
    learner = dqn(double=double, error_clip=error_clip)
    statistics, error = learner.update(transition(**batch), 0), target - 3
    assert statistics["Policy/Extrinsic Value Estimate"].item() == target
    assert statistics["Losses/Value Loss"].item() == (abs(error) - 0.5 if error_clip else error**2 / 2)
    # Adam's first step is the learning rate.
    assert table_of(learner.actor) == pytest.approx(np.array([[1, 2, 3 + 0.01 * np.sign(error)], [5, 6, 4]]))


def test_rmsprop_steps_as_the_paper_does_on_a_summed_gradient():
    learner = dqn(optimizer="rmsprop", batch_size=32, learning_rate=0.01)
    learner.update(transition(), 0)  # like 32 equal transitions, each with its error clipped to 1
    expected = 0.01 * 32 / (0.05 * 32**2 - (0.05 * 32) ** 2 + 0.01) ** 0.5
    assert table_of(learner.actor)[0, 2] - 3 == pytest.approx(expected, rel=2e-5)


def test_the_target_is_copied_every_so_many_steps_and_still_in_between():
    keys = {"batch_size": 4, "buffer_init_steps": 4, "steps_per_update": 2, "tau": None}
    learner, copied = new_learner("dqn", TWO_STATES, target_update_interval=6, **keys), []
    learner.learn(table_experience([(0, 1, 1)] * 4), 4)
    for step in range(6, 18, 2):
        before = learner.target.weights.clone()
        learner.learn(table_experience([(0, 1, 1)] * 2), step)
        if not learner.target.weights.equal(before):
            assert learner.target.weights.equal(learner.optimiser.weights)
            copied.append(step)
    assert copied == [10, 16]


@pytest.mark.parametrize("trainer_type", ["dqn", "fast_sac"])
@pytest.mark.parametrize(("steps_per_update", "updates"), [(0.5, 40), (3, 6), (20, 1)])
def test_updates_keep_pace_with_the_steps_past_the_warm_up(trainer_type, steps_per_update, updates):
    keys = {"batch_size": 4, "buffer_init_steps": 15, "steps_per_update": steps_per_update}
    learner = new_learner(trainer_type, TWO_STATES, **keys)
    for step in range(7, 36, 7):
        learner.learn(table_experience([(0, 1, 1)] * 7), step)
    assert learner.updates == updates


@pytest.mark.parametrize("trainer_type", ["dqn", "fast_sac"])
@pytest.mark.parametrize(
    ("exploratory", "reward", "discount"),
    [([0, 0, 0], 3, 0), ([1, 0, 0], 3, 0), ([0, 1, 0], 1, 0.5), ([0, 0, 1], 2, 0.25)],
)
def test_an_n_step_return_stops_before_an_exploratory_action(trainer_type, exploratory, reward, discount):
    learner = new_learner(trainer_type, TWO_STATES, gamma=0.5, n_step=3)
    experience = table_experience([(0, 0, 1), (1, 0, 2), (1, 0, 4)])
    experience.rows.exploratory[:3] = exploratory
    learner.learn(experience, 3)
    [batch] = learner.sampler.batches(1, 64)
    first = batch.slots == 0
    assert set(zip(batch.rewards[first].tolist(), batch.discounts[first].tolist(), strict=True)) == {
        (reward, discount)
    }


@pytest.mark.parametrize("epsilon", [0, 0.3, 1])
def test_random_actions_are_marked_as_exploratory(epsilon):
    spec = BehaviorSpec((VECTOR,), branches=(3, 2))
    actor, masks = new_learner("dqn", spec).actor, np.ones((2000, 5), bool)
    seen = random_observations(spec, 2000, np.random.default_rng(0))
    acted = decide(actor, seen, masks, epsilon=epsilon)
    marked = acted.exploratory
    assert marked.mean() == pytest.approx(epsilon, abs=0.04)
    assert (acted.discrete == decide(actor, seen, masks).discrete)[~marked].all()
    assert not acted.log_probs.any()


@pytest.mark.parametrize("spec", [HYBRID, BehaviorSpec((VECTOR,), 2)], ids=["hybrid", "continuous"])
def test_a_discrete_action_that_the_policy_is_unsure_of_is_exploratory(spec):
    actor, random = new_learner("fast_sac", spec).actor, np.random.default_rng(0)
    masks = random_masks(spec, 200, random)
    acted = decide(actor, random_observations(spec, 200, random), masks, epsilon=0)
    assert acted.exploratory.tolist() == (masks.sum(1) > len(spec.branches)).tolist()


@pytest.mark.parametrize("trainer_type", ["fast_ppo", "reinforce"])
@pytest.mark.parametrize("stale", [False, True])
def test_stale_steps_move_no_policy_in_the_first_update_either(trainer_type, stale):
    learner = new_learner(
        trainer_type, HYBRID, beta=0, learning_rate_schedule="constant", network={"normalize": True}
    )
    learner.task = replace(learner.task, policy_lags=True)
    experience = random_experience(learner.actor, [9, 7])
    experience.rows.stale[:] = stale
    before = [each.clone() for each in learner.actor.parameters()]
    learner.learn(experience, 16)
    assert all(map(torch.equal, before, learner.actor.parameters())) == stale


def test_rewards_are_scaled_by_their_strength_and_then_clipped():
    signals = {"extrinsic": {"strength": 2}}
    learner = new_learner("dqn", TWO_STATES, reward_clip=1, reward_signals=signals)
    learner.learn(table_experience([(0, 0, 0.25), (0, 0, 7), (0, 0, -0.75)]), 3)
    assert learner.replay.rewards[:3].tolist() == [0.5, 1, -1]


def test_a_replayed_step_takes_its_error_as_its_priority():
    learner = dqn(prioritized_replay=True, priority_exponent=0.5, double=False)
    learner.learn(table_experience([(0, 2, 1)]), 1)
    learner.update(transition(), 1)
    assert learner.replay.priorities.leaves[0] == pytest.approx(13**0.5, rel=1e-3)


@pytest.mark.parametrize(
    ("keys", "epsilons"),
    [
        ({}, [1, 1, 0.525, 0.05, 0.05]),
        (
            {"exploration_steps": 400, "exploration_initial_eps": 0.5, "exploration_final_eps": 0.1},
            [1, 0.5, 0.4, 0.3, 0.1],
        ),
        ({"exploration_schedule": "constant", "exploration_initial_eps": 0.3}, [1, 0.3, 0.3, 0.3, 0.3]),
    ],
)
def test_exploration_falls_from_the_end_of_the_warm_up(keys, epsilons):
    learner = new_learner("dqn", TWO_STATES, max_steps=1000, buffer_init_steps=100, **keys)
    assert [learner.epsilon(step) for step in (99, 100, 200, 300, 900)] == pytest.approx(epsilons)


@pytest.mark.parametrize(
    ("keys", "rate", "epsilon", "beta"),
    [
        ({}, 0.005, 0.2, 0.005005),
        ({"learning_rate_schedule": "constant"}, 0.01, 0.3, 0.01),
        ({"learning_rate_schedule": "constant", "epsilon_schedule": "linear"}, 0.01, 0.2, 0.01),
        ({"beta_schedule": "constant"}, 0.005, 0.2, 0.01),
    ],
)
def test_ppo_schedules_follow_the_learning_rate_unless_given(keys, rate, epsilon, beta):
    learner = new_learner("fast_ppo", HYBRID, epsilon=0.3, beta=0.01, max_steps=1000, **keys)
    statistics = learner.learn(random_experience(learner.actor, [5]), 500)
    halfway = [statistics[f"Policy/{name}"] for name in ("Learning Rate", "Epsilon", "Beta")]
    assert halfway == pytest.approx([rate, epsilon, beta])


@pytest.mark.parametrize(("target_kl", "updates"), [(None, 12), (1000, 12), (1e-9, 1)])
def test_ppo_stops_an_update_once_the_policy_has_moved_too_far(target_kl, updates):
    learner = new_learner("fast_ppo", HYBRID, batch_size=10, num_epoch=3, target_kl=target_kl)
    learner.learn(random_experience(learner.actor, [20, 20]), 0)
    assert learner.updates == updates


@pytest.mark.parametrize("network", [{}, MEMORY], ids=["plain", "memory"])
@pytest.mark.parametrize(("shared_critic", "normalize"), [(False, False), (True, False), (False, True)])
def test_ppo_begins_each_update_with_ratios_of_1(network, shared_critic, normalize):
    network = network | {"normalize": normalize}
    keys = {"batch_size": 8, "learning_rate": 1e-12, "shared_critic": shared_critic}
    learner = new_learner("fast_ppo", HYBRID, network=network, **keys)
    learner.optimiser.weights.normal_(std=0.5)
    for lengths in ([1, 4, 3], [1, 4, 11, 6]):
        statistics = learner.learn(random_experience(learner.actor, lengths), 2000)
        assert statistics["Policy/Approximate KL"] < 1e-6
        assert statistics["Policy/Clip Fraction"] == 0
    assert [moments.count for moments in learner.actor.normaliser.moments] == [1 + 8 + 22] * normalize


@pytest.mark.parametrize(
    ("ending", "time_horizon", "returns"),
    [
        (Ending.TERMINAL, 64, [3, 4, 4]),
        (Ending.TIME_LIMIT, 64, [4, 6, 8]),
        (Ending.OPEN, 64, [4, 6, 8]),
        (Ending.TERMINAL, 2, [2.5, 3, 4]),
        (Ending.TERMINAL, 1, [2, 3, 4]),
    ],
)
def test_ppo_returns_bootstrap_at_cuts_and_at_the_time_horizon(ending, time_horizon, returns):
    keys = {"gamma": 0.5, "lambd": 1, "num_epoch": 1, "time_horizon": time_horizon}
    learner = new_learner("fast_ppo", TWO_STATES, network=TABLE, **keys)
    fill_table(learner.critic.output, [[8.0], [2.0]])
    statistics = learner.learn(table_experience([(1, 0, 1), (1, 0, 2), (1, 0, 4)], ending=ending), 0)
    assert statistics["Losses/Value Loss"] == pytest.approx(np.mean((np.array(returns) - 2) ** 2))


@pytest.mark.parametrize(("keys", "lowest", "highest"), [({}, 2.8, 3), ({"clip_value": True}, 2.2, 2.5)])
def test_ppo_holds_its_critic_near_the_old_values_only_when_asked(keys, lowest, highest):
    learner = new_learner("fast_ppo", TWO_STATES, network=TABLE, learning_rate=0.005, num_epoch=100, **keys)
    fill_table(learner.critic.output, [[8.0], [2.0]])
    learner.learn(table_experience([(1, 0, 10)]), 0)
    assert lowest < learner.critic.output(torch.eye(2))[1].item() < highest


def test_the_sac_target_is_the_soft_value_of_the_lower_critic_over_allowed_actions():
    learner = new_learner("fast_sac", TWO_STATES, network=TABLE, init_entcoef=2)
    output = learner.target.network.critics.output
    output.weight.zero_()
    output.bias[:, 0] = tensor([[4.0, 99, 8], [9, -99, 5]])
    statistics = learner.update(transition(allowed=(True, False, True)), 0)
    assert statistics["Policy/Extrinsic Value Estimate"].item() == pytest.approx(1 + (6 + 2 * np.log(2)) / 2)


@pytest.mark.parametrize("branches", [(3,), (3, 3), (3, 3, 3, 3)])
def test_sac_weighs_entropy_the_same_with_any_number_of_branches(branches):
    learner = new_learner(
        "fast_sac", BehaviorSpec(TWO_STATES.sensors, 0, branches), network=TABLE, init_entcoef=2
    )
    output = learner.target.network.critics.output
    output.weight.zero_()
    output.bias.fill_(5)
    inputs = Inputs([tensor([[1.0, 0]])], torch.ones(1, sum(branches), dtype=bool))
    batch = transition()._replace(now=inputs, later=inputs, discrete=torch.zeros(1, len(branches), dtype=int))
    statistics = learner.update(batch, 0)
    assert statistics["Policy/Extrinsic Value Estimate"].item() == pytest.approx(1 + (5 + 2 * np.log(3)) / 2)
    assert statistics["Policy/Entropy"].item() == pytest.approx(len(branches) * np.log(3))


@pytest.mark.parametrize("tuned", [False, True])
def test_the_entropy_coefficient_falls_from_a_random_policy_unless_it_is_fixed(tuned):
    keys = {"batch_size": 8, "buffer_init_steps": 0, "init_entcoef": 0.5, "tune_entcoef": tuned}
    learner = new_learner("fast_sac", HYBRID, **keys)
    learner.learn(random_experience(learner.actor, [20, 20]), 40)
    coefficients = learner.log_coefficients.exp()
    assert (coefficients < 0.49).all() if tuned else coefficients.tolist() == pytest.approx([0.5] * 3)


@pytest.mark.parametrize("network", [{}, MEMORY], ids=["plain", "memory"])
@pytest.mark.parametrize("shared", [False, True])
def test_the_critic_trains_the_actors_convolutions_only_with_share_encoders(shared, network):
    learner = new_learner("fast_ppo", BehaviorSpec((CAMERA,), 2), network=network, share_encoders=shared)
    rollout = Rollout(random_experience(learner.actor, [5]), learner.actor, learner.device)
    [(inputs, _)] = rollout.minibatches([], 5, learner.random)
    learner.critic.values_from_inputs(inputs, learner.actor.network).sum().backward()
    moved = {name for name, weight in learner.actor.network.named_parameters() if weight.grad is not None}
    assert {name.split(".")[0] for name in moved} == ({"senses"} if shared else set())
    assert any(isinstance(module, torch.nn.Conv2d) for module in learner.critic.modules()) != shared


def test_share_encoders_is_not_silent_where_there_is_nothing_to_share(caplog):
    new_learner("fast_ppo", BehaviorSpec((VECTOR,), 2), share_encoders=True)
    assert "share_encoders has no effect" in caplog.text
