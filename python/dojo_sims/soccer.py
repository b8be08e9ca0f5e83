"""Football of two against two, in which only teams are rewarded."""

import numpy as np

from dojo_sims import plane
from dojo_sims.game import Actions, Decisions, Endings, Game, GameSpec, Sensor, Tick

PITCH = 0.9 + 0.5j  # its corner, from the centre spot
GOAL_HALF_WIDTH = 0.3
SPEED = 0.07  # of a player, in a step
REACH = 0.15  # within which a player kicks the ball
KICK_SPEED = 0.16
KICK_SCATTER = 0.1  # in radians; it also ends a deadlock between two players
FRICTION = 0.9  # the share of its speed that the ball keeps in a step
MAX_STEPS = 100

TEAMS = np.array([0, 0, 1, 1])
FORWARD = 1 - 2 * TEAMS  # team 1 sees and moves on a pitch turned half round, so both attack to the right
OTHERS = np.array([[1, 2, 3], [0, 3, 2], [3, 0, 1], [2, 1, 0]])  # of each player: its mate, then opponents

FEATURES = tuple(
    f"{name} {axis}"
    for name in ("place", "ball", "ball velocity", "mate", "first opponent", "second opponent")
    for axis in "xy"
)


class Soccer(Game):
    """A goal ends the game. The scorers' group earns 1, less up to half for its time, and the other -1."""

    spec = GameSpec(
        "Soccer",
        (Sensor(f"VectorSensor_size{len(FEATURES)}", (len(FEATURES),), feature_names=FEATURES),),
        branches=plane.BRANCHES,
    )

    def __init__(self, agents: int, seed: int) -> None:
        super().__init__(agents, seed)
        games = self.require_multiple(len(TEAMS))
        self.teams = np.tile(TEAMS, games)
        self.groups = 1 + self.agents // 2
        self.players = np.zeros((games, len(TEAMS)), complex)
        self.ball, self.velocity = np.zeros(games, complex), np.zeros(games, complex)
        self.steps = np.zeros(games, int)

    def reset(self) -> Tick:
        self._kick_off(np.arange(len(self.ball)))
        return Tick(self._decisions())

    def step(self, actions: Actions) -> Tick:
        moves = SPEED * FORWARD * plane.headings(actions).reshape(self.players.shape)
        self.players = plane.within(self.players + moves, PITCH)
        self._kick()
        goals = self._roll()
        self.steps += 1
        over = np.flatnonzero((goals != 0) | (self.steps >= MAX_STEPS))
        if not len(over):
            return Tick(self._decisions())

        results = goals[over, None] * FORWARD
        paid = np.where(results > 0, 1 - 0.5 * self.steps[over, None] / MAX_STEPS, results)
        agents = self.agents.reshape(self.players.shape)[over].ravel()
        ended = Endings(
            agents,
            [self._observe()[agents]],
            rewards=np.zeros(len(agents), np.float32),
            interrupted=results.ravel() == 0,
            group_rewards=paid.ravel().astype(np.float32),
            groups=self.groups[agents],
        )
        self.stats += [("Soccer/Drawn", float(goal == 0)) for goal in goals[over]]
        self._kick_off(over)
        return Tick(self._decisions(), ended)

    def scripted_actions(self) -> Actions:
        """The player nearer to the ball gets behind it and shoots. Its mate stays between ball and goal."""
        players, ball = FORWARD * self.players, FORWARD * (self.ball + self.velocity)[:, None]
        aim = _direction(PITCH.real + REACH - ball)
        seen = (players - ball) / aim  # the player from the ball, with the goal along x
        side = np.where(seen.imag < 0, -1j, 1j)
        lined_up = (seen.real < 0) & (np.abs(seen.imag) < -0.5 * seen.real)
        spot = np.where(seen.real < -0.5 * REACH, -1.3, -0.8 + 1.4 * side)
        attack = ball + aim * REACH * np.where(lined_up, 0, spot)
        distances = np.abs(seen + REACH)
        nearer = distances <= distances[:, OTHERS[:, 0]]
        return plane.steer((np.where(nearer, attack, (ball - PITCH.real) / 2) - players).ravel(), SPEED)

    def render(self, agent: int) -> np.ndarray:
        game = agent // len(TEAMS)
        colours = (56, 132, 232), (232, 96, 72)
        canvas = plane.Canvas(PITCH + 0.1 + 0.1j, (52, 61, 82))
        canvas.rectangle(0, PITCH, (64, 152, 96))
        canvas.rectangle(0, complex(0.006, PITCH.imag), (226, 230, 236))
        for end, colour in zip((-1, 1), colours, strict=True):
            canvas.rectangle(end * (PITCH.real + 0.05), complex(0.05, GOAL_HALF_WIDTH), colour)
        for place, team in zip(self.players[game], TEAMS, strict=True):
            canvas.disc(place, 0.6 * REACH, colours[team])
        canvas.disc(self.ball[game], 0.3 * REACH, (255, 255, 255))
        return canvas.picture

    def _kick(self) -> None:
        """Away from each player in reach, so one has to get behind the ball."""
        offsets = self.ball[:, None] - self.players
        touching = np.abs(offsets) < REACH
        scatter = np.exp(1j * self.random.normal(0, KICK_SCATTER, offsets.shape))
        kicks = _direction((_direction(offsets) * scatter * touching).sum(axis=1))
        self.velocity = np.where(touching.any(axis=1), KICK_SPEED * kicks, FRICTION * self.velocity)

    def _roll(self) -> np.ndarray:
        """For each game 1 if team 0 has scored, -1 if team 1 has, and else 0."""
        ball = self.ball + self.velocity
        past_end, past_side = np.abs(ball.real) > PITCH.real, np.abs(ball.imag) > PITCH.imag
        scored = past_end & (np.abs(ball.imag) < GOAL_HALF_WIDTH)
        self.ball = np.where(scored, ball, 2 * plane.within(ball, PITCH) - ball)
        self.velocity.real[past_end & ~scored] *= -1
        self.velocity.imag[past_side] *= -1
        return scored * np.sign(ball.real)

    def _kick_off(self, games: np.ndarray) -> None:
        own_half = plane.scatter(self.random, 0.15 + 0.4j, len(games), len(TEAMS)) - 0.4
        self.players[games] = FORWARD * own_half
        self.ball[games] = plane.scatter(self.random, 0.1 + 0.3j, len(games))
        self.velocity[games] = self.steps[games] = 0

    def _observe(self) -> np.ndarray:
        players = self.players
        seen = np.empty((*players.shape, len(FEATURES) // 2), complex)
        seen[..., 0] = players
        seen[..., 1] = self.ball[:, None] - players
        seen[..., 2] = self.velocity[:, None] / KICK_SPEED
        seen[..., 3:] = players[:, OTHERS] - players[..., None]
        return plane.as_floats(FORWARD[:, None] * seen).reshape(len(self.agents), -1)

    def _decisions(self) -> Decisions:
        rewards = np.zeros(len(self.agents), np.float32)
        return Decisions(self.agents, [self._observe()], rewards, groups=self.groups)


def _direction(offsets: np.ndarray) -> np.ndarray:
    return np.exp(1j * np.angle(offsets))
