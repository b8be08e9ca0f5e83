"""Demonstrations of the test games, recorded as `eval --record` does."""

import numpy as np

from dojo_bridge.evaluation.evaluate import play_game
from dojo_bridge.evaluation.watchers import DemoRecorder
from dojo_sims.game import Actions


class KnowsTheKind:
    """The best player of `Cue`, `Recall`, `Aim` and `AimAndPick`."""

    def __init__(self, game):
        self.game = game

    def act(self, spec, deciding, starting):
        kinds = self.game.kinds[:, None].copy()
        return Actions(np.float32(kinds - 0.5)[:, : spec.continuous_size], kinds[:, : len(spec.branches)])


def record(game_class, folder, player=KnowsTheKind, episodes=64):
    """`player` makes a policy for the game, or is "scripted"."""
    game, recorder = game_class(8, seed=7), DemoRecorder()
    play_game(player if player == "scripted" else player(game), game, episodes=episodes, watchers=[recorder])
    recorder.save(path := folder / "shown here.demo")
    return str(path)


def small(**keys):
    """The keys of a signal with a network that tests can afford."""
    return {"network_settings": {"hidden_units": 16, "num_layers": 1, "normalize": True}, **keys}


def all_signals(demo_path):
    gail = small(demo_path=demo_path, use_actions=True, use_vail=True)
    return {"extrinsic": {}, "curiosity": small(), "rnd": small(), "gail": gail}
