"""All that one `eval` command plays: the model, then its baselines."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from dojo_bridge.evaluation.entrants import MOST_MODELS
from dojo_bridge.evaluation.live import open_unity
from dojo_bridge.evaluation.options import EvaluationOptions
from dojo_bridge.evaluation.policies import ModelPolicy, Policy, RandomPolicy, ScriptedPolicy
from dojo_bridge.evaluation.recording import DemoRecorder
from dojo_bridge.evaluation.result import EvaluationResult
from dojo_bridge.evaluation.score import Score
from dojo_bridge.evaluation.scorer import EpisodeScorer, Watcher
from dojo_bridge.evaluation.sim import open_game, play_game
from dojo_bridge.evaluation.watchers import PathWatcher, Video
from dojo_bridge.model_check.model import Model
from dojo_sims.game import Game
from dojo_trainers.config.samplers import ConstantSampler

DEFAULT_FRAMES_PER_SECOND = 10


def evaluate(arguments: EvaluationOptions) -> EvaluationResult:
    arguments.refuse_conflicts()
    policies: dict[str, Policy] = {}
    if arguments.model:
        policies["model"] = make_policy(arguments.model, arguments, arguments.seed)
    if arguments.random or (arguments.scripted and arguments.model):
        policies["random"] = RandomPolicy(arguments.seed)

    games: dict[str, Game] = {}
    if arguments.sim:  # a game for each policy, with one seed, so that all start alike
        new_game = partial(open_game, arguments.sim, arguments.agents, arguments.seed, arguments.behavior)
        if arguments.scripted:
            trial = new_game()
            trial.reset()
            trial.scripted_actions()  # a game that has no script says so now, not after the model's turn
            games["scripted"] = new_game()
        games |= {name: new_game() for name in policies}
        if arguments.scripted:
            policies["scripted"] = ScriptedPolicy(games["scripted"])

    path, video, recorder = PathWatcher(), Video(games.get(arguments.subject)), DemoRecorder()
    wanted: list[tuple[Watcher, object]] = [
        (path, True),
        (video, arguments.video),
        (recorder, arguments.record),
    ]
    watchers = {arguments.subject: [watcher for watcher, flag in wanted if flag]}
    with showing_progress(arguments.episodes * len(policies)) as on_episode:
        rules: dict[str, Any] = {
            "episodes": arguments.episodes,
            "max_steps": arguments.max_steps,
            "on_episode": on_episode,
        }
        if arguments.sim:
            play: Callable[..., Score] = partial(play_game, parameters=arguments.parameters, **rules)
            scores = {
                name: play(policy, games[name], watchers=watchers.get(name, ()))
                for name, policy in policies.items()
            }
        else:
            scores = _play_live(arguments, policies, watchers, rules)
    if arguments.video:
        video.save(arguments.video, arguments.fps or DEFAULT_FRAMES_PER_SECOND)
    if arguments.record:
        recorder.save(arguments.record)
    return EvaluationResult(arguments, scores, path.path)


def make_policy(name: str | Path, arguments: EvaluationOptions, seed: int) -> Policy:
    """`name` is a model's file, or the word random."""
    if name == "random":
        return RandomPolicy(seed)
    return ModelPolicy(Model(name, seed), arguments.deterministic, arguments.epsilon, seed)


def make_others(arguments: EvaluationOptions) -> dict[str, Policy]:
    """By behavior. Their seeds lie past those of the models, or they would all draw the same actions."""
    named = enumerate(arguments.others.items(), arguments.seed + 2 * MOST_MODELS)
    return {behavior: make_policy(name, arguments, seed) for seed, (behavior, name) in named}


def _play_live(
    arguments: EvaluationOptions, policies: dict[str, Policy], watchers: dict[str, list[Watcher]], rules: dict
) -> dict[str, Score]:
    """One after another in the same scene, so that Play is pressed only once."""
    scorer: Callable[..., EpisodeScorer] = partial(
        EpisodeScorer, behavior=arguments.behavior, others=make_others(arguments), **rules
    )
    with open_unity(arguments) as environment:
        environment.set_parameters(
            {name: ConstantSampler(value=value) for name, value in arguments.parameters.items()}
        )
        return {
            name: scorer(policy, watchers=watchers.get(name, ())).play(environment)
            for name, policy in policies.items()
        }


@contextmanager
def showing_progress(episodes: int) -> Iterator[Callable[[], None]]:
    console = Console(stderr=True)
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        yield partial(progress.advance, progress.add_task("Episodes", total=episodes))
