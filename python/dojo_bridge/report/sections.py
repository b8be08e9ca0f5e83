"""Which sections a page has. To add one, make a `Section` and put it in the list."""

from collections.abc import Iterator, Sequence

from dojo_bridge.evaluation.watchers import is_maze
from dojo_bridge.model_check.fit import misfits
from dojo_bridge.model_check.model import Model
from dojo_bridge.report import embedding, maze, race
from dojo_bridge.report.page import Gallery, Picture, Section, Table
from dojo_bridge.report.probe import ModelProbe
from dojo_bridge.report.runs import StoredRun
from dojo_bridge.report.training import curves_section, settings_section
from dojo_sims.catalog import GAMES, make_game
from dojo_sims.game import Game
from dojo_sims.race import Race
from dojo_trainers.errors import DojoError

MOST_MODELS_PLAYED = 6  # for each behavior, as a map takes some seconds


def run_sections(
    runs: Sequence[StoredRun], *, sim: str | None = None, best: bool = False, play: bool = True
) -> list[Section]:
    """`sim` is a game to play the models in, besides the built-in ones."""
    behaviors = dict.fromkeys(run.behavior for run in runs)
    sims = {make_game(name, 1).spec.behavior: name for name in GAMES} if play else {}
    if sim:
        behavior = make_game(sim, 1).spec.behavior
        if behavior not in behaviors:
            raise DojoError(
                f"The behavior of {sim} is '{behavior}', and the runs have only {list(behaviors)}."
            )
        sims[behavior] = sim

    sections = []
    for behavior in behaviors:
        group = [run for run in runs if run.behavior == behavior]
        sections.append(curves_section(group))
        if behavior in sims:
            sections += _model_sections(group, sims[behavior], best, asked=sims[behavior] == sim)
        sections.append(settings_section(group))
    return sections


def _model_sections(runs: Sequence[StoredRun], sim: str, best: bool, asked: bool) -> Iterator[Section]:
    pictures: dict[tuple[str, str], list[Picture]] = {}
    notes = []
    for run in runs[:MOST_MODELS_PLAYED]:
        try:
            for heading, found in _portraits(run, sim, best, asked):
                pictures.setdefault(heading, []).extend(found)
        except DojoError as error:  # the curves of a run are worth seeing whatever became of its model
            notes.append(f"{run.name} is not shown. {error}")
    if pictures and len(runs) > MOST_MODELS_PLAYED:
        notes.append(f"Only the first {MOST_MODELS_PLAYED} runs were played.")

    behavior = runs[0].behavior
    for (title, introduction), found in pictures.items():
        parts: list[str | Table | Gallery] = [
            introduction,
            Gallery(found, large=introduction != maze.INTRODUCTION),
        ]
        yield Section(f"{behavior}: {title}", parts + notes)
        notes = []
    if notes:
        yield Section(f"{behavior}: models", notes)


def _portraits(
    run: StoredRun, sim: str, best: bool, asked: bool
) -> Iterator[tuple[tuple[str, str], list[Picture]]]:
    """Pictures of one model, each kind with its title and introduction."""
    game: Game = make_game(sim, 1)
    if found := misfits(Model(run.model(best)), game.spec):
        raise DojoError(f"It was not trained on the game {sim}. {found[0]}")
    policy = ModelProbe(run, best)
    if is_maze(game.spec):
        yield ("the policy", maze.INTRODUCTION), [maze.maze_picture(policy)]
        return
    if isinstance(game, Race):
        yield ("the driven line", race.INTRODUCTION), race.race_pictures(policy, game)
    sees = any(sensor.picture for sensor in game.spec.sensors)
    if asked or sees or (game.spec.branches and policy.has_q_values):
        crowd = make_game(sim, embedding.EPISODES)
        yield ("the hidden layer", embedding.INTRODUCTION), [embedding.embedding_picture(policy, crowd)]
