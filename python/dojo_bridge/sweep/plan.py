"""Reading a sweep file."""

from collections.abc import Mapping
from contextlib import closing
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from dojo_bridge.envs.options import STOCK_SETTINGS, SceneOptions
from dojo_bridge.envs.ports import MOST_PLAYERS, claimed_ports
from dojo_bridge.envs.probing import parameters_read
from dojo_bridge.evaluation.entrants import BASELINES, TRAINING_ONLY
from dojo_bridge.evaluation.match import find_roster
from dojo_bridge.evaluation.options import EvaluationOptions
from dojo_bridge.model_check.fit import misfits
from dojo_bridge.model_check.model import Model
from dojo_bridge.sweep.record import (
    TRIALS_OWN,
    Choice,
    EarlyStop,
    EvaluationSettings,
    Plan,
    Span,
    combinations,
)
from dojo_bridge.sweep.space import read_space
from dojo_sims.game import Game
from dojo_trainers.config.auto import AUTO
from dojo_trainers.config.keys import PARAMETERS
from dojo_trainers.config.run_config import RunConfig, read_config
from dojo_trainers.config.samplers import ConstantSampler
from dojo_trainers.config.stock import read_config_file
from dojo_trainers.config.yaml_file import read_yaml
from dojo_trainers.core.errors import DojoError, did_you_mean
from dojo_trainers.validation import Count, PositiveCount, Settings

MOST_TRIALS = 10_000
SCORING_SEED = 1_000_003  # the same episodes for every model, and not those of a likely training seed


class SweepFile(Settings):
    config: str
    behavior: str | None = None
    search: dict[str, Any] = {}  # noqa: RUF012 (pydantic copies it)
    candidates: PositiveCount | None = None
    seeds: Annotated[list[Annotated[Count, Field(lt=2**31)]], Field(min_length=1)]
    evaluation: EvaluationSettings = EvaluationSettings()
    stop_early: EarlyStop | None = None


def read_plan(path: Path, flags: Mapping[str, Any], on_cluster: bool = False) -> Plan:
    """`flags` describe the scene, by the names of their settings. They win over the base config."""
    file = SweepFile.parse(read_yaml(path), path.stem)
    if len(set(file.seeds)) < len(file.seeds):
        raise DojoError("seeds holds the same seed twice.")
    config = read_config_file(path.parent / file.config)
    options = read_config(config, {name: flags[name] for name in flags.keys() & STOCK_SETTINGS})
    for key in ("resume", "load_model", "inference", "initialize_from"):
        if getattr(options.checkpoint_settings, key):
            raise DojoError(f"Every trial trains from the start. Remove checkpoint_settings.{key}.")
    options.refuse_unsupported()

    scene = _checked_scene(flags, options)
    behavior = _behavior(file.behavior, scene, options)
    settings = options.behavior(behavior)
    space = read_space(file.search, options, behavior)
    self_play = settings.self_play is not None or any(key.startswith("self_play") for key in space)
    if settings.trainer_type == AUTO and scene.sim:  # which chooses self-play itself
        self_play |= _has_teams(_started_game(scene))
    elif settings.trainer_type == AUTO and not (self_play or file.evaluation.opponent or on_cluster):
        self_play = _build_has_teams(scene, behavior)
    if self_play and file.stop_early:
        raise DojoError("stop_early compares training rewards, which in self_play rank nothing. Remove it.")
    opponent = file.evaluation.opponent or ("random" if self_play else None)
    opponent_file = None if opponent is None or opponent in BASELINES else (path.parent / opponent).resolve()
    if opponent is not None:
        _check_opponent(opponent, opponent_file, scene)
    candidates = _candidate_count(file, space)
    if file.stop_early:
        _check_early_stop(file.stop_early, candidates, space, options, behavior)
    parameters = _scoring_parameters(file.evaluation.parameters, space, scene, options)
    plan = Plan(
        config=config,
        behavior=behavior,
        search=space,
        candidates=candidates,
        seeds=file.seeds,
        scene=scene,
        evaluation=file.evaluation.model_copy(
            update={"parameters": parameters, "opponent": str(opponent_file) if opponent_file else opponent}
        ),
        stop_early=file.stop_early,
        opponent_file=sha256(opponent_file.read_bytes()).hexdigest() if opponent_file else None,
    )
    scoring_options(plan, Path())  # which may refuse a setting that training takes
    return plan


def scoring_options(plan: Plan, model: Path, **ports: int) -> EvaluationOptions:
    """For one copy of the scene in which the trials train, with the same parameters for every model."""
    scene = plan.scene
    settings = scene.model_dump(include=set(scene.changed).difference(scene.idle, EvaluationOptions.fixed))
    rules = {"behavior": plan.behavior, "seed": SCORING_SEED, "default_parameters": True}
    return EvaluationOptions.of({**settings, **ports, **rules, **dict(plan.evaluation), "models": [model]})


def _check_opponent(opponent: str, file: Path | None, scene: SceneOptions) -> None:
    """Refuses one that cannot play, before the first trial has trained."""
    model = None if file is None else Model(file)
    if not scene.sim:
        return
    if not _has_teams(game := _started_game(scene)):
        raise DojoError(f"self_play and evaluation.opponent need two teams, and {scene.sim} has one.")
    if opponent == "scripted":
        game.scripted_actions()
    if model is not None and (found := misfits(model, game.spec)):
        raise DojoError(f"{file} does not fit '{game.spec.behavior}'. {' '.join(found)}")


def _started_game(scene: SceneOptions) -> Game:
    game = scene.open_games().games[0]
    game.reset()
    return game


def _has_teams(game: Game) -> bool:
    return len(set(game.teams.tolist())) > 1


def _build_has_teams(scene: SceneOptions, behavior: str) -> bool:
    """Starts one player for a moment."""
    with claimed_ports(1) as port, closing(scene.replace(num_envs=1, base_port=port).open()) as environment:
        return bool(find_roster(environment, behavior, ()).opposing)


def _checked_scene(flags: Mapping[str, Any], options: RunConfig) -> SceneOptions:
    scene = SceneOptions.of(flags, options)
    if scene.in_editor:
        raise DojoError("Give either --sim or --env (env_path). One Editor cannot serve many trials.")
    if name := min(scene.idle.keys() & flags, default=None):
        raise DojoError(f"{scene.idle[name].option(name)} needs --env.")
    if scene.num_envs > MOST_PLAYERS:
        raise DojoError(f"num_envs should be from 1 to {MOST_PLAYERS} in a sweep, not {scene.num_envs}.")
    player = scene.env_path and Path(scene.env_path).absolute()
    return SceneOptions.of(scene.model_dump(exclude=set(TRIALS_OWN)) | {"env_path": player})


def _behavior(named: str | None, scene: SceneOptions, options: RunConfig) -> str:
    """The one whose settings are searched and whose model is scored."""
    known = list(options.behaviors)
    if scene.sim:
        played = scene.open_games().games[0].spec.behavior
        if named not in (None, played):
            raise DojoError(f"The behavior of {scene.sim} is '{played}', not '{named}'.")
        named = played
    if named is None:
        if len(known) != 1:
            raise DojoError("Say in the sweep file which behavior to search and score: `behavior: NAME`.")
        return known[0]
    if named not in known and not options.default_settings:
        raise DojoError(
            f"The base config has no behavior '{named}', only {', '.join(known)}.{did_you_mean(named, known)}"
        )
    return named


def _candidate_count(file: SweepFile, space: Mapping[str, Choice | Span]) -> int:
    if file.candidates is None and any(isinstance(each, Span) for each in space.values()):
        raise DojoError("search has a range, so say how many values to try: `candidates: N`.")
    count = file.candidates or int(combinations(space))
    if count > combinations(space):
        raise DojoError(
            f"candidates is {count}, and search holds only {combinations(space):.0f} different ones."
        )
    if count * len(file.seeds) > MOST_TRIALS:
        raise DojoError(
            f"That makes {count * len(file.seeds):,} trials, and the most is {MOST_TRIALS:,}. "
            "Set fewer candidates or seeds."
        )
    return count


def _check_early_stop(
    rule: EarlyStop,
    candidates: int,
    space: Mapping[str, Choice | Span],
    options: RunConfig,
    behavior: str,
) -> None:
    if rule.after_candidates >= candidates:
        raise DojoError(
            f"stop_early would stop nothing: it waits for {rule.after_candidates} candidates "
            f"(after_candidates), and there are {candidates}."
        )
    longest = {}
    if lengths := space.get("max_steps"):
        longest["max_steps"] = max(lengths.options) if isinstance(lengths, Choice) else lengths.high
    settings = options.settings_with(behavior, longest)
    for key, steps in ("after_steps", rule.after_steps), ("summary_freq", settings.summary_freq):
        if steps >= settings.max_steps:
            raise DojoError(
                f"stop_early would stop nothing: {key} {steps} is not below max_steps {settings.max_steps}."
            )


def _scoring_parameters(
    given: Mapping[str, float], space: Mapping[str, Choice | Span], scene: SceneOptions, options: RunConfig
) -> dict[str, float]:
    """Every model is scored in the same game: that of the base config's last lessons."""
    parameters, written = dict(given), options.environment_parameters
    inherited = {name: entry for name, entry in written.items() if name not in TRAINING_ONLY}
    if scene.sim:  # the base config may serve other games too
        searched = [key.removeprefix(PARAMETERS) for key in space if key.startswith(PARAMETERS)]
        scene.require_parameters([*given, *searched])
        read = parameters_read(scene.open_games(), set(inherited))
        inherited = {name: entry for name, entry in inherited.items() if name in read}
    for name, entry in inherited.items():
        sampler = entry.curriculum[-1].value
        if isinstance(sampler, ConstantSampler):
            parameters.setdefault(name, sampler.value)
        elif name not in given:
            raise DojoError(
                f"The base config draws {name} at random. Give the value at which to score the models "
                f"as evaluation.parameters.{name}."
            )
    return parameters
