"""All that `eval` plays for several models, or for one with an opponent."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import combinations, count
from pathlib import Path
from typing import NamedTuple

from dojo_bridge.envs.local import LocalEnvironment
from dojo_bridge.evaluation.comparison import Comparison
from dojo_bridge.evaluation.evaluate import (
    DEFAULT_FRAMES_PER_SECOND,
    make_others,
    make_policy,
    showing_progress,
)
from dojo_bridge.evaluation.match import find_teams, play_leg
from dojo_bridge.evaluation.options import EvaluationOptions
from dojo_bridge.evaluation.policies import Policy
from dojo_bridge.evaluation.scene import Scene
from dojo_bridge.evaluation.score import Score
from dojo_bridge.evaluation.scorer import EpisodeScorer
from dojo_bridge.evaluation.standings import Match, Standings
from dojo_bridge.evaluation.watchers import Video
from dojo_trainers.errors import DojoError
from dojo_trainers.run.self_play.tally import Tally


def play_contest(models: Sequence[Path], options: EvaluationOptions) -> Comparison | Standings:
    """Matches where there is an opponent or the models can face each other, and else a comparison."""
    baselines = {"random": options.random or (options.scripted and models), "scripted": options.scripted}
    names = [*map(str, models), *(name for name, wanted in baselines.items() if wanted)]
    options.refuse_conflicts(several=len(names) > 1)
    with Scene(options) as scene:
        # Made now, so that a file that cannot be read is refused before anything is played.
        named = [*names, *filter(None, [options.opponent])]
        entrants = [_Entrant(name, _policy(scene, name, options, place)) for place, name in enumerate(named)]
        contest = _Contest(scene, options)
        if "scripted" in named:
            scene.require_script()
        if options.opponent:
            contest.require_opposition()
            return contest.play_matches([(entrant, entrants[-1]) for entrant in entrants[:-1]])
        if contest.teams.symmetric:
            return contest.play_matches(list(combinations(entrants, 2)))
        return contest.compare(names)


class _Entrant(NamedTuple):
    name: str
    policy: Policy


def _policy(scene: Scene, name: str, options: EvaluationOptions, place: int) -> Policy:
    """Those that play at once need different places, or they would draw the same actions."""
    return scene if name == "scripted" else make_policy(name, options, options.seed + place)


class _Contest:
    def __init__(self, scene: Scene, options: EvaluationOptions) -> None:
        self._scene = scene
        self._options = options
        self._others = make_others(options)
        self._starts = count()
        self.teams = find_teams(scene.environment(), options.behavior, self._others)
        self._away_games = options.episodes // 2 if self.teams.symmetric else 0

    def require_opposition(self) -> None:
        if not self.teams.opposing_behaviors:
            raise DojoError(
                f"--opponent needs two teams, and every agent is on team {self.teams.home}. To compare "
                "models in this scene, name them all and leave --opponent out."
            )
        if self._others.keys() >= set(self.teams.opposing_behaviors):
            raise DojoError(
                "--other gives a model to every behavior of the other team, so --opponent has none."
            )

    def play_matches(self, pairs: Sequence[tuple[_Entrant, _Entrant]]) -> Standings:
        with showing_progress(self._options.episodes * len(pairs)) as on_game:
            matches = [Match(a.name, b.name, self._play_match(a.policy, b.policy, on_game)) for a, b in pairs]
        return Standings(self._options, matches, sides_swapped=self._away_games > 0)

    def compare(self, names: Sequence[str]) -> Comparison:
        with showing_progress(self._options.episodes * len(names)) as on_episode:
            return Comparison(self._options, {name: self._score(name, on_episode) for name in names})

    def _play_match(self, model: Policy, opponent: Policy, on_game: Callable[[], None]) -> Tally:
        options, teams, away_games = self._options, self.teams, self._away_games
        play = partial(play_leg, others=self._others, max_steps=options.max_steps, on_game=on_game)
        environment = self._scene.environment(next(self._starts))
        video = Video(environment.games[0] if isinstance(environment, LocalEnvironment) else None)
        watcher = video if options.video else None
        legs = [play(environment, teams, model, opponent, options.episodes - away_games, watcher=watcher)]
        if options.video:
            video.save(options.video, options.fps or DEFAULT_FRAMES_PER_SECOND)
        if away_games:
            environment = self._scene.environment(next(self._starts))
            legs.append(play(environment, teams, opponent, model, away_games).swapped)
        return Tally.total(legs)

    def _score(self, name: str, on_episode: Callable[[], None]) -> Score:
        """How an episode begins depends on how earlier ones went. So each agent plays one in a new game."""
        options, score, starts = self._options, Score(), count()
        policy, others = _policy(self._scene, name, options, 0), make_others(options)
        while left := options.episodes - len(score.rewards):
            environment = self._scene.environment(next(starts))
            if isinstance(environment, LocalEnvironment):
                left = min(left, len(environment.games[0].agents))
            elif options.env:
                environment.close()  # the player starts again, with the same seed
            scorer = EpisodeScorer(
                policy,
                left,
                max_steps=options.max_steps,
                behavior=self.teams.behavior,
                others=others,
                on_episode=on_episode,
            )
            score.extend(scorer.play(environment))
        return score
