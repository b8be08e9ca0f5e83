"""The games by name, and how a model is scored on one."""

from importlib import import_module
from pathlib import Path
from typing import Any

from dojo_bridge.evaluation.evaluate import play_game
from dojo_bridge.evaluation.policies import ModelPolicy, RandomPolicy
from dojo_bridge.model_check.model import Model

HALVES = {
    "tuning": (
        *("push_block", "food_collector", "reacher", "wall_jump", "ball_hard", "bouncer", "match3"),
        *("roller", "jumper", "tiles", "parking", "pong", "shooter", "battleship", "knight", "blocks"),
        *("basic", "vector_grid", "mines", "kart", "courier", "golf"),
    ),
    "reporting": ("tennis", "penguin", "lander", "snake", "crossing", "pellets"),
}
PUBLISHED_MARKS = {"hallway": 0.7}  # in neither half: it needs memory, which the defaults lack
GAMES = (*HALVES["tuning"], *HALVES["reporting"], *PUBLISHED_MARKS)

EPISODES = 128
# Fewer where each is long and has many rewards, and more where luck outweighs what is learned.
OWN_EPISODES = {
    "food_collector": 40,
    "reacher": 20,
    "tiles": 512,
    "vector_grid": 512,
    "courier": 256,
    "golf": 512,
    "battleship": 512,
    "knight": 512,
    "mines": 2048,
    "penguin": 64,
    "lander": 256,
    "crossing": 512,
    "pellets": 256,
}
SCORING_SEED = 1000  # which no training uses


def sim(game: str) -> str:
    return f"benchmarks.suite.{game}:{game.title().replace('_', '')}"


def game_class(game: str) -> Any:
    module, _, name = sim(game).partition(":")
    return getattr(import_module(module), name)


def tuned_config(game: str) -> Path:
    """Unity's own, which only the twins of its examples have."""
    return Path(__file__).with_name(f"{game}.yaml")


def score(game: str, model: Path | None, deterministic: bool = False) -> float:
    """The mean reward of a model, or of random play, with one episode for each of many agents."""
    episodes = OWN_EPISODES.get(game, EPISODES)
    made = game_class(game)(episodes, SCORING_SEED)
    policy = ModelPolicy(Model(model, SCORING_SEED), deterministic) if model else RandomPolicy(SCORING_SEED)
    return play_game(policy, made, episodes=episodes, max_steps=getattr(made, "longest_episode", None)).mean
