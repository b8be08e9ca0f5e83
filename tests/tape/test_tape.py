"""When a function is taped, what a tape follows, and how it says that it does not."""

import gc
import weakref
from copy import deepcopy
from dataclasses import replace
from itertools import accumulate
from types import MethodType
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from torch import nn

from dojo_trainers import tape
from dojo_trainers.algorithms.auto import Auto
from dojo_trainers.algorithms.off_policy import OffPolicyLearner
from dojo_trainers.algorithms.optimiser import Optimiser
from dojo_trainers.core.spec import BehaviorSpec, Sensor
from dojo_trainers.experience import NO_GROUP, membership
from dojo_trainers.tape import formulas, repeated, taped, taped_by_rows
from dojo_trainers.tape.machine_code import MachineCode
from dojo_trainers.tape.picks import Picks
from tests.networks.actors import (
    CAMERA,
    ENTITIES,
    GOAL,
    MEMORY,
    VECTOR,
    decide,
    new_learner,
    random_experience,
    random_masks,
    random_observations,
)

NETWORKS = {
    "vector": ((VECTOR,), {"network": {"normalize": True}, "max_grad_norm": 0.1}),
    "other sensors": ((ENTITIES, GOAL, VECTOR), {"layer_norm": True, "activation": "gelu"}),
    "camera": ((CAMERA, Sensor("screen", (4, 20, 20))), {"bfloat16": False}),
    "bfloat16": ((Sensor("screen", (4, 20, 20)),), {"bfloat16": True}),
    "memory": ((VECTOR,), {"network": MEMORY}),
    "own encoder": ((VECTOR,), {"custom_encoders": {"vector": "tests.networks.encoders:WithSpareParts"}}),
}
TRAINERS = {
    "dqn": {"buffer_init_steps": 0, "steps_per_update": 4, "dueling": True},
    "fast_ppo": {"num_epoch": 2, "clip_value": True},
    "fast_sac": {"buffer_init_steps": 0, "steps_per_update": 4},
}


@pytest.fixture(autouse=True)
def log(caplog):
    caplog.set_level("INFO", tape.__name__)


def eager_experience(actor, monkeypatch):
    """A tape of acting draws random numbers for the rows that pad a batch too."""
    with monkeypatch.context() as patch:
        patch.setenv(tape.SWITCH, "1")
        return random_experience(deepcopy(actor), [16, 8])


@pytest.mark.parametrize("network", NETWORKS)
@pytest.mark.parametrize("trainer_type", TRAINERS)
def test_learning_and_acting_are_the_same_with_tapes(trainer_type, network, plays, monkeypatch, caplog):
    sensors, keys = NETWORKS[network]
    spec = BehaviorSpec(sensors, 0 if trainer_type == "dqn" else 2, (3, 2))

    def history():
        learner = new_learner(
            trainer_type, spec, batch_size=8, learning_rate=1e-3, **keys, **TRAINERS[trainer_type]
        )
        random, told, learned_from_tapes = np.random.default_rng(0), [], 0
        first_weights = learner.optimiser.weights.clone()
        for step in (100, 900):  # the schedules move in between
            experience, before = eager_experience(learner.actor, monkeypatch), len(plays)
            told += learner.learn(experience, step).values()
            learned_from_tapes += len(plays) - before
            for epsilon in (0.9, 0.1, 0.5, None):
                seen, masks = random_observations(spec, 8, random), random_masks(spec, 8, random)
                told += [
                    each for part in decide(learner.actor, seen, masks, epsilon=epsilon) for each in part.flat
                ]
        return told, learner.optimiser.weights - first_weights, learned_from_tapes

    told, change, learned_from_tapes = history()
    assert bool(learned_from_tapes) == (network not in ("own encoder", "bfloat16"))
    assert (len(plays) > learned_from_tapes) == (network != "own encoder")
    assert "other results" not in caplog.text
    monkeypatch.setenv(tape.SWITCH, "1")
    plays.clear()
    eager_told, eager_change, _ = history()
    assert not plays
    assert f"Actor.decide runs in PyTorch, as {tape.SWITCH} is set." in caplog.messages
    assert told == pytest.approx(eager_told, rel=2e-3, abs=2e-4)
    assert (change - eager_change).norm() < 0.02 * eager_change.norm()


@pytest.mark.parametrize("trainer_type", TRAINERS)
@pytest.mark.parametrize("keys", [{}, {"layer_norm": True, "activation": "relu", "max_grad_norm": 1}])
def test_a_whole_update_of_a_plain_network_is_machine_code(trainer_type, keys, plays, monkeypatch):
    spec = BehaviorSpec((VECTOR,), 0 if trainer_type == "dqn" else 2, (3, 2))
    learner = new_learner(trainer_type, spec, batch_size=8, **keys, **TRAINERS[trainer_type])
    learner.learn(eager_experience(learner.actor, monkeypatch), 100)
    assert {name for program in plays for name in program.left_to_pytorch} == set()
    assert plays


@pytest.mark.parametrize("keys", [{}, {"smoothness": 1}])
def test_a_round_of_auto_in_one_go_learns_what_single_updates_do(keys, plays, monkeypatch, caplog):
    def history(make_updates):
        learner = new_learner("auto", BehaviorSpec((VECTOR,), 2, (3, 2)), **keys)
        experience = eager_experience(learner.actor, monkeypatch)
        alone = membership(experience.row_count, NO_GROUP, 0, experience.positions, 0)
        rows = experience.rows._replace(membership=alone)
        learner.learn(replace(experience, rows=rows, under_way=np.zeros(2, bool)), 100)  # too short to update
        before = learner.optimiser.weights.clone()
        statistics = make_updates(learner, 6, len(experience.step_rows))
        return statistics, learner.updates, learner.optimiser.weights - before

    *told, change = history(Auto.make_updates)
    assert len(plays) == 1
    assert "other results" not in caplog.text
    monkeypatch.setenv(tape.SWITCH, "1")
    *eager_told, eager_change = history(OffPolicyLearner.make_updates)
    torch.testing.assert_close(told, eager_told, rtol=2e-3, atol=2e-4)
    assert (change - eager_change).norm() < 0.02 * eager_change.norm()


def test_a_tape_follows_weights_and_is_kept_to_its_own_shapes_and_plain_values(plays, caplog):
    layer = nn.Linear(1, 1, bias=False).requires_grad_(False)

    @taped
    def scaled(layer, values, factor):
        return {"sum": factor * layer(values).sum() / len(values)}

    for weight in range(1, 5):
        layer.weight.fill_(weight)
        for rows, factor in (2, 1.0), (3, 1.0), (2, 10.0):
            assert scaled(layer, torch.ones(rows, 1), factor) == {"sum": weight * factor}
    assert len(plays) == 6
    assert caplog.messages == ["Linear.scaled runs as machine code."]


def test_a_few_tapes_serve_any_number_of_rows(plays):
    layer, random = nn.Linear(3, 2).requires_grad_(False), np.random.default_rng(0)
    function = taped_by_rows(lambda layer, values, shift: [layer(values) + shift, values.argmax(1)])
    for rows in random.integers(0, 100, 400):
        values, shift = random.random((rows, 3), np.float32), np.array(rows, np.float32)
        sums, places = function(layer, torch.from_numpy, values, shift)
        np.testing.assert_allclose(sums, layer(torch.from_numpy(values)) + rows, rtol=1e-5, atol=1e-6)
        assert np.array_equal(places, values.argmax(1))
    assert len(plays) > 300
    assert len(set(plays)) <= 15


@pytest.mark.parametrize("left_to_pytorch", [False, True])
def test_repeated_calls_get_their_own_rows_in_their_order(plays, left_to_pytorch):
    def add(counter, values, flags, factor):
        counter.total.mul_(factor).add_((values * flags).sum())
        return {"total": counter.total.flip(0) if left_to_pytorch else counter.total.clone(), "flags": flags}

    counter = nn.Identity()
    counter.register_buffer("total", torch.zeros(1))
    values, flags, rows = torch.rand(30, 11), torch.rand(30, 11) < 0.5, torch.randint(30, (40, 3)).int()
    results = repeated(
        MethodType(taped(add), counter), Picks(values, rows), Picks(flags, rows), torch.tensor(0.5)
    )
    totals = list(
        accumulate((values * flags)[rows].sum((1, 2)).tolist(), lambda total, more: total / 2 + more)
    )
    assert results["total"].flatten().tolist() == pytest.approx(totals, rel=1e-5)
    assert results["flags"].equal(flags[rows])
    assert len(plays) > 30 if left_to_pytorch else len(plays) == 2  # before and after the check at call 18


def test_results_stay_as_they_were_given(plays):
    layer, doubled = nn.Identity(), taped(lambda layer, values: [2 * values])
    assert [doubled(layer, torch.tensor(float(value)))[0] for value in range(6)] == [0, 2, 4, 6, 8, 10]
    assert len(plays) == 4


def test_a_tape_draws_the_random_numbers_that_pytorch_would_and_never_winds_them_back(plays):
    def noisy(layer, values):
        return [values + torch.randn_like(values), torch.rand_like(values)]

    histories = []
    for function in (noisy, taped(noisy)):
        torch.manual_seed(0)
        layer = nn.Identity()
        histories.append([[*function(layer, torch.zeros(20)), torch.rand(1)] for _ in range(30)])
    torch.testing.assert_close(*histories, rtol=0, atol=0)
    assert len(plays) > 20


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda layer, values: [values + layer.stranger], "no argument, parameter or buffer"),
        (lambda layer, values: [layer.stranger], "no argument, parameter or buffer"),
        (lambda layer, values: [values + torch.tensor(layer.number)], "no argument, parameter or buffer"),
        (lambda layer, values: [values + values.sum().item()], "looks at the value"),
        (lambda layer, values: [values * 2 if values.sum() > 0 else values * 3], "looks at the value"),
        (lambda layer, values: [values + len(values[values > 0])], "depends on the values"),
        (lambda layer, values: [values + len((values > 0).nonzero())], "depends on the values"),
        (lambda layer, values: [values + len(torch.where(values > 0)[0])], "depends on the values"),
        (lambda layer, values: [values + torch.randint(1, (1,))], "random numbers with randint"),
        (lambda layer, values: [values + 1, layer.number], "returns a Python number"),
        (lambda layer, values: [values.mul_(2) + 1], "changes an argument"),
    ],
)
@pytest.mark.parametrize("mode", [torch.inference_mode, torch.enable_grad])
def test_a_function_that_a_tape_would_get_wrong_is_never_taped(function, reason, mode, plays, caplog):
    layer, wrapped = nn.Identity(), taped(function)
    for value in (1.0, 2.0, 3.0, -4.0):
        layer.stranger, layer.number = torch.tensor(value), value
        given, expected = torch.tensor([value]), torch.tensor([value])
        with mode():
            assert wrapped(layer, given) == function(layer, expected)
        assert given == expected
    assert not plays
    [message] = caplog.messages
    assert reason in message


def test_results_keep_their_gradient(plays):
    layer, function = nn.Linear(1, 1), taped(lambda layer, values: [layer(values)])
    assert all(function(layer, torch.ones(1))[0].requires_grad for _ in range(4))


def test_a_number_in_python_is_frozen_until_the_next_check_which_warns_and_ends_the_tape(plays, caplog):
    layer, function = nn.Identity(), taped(lambda layer, values: [values * layer.factor])
    results = []
    for call in range(1, 31):
        layer.factor = 1.0 if call < 5 else 2.0
        results += function(layer, torch.ones(()))
    assert results == [1] * 17 + [2] * 13  # it is made at call 2, and checked again at call 18
    assert "It may read a value in Python that changes" in caplog.records[-1].message
    assert caplog.records[-1].levelname == "WARNING"


@pytest.mark.parametrize("formula", ["silu", "silu_backward", "adam"])
def test_a_wrong_tape_is_never_played_and_moves_no_weight(plays, monkeypatch, caplog, formula):
    def weights_after_learning():
        learner = new_learner("fast_ppo", BehaviorSpec((VECTOR,), 2), batch_size=8)
        learner.learn(eager_experience(learner.actor, monkeypatch), 100)
        return learner.optimiser.weights

    monkeypatch.setitem(formulas.ELEMENTWISE, formula, lambda first, *_: first)
    if formula == "adam":
        monkeypatch.setattr(formulas, "adam", lambda weight, _, mean, square, *others: (weight, mean, square))
    weights = weights_after_learning()
    assert not plays
    assert "Ppo.update runs in PyTorch, as its tape gives other results" in caplog.text
    monkeypatch.setenv(tape.SWITCH, "1")
    assert weights.equal(weights_after_learning())


@pytest.mark.parametrize("name", ["log_std", "layers.0.weight"])
def test_a_tape_that_steps_two_weights_the_wrong_way_is_never_played(plays, monkeypatch, caplog, name):
    def execute_wrongly(program):
        before = two.clone()
        execute(program)
        two.copy_(2 * before - two)

    network = {"hidden_units": 128, "num_layers": 2}
    learner = new_learner("fast_ppo", BehaviorSpec((VECTOR,), 2), batch_size=8, network=network)
    [two] = (
        each.detach().view(-1)[:2] for key, each in learner.actor.named_parameters() if key.endswith(name)
    )
    execute = MachineCode._execute
    monkeypatch.setattr(MachineCode, "_execute", execute_wrongly)
    learner.learn(eager_experience(learner.actor, monkeypatch), 100)
    assert not plays
    assert "Ppo.update runs in PyTorch, as its tape gives other results" in caplog.text


@pytest.mark.parametrize("seed", range(3))
def test_a_gradient_that_is_only_rounding_error_is_no_reason_to_drop_a_tape(plays, caplog, seed):
    """As in a game without chance, once its values are learned."""

    @taped
    def update(learner, inputs, targets):
        loss = (learner.network(inputs) - targets).square().mean()
        learner.optimiser.minimise(loss, 1e-3)
        return [loss.detach()]

    torch.manual_seed(seed)
    learner, inputs = nn.Module(), torch.eye(2).repeat(64, 1)
    learner.network = nn.Sequential(nn.Linear(2, 128), nn.SiLU(), nn.Linear(128, 4))
    learner.optimiser = Optimiser(learner.network.parameters())
    for _ in range(20):
        update(learner, inputs, deepcopy(learner.network).double()(inputs.double()).float().detach())
    assert "other results" not in caplog.text
    assert len(plays) > 14


@pytest.mark.parametrize("seed", range(3))
def test_a_tie_that_rounding_breaks_is_no_reason_to_drop_a_tape(plays, caplog, seed):
    """Each action sums the same numbers, in another order."""
    torch.manual_seed(seed)
    layer, best = nn.Linear(128, 8, bias=False), taped(lambda layer, values: [layer(values).argmax(1)])
    layer.weight.data = layer.weight[0].detach()[torch.rand(8, 128).argsort()]
    for _ in range(20):
        best(layer, torch.rand(()).expand(4, 128).contiguous())
    assert "other results" not in caplog.text
    assert len(plays) > 14


@pytest.mark.parametrize(
    "broken",
    [
        "dojo_trainers.tape.recording._dispatch_mode",
        "dojo_trainers.tape.recording.Recording._note",
        "torch._C._dispatch_has_kernel_for_dispatch_key",
        "dojo_trainers.tape.program.Program.run",
        "dojo_trainers.tape.program.Program.run_rows",
        "dojo_trainers.tape.machine_code.MachineCode.repeat",
    ],
)
def test_any_failure_of_a_tape_means_pytorch_and_loses_or_doubles_no_call(plays, monkeypatch, caplog, broken):
    def add(counter, values):
        return [counter.total.add_(values.sum()).clone()]

    monkeypatch.setattr(broken, Mock(side_effect=AttributeError("moved")))
    counter, once, by_rows = nn.Identity(), taped(add), taped_by_rows(lambda _, values: [2 * values])
    counter.register_buffer("total", torch.zeros(()))
    assert [once(counter, torch.ones(()))[0] for _ in range(4)] == [1, 2, 3, 4]
    picks = Picks(torch.ones(1), torch.zeros(4, 1, dtype=torch.int64))
    assert repeated(MethodType(taped(add), counter), picks)[0].tolist() == [5, 6, 7, 8]
    assert [by_rows(counter, torch.from_numpy, np.ones(1, np.float32))[0] for _ in range(4)] == [2] * 4
    assert "its tape failed with AttributeError('moved')" in caplog.text


def test_a_functions_own_error_is_raised_from_the_call_that_is_recorded(plays):
    layer, function = nn.Identity(), taped(lambda layer, values: [values / (1 // layer.divisor)])
    layer.divisor = 1
    function(layer, torch.ones(()))
    layer.divisor = 0
    with pytest.raises(ZeroDivisionError):
        function(layer, torch.ones(()))


def test_a_function_goes_on_in_pytorch_if_it_cannot_be_compiled(plays, monkeypatch, caplog):
    monkeypatch.setattr("dojo_trainers.tape.machine_code.addresses_of", Mock(side_effect=OSError("no LLVM")))
    layer, doubled = nn.Identity(), taped(lambda layer, values: [2 * values])
    assert [doubled(layer, torch.tensor(float(value)))[0] for value in range(4)] == [0, 2, 4, 6]
    [message] = caplog.messages
    assert "its tape failed with OSError('no LLVM')" in message


def test_tapes_do_not_keep_their_module_alive(plays):
    layer, function = nn.Linear(1, 1), taped(lambda layer, values: [layer(values).detach()])
    for _ in range(3):
        function(layer, torch.ones(1))
    assert plays
    reference = weakref.ref(layer)
    del layer
    gc.collect()
    assert reference() is None
