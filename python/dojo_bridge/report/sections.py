"""Which sections a page has. To add one, make a `Section` and put it in the list."""

from collections.abc import Collection, Iterator, Sequence
from itertools import zip_longest

from dojo_bridge.model_check.fit import misfits
from dojo_bridge.model_check.model import Model
from dojo_bridge.report import embedding
from dojo_bridge.report.games import GAME_VIEWS, ModelView
from dojo_bridge.report.page import Gallery, Picture, Section
from dojo_bridge.report.privacy import without_folders
from dojo_bridge.report.probe import ModelProbe
from dojo_bridge.report.runs import StoredRun
from dojo_bridge.report.scores import run_score
from dojo_bridge.report.seeds import by_experiment
from dojo_bridge.report.training import curves_section, settings_section
from dojo_sims.catalog import GAME_OF_BEHAVIOR, find_board, make_game
from dojo_trainers.core.errors import DojoError

MOST_MODELS_PLAYED = 6  # for each behavior, as a map takes some seconds
HIDDEN_LAYER = ModelView(
    "the hidden layer", embedding.INTRODUCTION, lambda probe, game: [embedding.embedding_picture(probe, game)]
)


def run_sections(
    runs: Sequence[StoredRun],
    *,
    sim: str | None = None,
    best: bool = False,
    play: bool = True,
    importable: Collection[str] = (),
) -> list[Section]:
    """`sim` is a game to play the models in, besides the built-in ones.

    `importable` are the custom encoders that the runs' checkpoints may import.
    """
    behaviors = dict.fromkeys(run.behavior for run in runs)
    sims = dict(GAME_OF_BEHAVIOR) if play else {}
    if sim:
        behavior = make_game(sim).spec.behavior
        if behavior not in behaviors:
            raise DojoError(
                f"The behavior of {sim} is '{behavior}', and the runs have only {list(behaviors)}."
            )
        sims[behavior] = sim

    sections = []
    for behavior in behaviors:
        group = [run for run in runs if run.behavior == behavior]
        scores = {run.name: score for run in group if (score := run_score(run, sims.get(behavior), best))}
        sections.append(curves_section(group, scores))
        if behavior in sims:
            probes = [ModelProbe(run, best, importable) for run in _first_seeds_first(group)]
            sections += _model_sections(probes, sims[behavior], asked=sims[behavior] == sim)
        sections.append(settings_section(group))
    return sections


def _first_seeds_first(runs: Sequence[StoredRun]) -> list[StoredRun]:
    """So that each experiment is among the few that are played."""
    return [run for turn in zip_longest(*by_experiment(runs).values()) for run in turn if run is not None]


def _model_sections(probes: Sequence[ModelProbe], sim: str, asked: bool) -> Iterator[Section]:
    pictures: dict[ModelView, list[Picture]] = {}
    notes = []
    for probe in probes[:MOST_MODELS_PLAYED]:
        try:
            for view, found in _model_pictures(probe, sim, asked):
                pictures.setdefault(view, []).extend(found)
        except DojoError as error:  # the curves of a run are worth seeing whatever became of its model
            notes.append(f"{probe.run.name} is not shown. {without_folders(str(error), probe.path.parent)}")
    if pictures and len(probes) > MOST_MODELS_PLAYED:
        notes.append(f"Only the first {MOST_MODELS_PLAYED} runs were played.")

    behavior = probes[0].run.behavior
    for view, found in pictures.items():
        yield Section(f"{behavior}: {view.title}", [view.introduction, Gallery(found, view.large), *notes])
        notes = []
    if notes:
        yield Section(f"{behavior}: models", notes)


def _model_pictures(probe: ModelProbe, sim: str, asked: bool) -> Iterator[tuple[ModelView, list[Picture]]]:
    game = make_game(sim)
    if found := misfits(Model(probe.path), game.spec):
        raise DojoError(f"It was not trained on the game {sim}. {found[0]}")
    for applies, view in GAME_VIEWS:
        if applies(game):
            yield view, view.draw(probe, make_game(sim, 1))
    if find_board(game.spec):  # too few states for a map
        return
    sees = any(sensor.picture for sensor in game.spec.sensors)
    if asked or sees or (game.spec.branches and probe.has_q_values):
        yield HIDDEN_LAYER, HIDDEN_LAYER.draw(probe, make_game(sim, embedding.EPISODES))
