"""All that `eval` plays. Every entrant meets the same scene, and a single model is a comparison of one."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import cache, partial
from itertools import combinations
from typing import Any, Literal

import numpy as np
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from dojo_bridge.envs.local import LocalEnvironment
from dojo_bridge.evaluation.entrants import MOST_MODELS, trained_beside, trained_parameters
from dojo_bridge.evaluation.gate import Gate
from dojo_bridge.evaluation.match import Leg, Roster, find_roster
from dojo_bridge.evaluation.options import EvaluationOptions
from dojo_bridge.evaluation.policies import IdlePolicy, ModelPolicy, Policy, RandomPolicy, ScriptedPolicy
from dojo_bridge.evaluation.result import EvaluationResult
from dojo_bridge.evaluation.scan import Scan, Setting
from dojo_bridge.evaluation.score import Score
from dojo_bridge.evaluation.scorer import EpisodeScorer, Watcher
from dojo_bridge.evaluation.standings import Match, Standings
from dojo_bridge.evaluation.watchers import DemoRecorder, PathWatcher, Video
from dojo_bridge.model_check.model import Model
from dojo_sims.catalog import GAMES, default_agents
from dojo_sims.game import Game
from dojo_trainers.config.samplers import ConstantSampler, SamplerSettings
from dojo_trainers.core.errors import DojoError
from dojo_trainers.self_play.games import GameTracker
from dojo_trainers.self_play.tally import Tally

_MOST_COPIES = 16  # of a built-in game's usual number of agents


def evaluate(options: EvaluationOptions) -> EvaluationResult | Standings:
    gate = Gate(options)
    with Arena(options) as arena:
        video, recorder = Video(arena.game), DemoRecorder()
        watchers: list[Watcher] = [video] if options.video else []
        watchers += [recorder] if options.record else []
        result = _play(arena, watchers, gate)
    if options.video:
        video.save(options.video, options.fps)
    if options.record:
        recorder.save(options.record)
    return result


def scan(options: EvaluationOptions, settings: list[Setting]) -> Scan:
    """Evaluates with each setting of environment parameters, in one scene and so after one Play."""
    if len(options.models) > 1 or (options.opponent and len(options.entrants) > 1):
        raise DojoError("A range or a list in --set takes one model, and not several.")
    if options.video or options.record:
        raise DojoError(f"--{'video' if options.video else 'record'} needs a single value in --set.")
    gate, results = Gate(options, settings), []
    with Arena(options) as arena:
        for setting in settings:
            arena.vary(parameters=options.parameters | setting)
            results.append(_play(arena, (), gate, setting))
    return Scan(settings, results)


def _play(
    arena: "Arena", watchers: Sequence[Watcher], gate: Gate, setting: Mapping[str, float] = {}
) -> EvaluationResult | Standings:
    """Plays matches if there is an opponent or the models can face each other, and else scores each alone."""
    arena.check_entrants()
    roster = arena.survey() if arena.options.ranks else None
    if roster is not None and (arena.options.opponent or roster.symmetric):
        standings = _play_matches(arena, roster, watchers)
        return replace(standings, verdicts=gate.judge(standings.tally, setting))
    result = _compare(arena, watchers)

    def replay(episodes: int) -> Score:
        name = arena.options.entrants[0 if arena.options.models else -1]  # or else "scripted"
        with showing_progress(episodes) as on_episode:
            return arena.score(name, episodes, on_episode=on_episode)

    return replace(result, verdicts=gate.judge(result.score, setting, replay))


def agents_for(sim: str, episodes: int) -> int:
    """One for each episode, in whole copies of the game's usual number."""
    usual = default_agents(sim)
    return usual * min(math.ceil(episodes / usual), _MOST_COPIES)


def play_game(
    policy: Policy | Literal["scripted"],
    game: Game,
    *,
    parameters: Mapping[str, SamplerSettings] = {},
    **rules: Any,
) -> Score:
    """Plays a game that is already made, with no reset on the way. `rules` are those of `EpisodeScorer`."""
    environment = LocalEnvironment([game])
    environment.set_parameters(parameters)
    player = ScriptedPolicy(environment) if policy == "scripted" else policy
    return EpisodeScorer(player, **rules).play(environment)


class Arena(AbstractContextManager):
    """The scene of an evaluation. The first model's run gives its parameters and its other behaviors."""

    def __init__(self, options: EvaluationOptions) -> None:
        if options.sim in GAMES and options.agents is None:  # these step many agents for the price of few
            options = options.replace(agents=agents_for(options.sim, options.episodes))
        self.options = options
        as_trained = options.models and not options.default_parameters
        trained = trained_parameters(options.models[0]) if as_trained else {}
        self._samplers = {name: each for name, each in trained.items() if name not in options.parameters}
        self._others = dict(options.others)
        self._played, self._player_seed = False, options.seed
        self.environment = options.open()

    def __exit__(self, *_: object) -> None:
        self.environment.close()

    @property
    def game(self) -> Game | None:
        """That of a `--sim`."""
        return self.environment.games[0] if isinstance(self.environment, LocalEnvironment) else None

    @property
    def as_played(self) -> EvaluationOptions:
        """The options, with what the run added. One config may serve several games, so not all is read."""
        read = self._samplers if self.game is None else self.game.parameters_read
        trained = {name: sampler for name, sampler in self._samplers.items() if name in read}
        return self.options.model_copy(update={"trained_with": trained, "others": self._others})

    def vary(self, **changes: Any) -> None:
        """Changes options for what is played next, with no new Play in the Editor."""
        self.options = options = self.options.replace(**changes)
        if options.sim:
            self.environment, self._played = options.open_games(), False
        else:
            values = options.parameters.items()
            self.environment.set_parameters({name: ConstantSampler(value=value) for name, value in values})

    def check_entrants(self) -> None:
        """Refuses a missing script, or a file that cannot be read, before the others have their turns."""
        options = self.options
        if "scripted" in (*options.entrants, options.opponent):
            (trial := options.open_games()).reset()
            trial.games[0].scripted_actions()
        if options.ranks:
            for name in filter(None, [*options.entrants, options.opponent, *options.others.values()]):
                self.policy(name)

    def survey(self) -> Roster:
        self.reseed(0)
        return find_roster(self.environment, self.options.behavior, self.options.others)

    def score(self, name: str, episodes: int | None = None, **rules: Any) -> Score:
        """Of one entrant. It is the same whoever else takes part, except in the Editor."""
        options = self.options
        if self._played and options.sim:
            self.environment = options.open_games()
        self._restart_player()
        self.reseed(0)
        rules |= {"behavior": options.behavior, "reseed": self.reseed if options.sim else None}
        scorer = EpisodeScorer(self.policy(name), episodes or options.episodes, **rules, **self.rules())
        return scorer.play(self.environment)

    def match(
        self, name: str, rival: str, roster: Roster, on_game: Callable[[], None], watchers: Sequence[Watcher]
    ) -> Tally:
        """Nothing is carried over from another pair, so a match is the same whoever else takes part."""
        options = self.options
        if not roster.opposing:
            raise DojoError(
                f"--opponent needs two teams, and every agent is on team {roster.home}. To compare "
                "models in this scene, name them all and leave --opponent out."
            )
        if options.others.keys() >= set(roster.opposing):
            raise DojoError(
                "--other gives a model to every behavior of the other team, so --opponent has none."
            )
        self._restart_player()
        model, opponent, rules = self.policy(name), self.policy(rival, 1), self.rules()
        tracker = GameTracker(roster.home, [roster.behavior], roster.opposing, max_steps=options.max_steps)

        def play_leg(
            number: int, home: Policy, away: Policy, games: int, watchers: Sequence[Watcher]
        ) -> Tally:
            self.reseed(number)
            tracker.count_anew(roster.home, games)
            leg = Leg(tracker, roster, home, away, on_game, watchers=watchers, **rules)
            leg.play(self.environment)
            return tracker.tally(leg.outcomes, games)

        away_games = options.episodes // 2 if roster.symmetric else 0
        legs = [play_leg(1, model, opponent, options.episodes - away_games, watchers)]
        if away_games:
            legs.append(play_leg(2, opponent, model, away_games, ()).swapped)
        return Tally.total(legs)

    def _restart_player(self) -> None:
        """A build then repeats the episodes of its seed. For those of another seed, it plays on."""
        if self.options.env_path is not None and self.options.seed == self._player_seed:
            self.environment.close()

    def reseed(self, round_number: int) -> None:
        """For the next reset. In round 0 a game has its own seed. Unity takes one only as it connects."""
        self._played = True
        sequence = np.random.SeedSequence([self.options.seed, round_number])
        game_seed, *seeds = (sequence.generate_state(1 + len(self._samplers)) // 2).tolist()
        if round_number and self.game is not None:
            self.game.reseed(game_seed)
        seeded = zip(self._samplers.items(), seeds, strict=True)
        self.environment.set_parameters(
            {name: sampler.model_copy(update={"seed": seed}) for (name, sampler), seed in seeded}
        )

    def policy(self, name: str, place: int = 0) -> Policy:
        """Those that play at once need different places, or they would draw the same actions."""
        options, seed = self.options, self.options.seed + place
        if name == "scripted" and isinstance(self.environment, LocalEnvironment):
            return ScriptedPolicy(self.environment)
        if name in ("random", "idle"):
            return RandomPolicy(seed) if name == "random" else IdlePolicy()
        return ModelPolicy(Model(name, seed), options.deterministic, options.epsilon, seed)

    def rules(self) -> dict[str, Any]:
        """What a scorer needs to know, with new policies for the other behaviors."""

        @cache
        def other(behavior: str) -> Policy:
            if behavior not in self._others:
                self._others[behavior] = str(trained_beside(self.options.models[0], behavior))
            return self.policy(self._others[behavior], 2 * MOST_MODELS + list(self._others).index(behavior))

        named = {behavior: other(behavior) for behavior in self.options.others}
        return {"max_steps": self.options.max_steps, "others": named, "stand_in": other}


def _compare(arena: Arena, watchers: Sequence[Watcher]) -> EvaluationResult:
    options, path = arena.options, PathWatcher()
    first, *rest = options.entrants
    with showing_progress(options.episodes * len(options.entrants)) as on_episode:
        own = arena.score(first, on_episode=on_episode, watchers=[path, *watchers])
        scores = {name: arena.score(name, on_episode=on_episode) for name in rest}
    label = "model" if len(options.models) == 1 else first
    return EvaluationResult(arena.as_played, {label: own, **scores}, path.path)


def _play_matches(arena: Arena, roster: Roster, watchers: Sequence[Watcher]) -> Standings:
    """Each entrant against the opponent, or else all pairs."""
    options, names = arena.options, arena.options.entrants
    pairs = [(name, options.opponent) for name in names] if options.opponent else list(combinations(names, 2))
    with showing_progress(options.episodes * len(pairs)) as on_game:
        matches = [
            Match(*pair, arena.match(*pair, roster, on_game, () if place else watchers))
            for place, pair in enumerate(pairs)
        ]
    return Standings(arena.as_played, matches, sides_swapped=roster.symmetric and options.episodes > 1)


@contextmanager
def showing_progress(episodes: int | None) -> Iterator[Callable[[], None]]:
    console = Console(stderr=True)
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        yield partial(progress.advance, progress.add_task("Episodes", total=episodes))
