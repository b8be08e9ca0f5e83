"""Training a game in this process, with no mlagents and no wire, and scoring what it exports."""

from collections import defaultdict

import torch

from dojo_bridge.evaluation.evaluate import play_game
from dojo_bridge.evaluation.policies import ModelPolicy
from dojo_bridge.judging import Model
from dojo_bridge.training.behavior import Behavior, no_actions
from dojo_trainers.config.behavior import BehaviorSettings, parse_behavior
from dojo_trainers.curriculum import Curricula
from dojo_trainers.logs.logger import Logger
from dojo_trainers.results.folder import RunFolder
from dojo_trainers.run.run import Run
from dojo_trainers.run.start import Launch
from tests.device import DEVICE

# Settings with which each trainer learns a task of tests/tasks.py in a few thousand steps.
_ON_POLICY = {"batch_size": 64, "buffer_size": 128, "learning_rate": 0.01}
_OFF_POLICY = {"batch_size": 64, "buffer_size": 4000, "buffer_init_steps": 128, "learning_rate": 0.01}
QUICK = {
    "dqn": {**_OFF_POLICY, "steps_per_update": 8, "tau": 0.2},
    "reinforce": _ON_POLICY,
    "fast_ppo": _ON_POLICY,
    "fast_sac": {**_OFF_POLICY, "steps_per_update": 8, "tau": 0.2, "init_entcoef": 0.1},
}
TRAINERS = list(QUICK)
QUICK["fast_poca"] = _ON_POLICY  # it shares most with fast_ppo, so tests/groups tries it on fewer tasks
QUICK["auto"] = {"updates_per_step": 0.5}  # with no thread, a seed then repeats a run. See tests/auto


def quick_entry(trainer_type, *, gamma=0.9, network=None, **keys):
    """A behavior's entry for a config. `keys` go on top if they belong there, else into hyperparameters."""
    top = {key: keys.pop(key) for key in list(keys) if key in BehaviorSettings.model_fields}
    if trainer_type == "auto":  # as a config would give it, but for the thread
        top, network = {"threaded": False} | top, {"normalize": True} | (network or {})
    return {
        "trainer_type": trainer_type,
        "hyperparameters": QUICK[trainer_type] | keys,
        "network_settings": {"hidden_units": 16, "num_layers": 1} | (network or {}),
        "reward_signals": {"extrinsic": {"gamma": gamma}},
        "max_steps": 2000,
        **top,
    }


class ListLogger(Logger):
    """Keeps all that a run reports."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.statistics = defaultdict(list)
        self.rewards, self.lengths = [], []

    def add(self, name, value, *aggregation):
        self.statistics[name].append(value)

    def add_episodes(self, rewards, lengths):
        self.rewards += rewards.tolist()
        self.lengths += lengths.tolist()


def start(game, entry, folder, curricula=None, **launch):
    """A run for `game` that has made no step yet. `launch` takes seed, resume, training and device."""
    name, launch = game.spec.behavior, Launch(**launch)
    torch.set_num_threads(1)
    torch.manual_seed(launch.seed)
    settings, run_folder = parse_behavior(name, entry), RunFolder(folder, launch.resume)
    logger, curricula = ListLogger(name, settings, []), curricula or Curricula({}, launch.seed)
    return Run(name, game.spec, settings, launch, run_folder, logger, curricula)


def play(run, game, until=None):
    """Plays until the run is finished, or has made `until` steps."""
    behavior, tick = Behavior(run, game.spec), game.reset()
    behavior.forget(0)
    while not run.finished and (until is None or run.step < until):
        if tick.ended is not None:
            behavior.end(0, 0, tick.ended)
        asked = len(tick.deciding.agents)
        [actions] = behavior.decide([(0, 0, tick.deciding)]) if asked else [no_actions(game.spec, 0)]
        run.advance()
        tick = game.step(actions)


def train(game_class, entry, folder, agents=32, seed=0):
    """A finished and saved run. Its model is `run.folder.model`, and its statistics are in `run.logger`."""
    game = game_class(agents, seed)
    run = start(game, entry, folder, seed=seed, device=DEVICE)
    play(run, game)
    run.close()
    run.learner.cpu()  # where the tests look at it
    return run


def score(model_path, game_class, episodes=200, deterministic=True):
    """The mean reward of an exported model, in episodes that training never saw."""
    player = ModelPolicy(Model(model_path), deterministic)
    return play_game(player, game_class(50, seed=1000), episodes=episodes).mean
