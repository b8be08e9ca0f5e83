"""`export_policy`, judged by what the exported model does."""

import gymnasium
import numpy as np
import pytest
import torch
from torch import nn

import mlagents_dojo as dojo
from dojo_bridge.judging import Model
from dojo_bridge.model_check.model import as_floats
from dojo_sims.maze import BEST_ACTIONS, ONE_HOT, OPEN
from tests.api.games import Sensing, sim
from tests.unity.packages import each_package
from tests.unity.trials import Trial, run_trials


class Function(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.forward = function


def closed(game):
    with dojo.vector_env(sim=game, agents=4, seed=0) as envs:
        return envs


@pytest.mark.parametrize("gives", ["scores", "integers"])
def test_a_table_walks_the_maze_and_never_takes_a_masked_action(gives, tmp_path):
    table = nn.Linear(16, 4, bias=False)
    table.weight.data = torch.eye(4)[BEST_ACTIONS].T.contiguous()
    policy = table if gives == "scores" else nn.Sequential(table, Function(lambda scores: scores.argmax(1)))
    model = dojo.export_policy(policy, closed("maze"), tmp_path / "Mine.onnx")
    assert dojo.check(model, sim="maze").faults == []
    assert dojo.evaluate(model, sim="maze", episodes=2).rewards == pytest.approx([0.94] * 2)
    all_but_the_best = np.eye(4)[BEST_ACTIONS] == 0
    assert (Model(model).act([ONE_HOT], all_but_the_best).discrete[:, 0] != BEST_ACTIONS).all()


class Hybrid(nn.Module):
    """Never reads `things`."""

    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(76, 16), nn.BatchNorm1d(16), nn.Dropout(), nn.Linear(16, 7))

    def forward(self, seen):
        outputs = 5 * self.layers(torch.cat([seen["camera"].flatten(1) / 64 - 2, seen["echo"]], 1))
        return {"continuous": outputs[:, :2], "discrete": outputs[:, 2:]}


def test_a_module_sees_in_unity_what_it_saw_in_the_environment_and_is_left_as_it_was(tmp_path):
    torch.manual_seed(0)
    policy = Hybrid()
    policy.layers[1].eval()
    with dojo.vector_env(sim=sim(Sensing), agents=32, seed=0) as envs:
        seen, _ = envs.reset()
        state, masks = torch.get_rng_state(), envs.action_masks()
        model = dojo.export_policy(policy, envs, tmp_path / "Mine.onnx")
    assert torch.equal(state, torch.get_rng_state())
    assert [layer.training for layer in policy.layers] == [True, False, True, True]
    assert dojo.check(model, sim=sim(Sensing)).faults == []

    wanted = policy.eval()({name: torch.tensor(values).float() for name, values in seen.items()})
    continuous, discrete, *_ = Model(model).act(list(seen.values()), masks)
    np.testing.assert_allclose(continuous, wanted["continuous"].detach().clamp(-1, 1), atol=1e-4)
    assert 0 < (abs(continuous) == 1).mean() < 1
    assert discrete.tolist() == [[1 + choice, 0] for choice in wanted["discrete"][:, 1:3].argmax(1).tolist()]


@each_package
def test_unitys_own_engine_accepts_the_models_and_acts_alike(tmp_path, package):
    torch.manual_seed(0)
    choosing = nn.Sequential(nn.Linear(16, 4), Function(lambda scores: scores.argmax(1)))
    trials = {}
    for name, (game, policy) in {"hybrid": (sim(Sensing), Hybrid()), "integers": ("maze", choosing)}.items():
        with dojo.vector_env(sim=game, agents=16, seed=0) as envs:
            seen, _ = envs.reset()
            step = (
                ([ONE_HOT], OPEN)
                if game == "maze"
                else (list(map(as_floats, seen.values())), envs.action_masks())
            )
        content = dojo.export_policy(policy, envs, tmp_path / f"{name}.onnx").read_bytes()
        trials[name] = Trial(content, *envs.specs.values(), [step])
    for outcome in run_trials(trials, tmp_path, package).values():
        [in_unity], [wanted] = outcome.in_unity, outcome.in_onnxruntime()
        assert outcome.failed_checks == []
        assert in_unity.discrete.tolist() == wanted.discrete.tolist()
        np.testing.assert_allclose(in_unity.continuous, wanted.continuous, atol=1e-4)


@pytest.mark.parametrize(("algorithm", "game"), [("PPO", "maze"), ("DQN", "arcade"), ("SAC", "ball")])
def test_a_policy_of_stable_baselines_acts_as_its_predict_does(algorithm, game, tmp_path):
    import stable_baselines3

    with dojo.to_sb3(dojo.vector_env(sim=game, agents=16, seed=0)) as envs:
        kind = "CnnPolicy" if game == "arcade" else "MlpPolicy"
        small = {"n_steps": 4} if algorithm == "PPO" else {"buffer_size": 16}
        learner = getattr(stable_baselines3, algorithm)(kind, envs, seed=0, device="cpu", **small)
        seen = ONE_HOT if game == "maze" else envs.reset()
        model = Model(dojo.export_policy(learner.policy, envs, tmp_path / "Mine.onnx"))
    assert dojo.check(tmp_path / "Mine.onnx").notes == []  # so no engine objects
    continuous, discrete, *_ = model.act([seen], None)
    wanted, _ = learner.predict(seen, deterministic=True)
    np.testing.assert_allclose(continuous if game == "ball" else discrete[:, 0], wanted, atol=1e-5)


def test_stable_baselines_gets_last_observations_time_limits_episodes_and_masks():
    from tests.api.games import SEED, STEP, Counting

    with dojo.to_sb3(dojo.vector_env(sim=sim(Counting), agents=2)) as envs:
        envs.seed(8)
        assert envs.reset()[:, SEED].tolist() == [8, 8]
        steps = [envs.step(np.full((2, 1), 0.5)) for _ in range(3)]
    assert [ended.tolist() for _, _, ended, _ in steps] == [[False, False], [True, False], [False, True]]
    for info, cut_off, length in (steps[1][3][0], False, 2), (steps[2][3][1], True, 3):
        assert (info["TimeLimit.truncated"], info["terminal_observation"][STEP]) == (cut_off, length)
        assert (info["episode"]["l"], info["episode"]["r"]) == (length, 10 + length / 2)
    with dojo.to_sb3(dojo.vector_env(sim="maze", agents=2)) as envs:
        np.testing.assert_array_equal(envs.env_method("action_masks"), OPEN[[0, 0]])
    with pytest.raises(dojo.DojoError, match="these are both"):
        dojo.to_sb3(closed(sim(Sensing)))


@pytest.mark.parametrize(
    ("game", "function", "complaint"),
    [
        ("ball", lambda seen: seen[:, :3], r"shape \(5, 2\), not \(5, 3\)"),
        ("ball", lambda seen: (seen[:, :2], seen), "one tensor of actions, not a tuple"),
        ("ball", lambda seen: torch.randn_like(seen[:, :2]), "instead of a sample"),
        ("ball", lambda seen: seen[:, :2] if seen[0, 0] > 0 else -seen[:, :2], "disagrees with the network"),
        ("ball", lambda seen: torch.fft.fft(seen).real[:, :2], "cannot be exported"),
        ("maze", lambda seen: seen.argmax(1), "outside the branches"),
        (sim(Sensing), lambda seen: seen["echo"], "a dict with 'continuous' and 'discrete'"),
    ],
)
def test_a_policy_that_unity_would_not_repeat_is_refused(game, function, complaint, tmp_path):
    with pytest.raises(dojo.DojoError, match=complaint):
        dojo.export_policy(Function(function), closed(game), tmp_path / "Mine.onnx")
    assert list(tmp_path.iterdir()) == []


def test_a_wrapper_an_open_choice_of_behavior_and_an_existing_file_are_refused(tmp_path):
    policy, path = nn.Linear(8, 2), tmp_path / "Mine.onnx"
    with dojo.gym_env(sim="ball") as env, pytest.raises(dojo.DojoError, match="Unity runs no wrappers"):
        dojo.export_policy(policy, gymnasium.wrappers.NormalizeObservation(env), path)
    with dojo.parallel_env(sim=["ball", "maze"]) as game, pytest.raises(dojo.DojoError, match="behavior="):
        dojo.export_policy(policy, game, path)
    dojo.export_policy(policy, game, path, behavior="3DBall")
    with pytest.raises(dojo.DojoError, match="force=True"):
        dojo.export_policy(policy, env, path)
