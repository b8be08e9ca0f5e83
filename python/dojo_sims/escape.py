"""A room whose door opens only when one of the group has given itself up."""

import numpy as np

from dojo_sims import plane
from dojo_sims.game import Actions, Decisions, Endings, Game, GameSpec, Sensor, Tick

ROOM = 1 + 1j  # its corner, from the middle
MEMBERS = 3
SPEED = 0.3  # in a step
REACH = 0.3  # of the trap and of the door
MAX_STEPS = 15

MATES = (np.arange(MEMBERS)[:, None] + np.arange(1, MEMBERS)) % MEMBERS
FEATURES = (
    *(f"{name} {axis}" for name in ("place", "trap", "door", "first mate", "second mate") for axis in "xy"),
    *("first mate is there", "second mate is there", "door is open"),
)


class Escape(Game):
    """Whoever steps on the trap is out, and opens the door. The group earns 1 when another gets there.

    As in Unity, one that is out has left its group, and hears nothing of the reward.
    """

    spec = GameSpec(
        "Escape",
        (Sensor(f"VectorSensor_size{len(FEATURES)}", (len(FEATURES),), feature_names=FEATURES),),
        branches=plane.BRANCHES,
    )

    def __init__(self, agents: int, seed: int) -> None:
        super().__init__(agents, seed)
        rooms = self.require_multiple(MEMBERS)
        self.groups = 1 + self.agents // MEMBERS
        self.places = np.zeros((rooms, MEMBERS), complex)
        self.playing = np.ones((rooms, MEMBERS), bool)
        self.trap, self.door = np.zeros((rooms, 1), complex), np.zeros((rooms, 1), complex)
        self.steps = np.zeros(rooms, int)

    def reset(self) -> Tick:
        self._begin(np.arange(len(self.steps)))
        return Tick(self._decisions())

    def step(self, actions: Actions) -> Tick:
        played, was_open = self.playing, self._open()
        self.places[played] = plane.within(self.places[played] + SPEED * plane.headings(actions), ROOM)
        self.playing = played & (np.abs(self.places - self.trap) > REACH)
        self.steps += 1
        won = (was_open & self.playing & (np.abs(self.places - self.door) <= REACH)).any(axis=1)
        over = won | ~self.playing.any(axis=1) | (self.steps >= MAX_STEPS)
        agents = np.flatnonzero(played & (over[:, None] | ~self.playing))
        if not len(agents):
            return Tick(self._decisions())

        rooms = agents // MEMBERS
        ended = Endings(
            agents,
            [self._observe()[agents]],
            rewards=np.zeros(len(agents), np.float32),
            interrupted=self.playing.ravel()[agents] & ~won[rooms],
            group_rewards=(self.playing.ravel()[agents] & won[rooms]).astype(np.float32),
            groups=self.groups[agents],
        )
        self.stats += [("Escape/Won", float(each)) for each in won[over]]
        self._begin(np.flatnonzero(over))
        return Tick(self._decisions(), ended)

    def scripted_actions(self) -> Actions:
        """The one nearest to the trap walks into it, and the others to the door."""
        distances = np.abs(self.places - self.trap)
        volunteer = ~self._open() & (distances == distances.min(axis=1, keepdims=True))
        return plane.steer((np.where(volunteer, self.trap, self.door) - self.places)[self.playing], SPEED)

    def render(self, agent: int) -> np.ndarray:
        room = agent // MEMBERS
        canvas = plane.Canvas(1.1 * ROOM, (52, 61, 82))
        canvas.rectangle(0, ROOM, (226, 230, 236))
        canvas.disc(self.door[room, 0], REACH, (64, 184, 112) if self._open()[room, 0] else (150, 156, 168))
        canvas.disc(self.trap[room, 0], REACH, (232, 96, 72))
        for place in self.places[room, self.playing[room]]:
            canvas.disc(place, 0.08, (56, 132, 232))
        return canvas.picture

    def _open(self) -> np.ndarray:
        return ~self.playing.all(axis=1, keepdims=True)

    def _begin(self, rooms: np.ndarray) -> None:
        """The group starts in the middle, with the trap somewhere to its left and the door to its right."""
        self.trap[rooms] = plane.scatter(self.random, 0.5j, len(rooms), 1) - 0.85
        self.door[rooms] = plane.scatter(self.random, 0.5j, len(rooms), 1) + ROOM.real
        self.places[rooms] = plane.scatter(self.random, 0.3 * ROOM, len(rooms), MEMBERS)
        self.playing[rooms], self.steps[rooms] = True, 0

    def _observe(self) -> np.ndarray:
        places, there = self.places, self.playing[:, MATES]
        landmarks = np.stack([places, self.trap - places, self.door - places], axis=-1)
        mates = there * (places[:, MATES] - places[..., None])
        door_open = self._open().repeat(MEMBERS, axis=1)[..., None]
        parts = plane.as_floats(landmarks), plane.as_floats(mates), there, door_open
        return np.concatenate(parts, axis=-1).reshape(len(self.agents), -1)

    def _decisions(self) -> Decisions:
        agents = np.flatnonzero(self.playing)
        rewards = np.zeros(len(agents), np.float32)
        return Decisions(agents, [self._observe()[agents]], rewards, groups=self.groups[agents])
