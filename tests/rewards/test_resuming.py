"""Signals in checkpoints: kept, added, dropped and changed."""

from pathlib import Path

import pytest
import yaml

from dojo_sims.catalog import make_game
from dojo_trainers.results.checkpoint import Checkpoint
from tests.rewards.demos import all_signals, record, small
from tests.tasks import Cue
from tests.training import TRAINERS, play, quick_entry, start

STORED = Path(__file__).parents[1] / "stored/0.1.0"


def trained(trainer, folder, max_steps, resume=False, **keys):
    """The tensors with which the run began, and those that it saved."""
    game = Cue(32, 0)
    entry = quick_entry(trainer, max_steps=max_steps, **keys)
    run = start(game, entry, folder, resume=resume, seed=max_steps)
    first = Checkpoint.of(run.learner, "Cue", trainer, run.step).tensors
    updates = run.learner.updates
    play(run, game)
    run.close()
    assert run.learner.updates > updates
    return first, Checkpoint.read(run.folder.checkpoint).tensors


def kept(saved, loaded):
    return {name for name, tensor in saved.items() if name in loaded and tensor.equal(loaded[name])}


@pytest.mark.parametrize("trainer", TRAINERS)
def test_signals_are_added_resumed_and_dropped(trainer, tmp_path):
    path = record(Cue, tmp_path)
    keys = {"reward_signals": all_signals(path)}
    keys |= {"behavioral_cloning": {"demo_path": path, "num_epoch": 1}}
    _, plain = trained(trainer, tmp_path, 192)
    networks = {name for name in plain if not name.startswith("optimiser.")}

    loaded, saved = trained(trainer, tmp_path, 384, True, **keys)
    assert kept(plain, loaded) == networks
    loaded, saved_again = trained(trainer, tmp_path, 576, True, **keys)
    assert kept(saved, loaded) == saved.keys()
    assert {name.split(".")[1] for name in saved if name.startswith("signals.")} == {
        "curiosity",
        "rnd",
        "gail",
    }
    loaded, _ = trained(trainer, tmp_path, 768, True)
    assert loaded.keys() == plain.keys()
    assert kept(saved_again, loaded) == networks


def test_a_signal_of_another_size_starts_anew_and_the_others_go_on(tmp_path, caplog):
    signals = {"extrinsic": {"strength": 0}, "rnd": small(), "curiosity": small()}
    _, saved = trained("fast_ppo", tmp_path, 192, reward_signals=signals)
    signals = {"extrinsic": {}, "rnd": {"encoding_size": 8}, "curiosity": small()}
    loaded, _ = trained("fast_ppo", tmp_path, 384, True, reward_signals=signals)
    assert kept(saved, loaded) == {
        name for name in saved if not name.startswith(("signals.rnd", "optimiser."))
    }
    assert "The rnd signal has other settings" in caplog.text


@pytest.mark.parametrize(("trainer", "sim"), [("dqn", "maze"), ("fast_ppo", "ball"), ("fast_sac", "ball")])
def test_a_checkpoint_of_version_1_takes_a_signal(trainer, sim, tmp_path):
    [(behavior, entry)] = yaml.safe_load((STORED / f"{trainer}.yaml").read_text())["behaviors"].items()
    path = STORED / "results" / trainer / behavior / "checkpoint.pt"
    entry |= {"init_path": str(path), "reward_signals": {"extrinsic": {}, "rnd": small()}}
    learner, saved = start(make_game(sim), entry, tmp_path).learner, Checkpoint.read(path).tensors
    assert kept(saved, learner.state_dict()) == {name for name in saved if not name.startswith("optimiser.")}
