"""Configs for the games of these tests."""

from dojo_trainers.config.run_config import read_config
from dojo_trainers.curriculum import Curricula
from tests.runs.games import SIDES, Side
from tests.training import quick_entry


def config_of(entries, **sections):
    """`entries` are by game."""
    return {"behaviors": {game.spec.behavior: entry for game, entry in entries.items()}, **sections}


def side_config(trainer="dqn", **keys):
    return config_of({Side: quick_entry(trainer, **keys)})


def every_trainer(games=SIDES, **keys):
    return config_of({game: quick_entry(trainer, **keys) for trainer, game in games.items()})


def curriculum(*pays, behavior="Side", **criteria):
    """`environment_parameters` with a lesson for each pay. All but the last end by `criteria`."""
    lessons = [{"name": f"Pays{pay}", "value": pay} for pay in pays]
    for lesson in lessons[:-1]:
        lesson["completion_criteria"] = {"behavior": behavior, **criteria}
    return {"environment_parameters": {"pay": {"curriculum": lessons}}}


def curricula_in(lesson):
    """Two lessons of `pay`, of which a run is in this one."""
    config = read_config(side_config() | curriculum(1.0, 2.0, threshold=0.5))
    return Curricula(config.environment_parameters, 0, {"pay": lesson})
