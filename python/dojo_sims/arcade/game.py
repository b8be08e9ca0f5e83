"""The arcade game as its agent meets it: four frames to a decision, and the last four screens stacked."""

import numpy as np

from dojo_sims.arcade import rules, screen
from dojo_sims.arcade.rules import SCREEN, UNIT, Cabinets
from dojo_sims.game import Actions, Decisions, Endings, Game, GameSpec, Sensor, Tick

ACTION_REPEAT = 4
STACK = 4
STAY, MOVE_LEFT, MOVE_RIGHT = range(3)


class Arcade(Game):
    """Episodes end only after an action's last frame, here as in ArcadeAgent.cs."""

    spec = GameSpec(
        "Arcade",
        (Sensor(f"StackingSensor_size{STACK}_Screen", (STACK, SCREEN, SCREEN), picture=True),),
        branches=(3,),
    )

    def __init__(self, agents: int, seed: int) -> None:
        super().__init__(agents, seed)
        self.cabinets = Cabinets(self.random.integers(1, rules.DICE_MODULUS, agents))
        self._life_ends_episode = np.zeros(agents, dtype=bool)
        self._stacks = np.zeros((agents, STACK, SCREEN, SCREEN), dtype=np.uint8)

    def reseed(self, seed: int) -> None:
        super().reseed(seed)
        self.cabinets = Cabinets(self.random.integers(1, rules.DICE_MODULUS, len(self.agents)))
        self._stacks = np.zeros_like(self._stacks)

    def reset(self) -> Tick:
        self._draw_parameters(self.agents)
        # Unity clears a stack when an episode ends, but not when the trainer forces a reset.
        self._push(self._start_games(self.agents))
        return Tick(Decisions(self.agents, [self._stacks], np.zeros(len(self.agents), dtype=np.float32)))

    def step(self, actions: Actions) -> Tick:
        cabinets, moves = self.cabinets, actions.discrete[:, 0]
        score, lives = cabinets.score.copy(), cabinets.lives.copy()
        for _ in range(ACTION_REPEAT - 1):
            cabinets.advance(moves)
        last_but_one = cabinets.frame(self.agents)
        cabinets.advance(moves)
        self._push(screen.GREY.paint(last_but_one, cabinets.frame(self.agents)))
        rewards = (cabinets.score - score).astype(np.float32)
        endings = self._end_episodes(rewards, lost_life=cabinets.lives < lives)
        return Tick(Decisions(self.agents, [self._stacks], rewards), endings)

    def scripted_actions(self) -> Actions:
        """Moves the paddle's middle towards the ball's, whenever that brings it closer."""
        cabinets = self.cabinets
        ball = cabinets.ball_x + rules.BALL * UNIT // 2
        gap = ball - (cabinets.paddle_x + rules.PADDLE_WIDTH * UNIT // 2)
        half_move = ACTION_REPEAT * rules.PADDLE_MOVES[MOVE_RIGHT] // 2
        moves = np.select([gap < -half_move, gap > half_move], [MOVE_LEFT, MOVE_RIGHT], STAY)
        return Actions(np.zeros((len(moves), 0), dtype=np.float32), moves[:, None])

    def render(self, agent: int) -> np.ndarray:
        return screen.in_colour(self.cabinets.frame(np.array([agent])))[0]

    def _end_episodes(self, rewards: np.ndarray, lost_life: np.ndarray) -> Endings | None:
        """Moves the rewards of agents that are done into their endings, and begins their next episodes."""
        over, out_of_time = self.cabinets.over(), self.cabinets.frames >= rules.TIME_LIMIT_FRAMES
        terminal = over | (lost_life & self._life_ends_episode)
        ended = (terminal | out_of_time).nonzero()[0]
        if not ended.size:
            return None
        endings = Endings(ended, [self._stacks[ended]], rewards[ended], interrupted=~terminal[ended])
        rewards[ended] = 0
        self._draw_parameters(ended)
        self._stacks[ended, :-1] = 0
        finished = (over | out_of_time).nonzero()[0]
        if finished.size:
            self.stats += [("Arcade/Score", float(score)) for score in self.cabinets.score[finished]]
            self._stacks[finished, -1] = self._start_games(finished)
        return endings

    def _start_games(self, agents: np.ndarray) -> np.ndarray:
        """Returns the first screens."""
        self.cabinets.start(agents)
        return screen.GREY.paint(self.cabinets.frame(agents))

    def _draw_parameters(self, agents: np.ndarray) -> None:
        self._life_ends_episode[agents] = self.parameter("life_ends_episode", 0, len(agents)) != 0

    def _push(self, screens: np.ndarray) -> None:
        self._stacks = np.concatenate([self._stacks[:, 1:], screens[:, None]], axis=1)
