"""Tasks whose values and best actions are known."""

import numpy as np
import pytest
import torch

from dojo_bridge.judging import Model
from dojo_trainers.networks.actor import Inputs
from tests.networks.actors import decide
from tests.tasks import AimAndPick, Churn, Cue, Doors, FewLegal, Mixed, OneLegal, StopOrGo
from tests.training import TRAINERS, play, quick_entry, score, start, train

STATES = np.eye(2, dtype=np.float32)
# Enough for a policy gradient to settle, and still only a few hundred updates.
PATIENT = {"reinforce": {"max_steps": 10_000}, "fast_ppo": {"max_steps": 4000}}


def q_values(run, masks=None):
    return run.learner.actor.inspect([STATES], masks)[1]


@torch.no_grad()
def best_values(run):
    """Of both states, by whatever the trainer has for a critic of the game's reward."""
    learner, states = run.learner, torch.from_numpy(STATES)
    if run.settings.trainer_type == "dqn":
        return q_values(run).max(axis=1).tolist()
    if run.settings.trainer_type == "fast_sac":
        return learner.critics(states, torch.empty(2, 0))[:, 0].amin(0).amax(1).tolist()
    critic = learner.critic if run.settings.trainer_type == "fast_ppo" else learner.baseline
    return critic.values_from_inputs(Inputs([states], torch.ones(2, 2, dtype=bool)), learner.actor.network)[
        :, 0
    ].tolist()


@pytest.mark.parametrize(
    "option",
    [
        {},
        {"double": False},
        {"dueling": True},
        {"prioritized_replay": True},
        {"error_clip": None},
        {"optimizer": "rmsprop", "learning_rate": 0.005},
        {"tau": None, "target_update_interval": 80},
        {"threaded": True},
    ],
    ids=str,
)
def test_going_on_is_worth_gamma_with_each_dqn_option(tmp_path, option):
    run = train(StopOrGo, quick_entry("dqn", **option), tmp_path)
    assert q_values(run) == pytest.approx(np.array([[0.5, 0.9], [1, -1]]), abs=0.05)
    assert score(run.folder.model, StopOrGo) == 1


def test_n_step_returns_carry_a_reward_back_without_the_target_network(tmp_path):
    """The target stays as it began, near 0, so a value is just the n rewards that it has seen."""
    keys = {"tau": None, "target_update_interval": 10**6, "network": {"num_layers": 0}, "learning_rate": 0.1}
    run = train(FewLegal, quick_entry("dqn", n_step=2, **keys), tmp_path)
    first_step = q_values(run)[0, FewLegal.LEGAL[0, 0]]
    # -1, and 0.9 times the best second step. After a random one the return stops, and stays -1.
    assert -1.9 < first_step < -1.5


@pytest.mark.parametrize("trainer_type", ["dqn", "fast_sac"])
def test_exploration_does_not_drag_down_an_n_step_return(tmp_path, trainer_type):
    """Returns through the random second steps would make going on worth about 0."""
    keys = {"n_step": 3, "buffer_init_steps": 1000}
    run = train(StopOrGo, quick_entry(trainer_type, **keys), tmp_path)
    assert best_values(run) == pytest.approx([0.9, 1], abs=0.05)
    assert score(run.folder.model, StopOrGo) == 1


def test_an_uncorrected_n_step_return_is_that_of_the_exploring_agent(tmp_path):
    """With a random second step that pays 1 or -1, going on is worth 0."""
    keys = {"exploration_schedule": "constant", "n_step_correction": False, "error_clip": None}
    run = train(StopOrGo, quick_entry("dqn", **keys), tmp_path)
    assert q_values(run)[0] == pytest.approx([0.5, 0], abs=0.2)


@pytest.mark.parametrize("trainer_type", TRAINERS)
def test_a_normalised_cue_is_learned_far_from_zero(tmp_path, trainer_type):
    class FarCue(Cue):
        offset = 1800

    run = train(FarCue, quick_entry(trainer_type, network={"normalize": True}, max_steps=640), tmp_path)
    assert score(run.folder.model, FarCue) == 1


@pytest.mark.parametrize("trainer_type", ["reinforce", "fast_ppo", "fast_sac"])
def test_a_policy_passes_up_the_small_reward_for_the_later_one(tmp_path, trainer_type):
    exploring = {"init_entcoef": 1} if trainer_type == "fast_sac" else {"beta": 0.2}
    run = train(StopOrGo, quick_entry(trainer_type, **exploring, **PATIENT.get(trainer_type, {})), tmp_path)
    assert score(run.folder.model, StopOrGo) == 1


@pytest.mark.parametrize(
    ("trainer_type", "keys"),
    [
        ("dqn", {"max_steps": 4000, "tau": 0.5, "learning_rate": 0.03}),
        ("fast_sac", {"max_steps": 4000, "tau": 0.5, "learning_rate": 0.03, "init_entcoef": 0.01}),
        ("fast_ppo", {"max_steps": 10_000, "learning_rate": 0.03, "beta": 0.1}),
        ("reinforce", {"max_steps": 20_000, "learning_rate": 0.03, "beta": 0.1}),
    ],
)
def test_a_time_limit_bootstraps_from_the_last_observation_and_a_real_end_does_not(
    tmp_path, trainer_type, keys
):
    run = train(Doors, quick_entry(trainer_type, **keys), tmp_path)
    garden, hall = best_values(run)
    assert garden == pytest.approx(10, abs=0.7)
    assert hall == pytest.approx(9, abs=1)
    assert Model(run.folder.model).act([STATES], deterministic=True).discrete[Doors.HALL, 0] == 0


def test_reinforce_without_a_baseline_sees_nothing_past_a_time_limit(tmp_path):
    run = train(Doors, quick_entry("reinforce", baseline=False, max_steps=10_000), tmp_path)
    assert Model(run.folder.model).act([STATES], deterministic=True).discrete[Doors.HALL, 0] == 1


@pytest.mark.parametrize("game", [FewLegal, OneLegal])
@pytest.mark.parametrize("trainer_type", TRAINERS)
def test_masked_actions_stay_out_of_exploration_targets_and_the_model(tmp_path, trainer_type, game):
    """The game raises an error at a masked action."""
    keys = {"max_steps": 600} if game is OneLegal else {}
    run = train(game, quick_entry(trainer_type, **keys), tmp_path)
    assert score(run.folder.model, game) == -2
    assert score(run.folder.model, game, deterministic=False) > -3  # random legal play scores -4
    assert all(np.isfinite(values).all() for values in run.logger.statistics.values())
    if trainer_type == "fast_sac":
        assert max(run.logger.statistics["Policy/Discrete Entropy Coeff"]) < (
            0.101 if game is OneLegal else 1
        )
    if trainer_type in ("dqn", "fast_sac"):
        # The two steps are worth -1.9 and -1. A masked action, still near 0, would make both -1.
        assert run.logger.statistics["Policy/Extrinsic Value Estimate"][-1] < -1.2


@pytest.mark.parametrize("trainer_type", ["reinforce", "fast_ppo", "fast_sac"])
def test_continuous_and_discrete_actions_are_learned_together(tmp_path, trainer_type):
    run = train(AimAndPick, quick_entry(trainer_type, **PATIENT.get(trainer_type, {})), tmp_path)
    assert score(run.folder.model, AimAndPick) > 0.9


@pytest.mark.parametrize(
    ("trainer_type", "layers", "keys"),
    [
        ("dqn", 0, {"max_steps": 1600}),
        ("reinforce", 0, {"max_steps": 6000, "buffer_size": 32, "beta": 0.1, "baseline": False}),
        ("fast_ppo", 0, {"max_steps": 3000, "beta": 0.1}),
        ("fast_ppo", 1, {"max_steps": 3000, "beta": 0.1, "share_encoders": True}),
        ("fast_sac", 1, {"max_steps": 3000, "init_entcoef": 1}),
    ],
)
def test_a_picture_and_a_vector_are_learned_for_two_branches(tmp_path, trainer_type, layers, keys):
    """One sensor alone scores at most 0.75."""
    network = {"hidden_units": 8, "num_layers": layers}
    entry = quick_entry(trainer_type, network=network, batch_size=32, learning_rate=0.004, **keys)
    run = train(Mixed, entry, tmp_path)
    assert score(run.folder.model, Mixed) > 0.8

    observations = Mixed(30, seed=1).reset().deciding.observations
    exported = Model(run.folder.model).act(observations, deterministic=True)
    assert (
        exported.discrete == decide(run.learner.actor, observations, np.ones((30, 5), bool)).discrete
    ).all()


@pytest.mark.parametrize("trainer_type", TRAINERS)
def test_agents_that_come_and_go_lose_no_step_and_leave_nothing_behind(tmp_path, trainer_type):
    game, traced = Churn(10, seed=0), []
    run = start(game, quick_entry(trainer_type, max_steps=1500), tmp_path)

    def trace(experience, step, learn=run.learner.learn):
        [seen], rows = experience.rows.observations, experience.step_rows
        assert (experience.step_rewards == (experience.rows.discrete[rows, 0] == (seen[rows, 0] > 0))).all()
        places = np.rint(1000 * seen[:, 1:]).astype(int)
        assert (places[rows + 1] - places[rows] == [0, 1]).all()
        traced.extend(map(tuple, places[rows].tolist()))
        return learn(experience, step)

    run.learner.learn = trace
    play(run, game)
    run.close()
    assert len(set(traced)) == len(traced)
    assert {(episode, step) for episode in range(400) for step in range(Churn.LENGTH)} <= set(traced)
    assert set(run.logger.lengths) == {Churn.LENGTH}
    assert len(run.agents) <= 10
    assert score(run.folder.model, Churn) > 2.9
