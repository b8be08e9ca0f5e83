"""A house too large to cross by chance, with a key in one room and the way out in another."""

import numpy as np

from dojo_sims import plane
from dojo_sims.game import Actions, Decisions, Endings, Game, GameSpec, Sensor, Tick

SIDE = 8.0  # of a room; an agent moves 1 in a step
HOUSE = SIDE * (1.5 + 1j)  # its corner, from the middle
ROOMS = SIDE * np.array([-1 - 0.5j, -0.5j, 1 - 0.5j, 1 + 0.5j, 0.5j, -1 + 0.5j])  # each opens into the next
START_ROOM, KEY_ROOM, DOOR_ROOM = 0, 3, 4
DOORWAY = 3.0
REACH = 1.5  # of the key and of the door
MAX_STEPS = 128

RAYS = np.exp(2j * np.pi * (np.arange(12) + 0.5) / 12)
RAY_LENGTH = 12.0
TAGS = ("wall", "key", "door")
READINGS = tuple(
    f"{degrees:.0f}°: {name}" for degrees in np.angle(RAYS, deg=True) for name in (*TAGS, "miss", "distance")
)
_THING = 0.8 + 0.8j  # the corner of the key's box and the door's
_AWAY = 1000j  # where a key that is held lies


def _walls() -> tuple[np.ndarray, np.ndarray]:
    """The middle and the corner of each box. They are 1 thick, so that no step jumps over one."""
    boxes = {}
    for index, room in enumerate(ROOMS):
        for outwards in (1, 1j, -1, -1j):
            middle, along = room + outwards * SIDE / 2, 1j * outwards
            opens = room + outwards * SIDE in ROOMS[max(index - 1, 0) : index + 2]
            length = (SIDE - DOORWAY) / 2 if opens else SIDE
            for shift in (-1, 1) if opens else (0,):
                corner = along * length / 2 + outwards / 2
                boxes[middle + shift * along * (SIDE - length) / 2] = complex(
                    abs(corner.real), abs(corner.imag)
                )
    return np.array(list(boxes)), np.array(list(boxes.values()))


WALLS, WALL_CORNERS = _walls()
_CORNERS = np.append(WALL_CORNERS, [_THING, _THING])
# The length of each ray for a unit along each axis, and for half of each box: [axis, box, ray, agent].
_PER_UNIT = 1 / np.array([RAYS.real, RAYS.imag], np.float32)[:, None, :, None]
_HALVES = np.abs(_PER_UNIT) * np.array([_CORNERS.real, _CORNERS.imag], np.float32)[:, :, None, None]


def cast_rays(places: np.ndarray, keys: np.ndarray, doors: np.ndarray) -> np.ndarray:
    """What Unity's ray perception sensor reports, for each agent.

    For each ray: a one-hot of the tag that it hit, 1 if it hit nothing, and the share of its length.
    """
    offsets = np.vstack([WALLS[:, None] - places, keys - places, doors - places])
    middles = np.array([offsets.real, offsets.imag], np.float32)[:, :, None] * _PER_UNIT
    enters, leaves = np.maximum(*(middles - _HALVES)), np.minimum(*(middles + _HALVES))
    enters[leaves < np.maximum(enters, 0)] = np.inf
    by_tag = np.stack([enters[:-2].min(axis=0), *enters[-2:], np.full_like(enters[0], RAY_LENGTH)]).T
    report = np.eye(len(TAGS) + 2, dtype=np.float32)[by_tag.argmin(axis=-1)]
    report[..., -1] = by_tag.min(axis=-1).clip(min=0) / RAY_LENGTH
    return report.reshape(len(places), -1)


class KeyDoor(Game):
    """Pays 1 for reaching the door with the key, and nothing before that."""

    spec = GameSpec(
        "KeyDoor",
        (
            Sensor("RayPerceptionSensor", (len(READINGS),), feature_names=READINGS),
            Sensor("VectorSensor_size3", (3,), feature_names=("place x", "place y", "has the key")),
        ),
        branches=plane.BRANCHES,
    )

    def __init__(self, agents: int, seed: int) -> None:
        super().__init__(agents, seed)
        self.places, self.keys, self.doors = np.zeros((3, agents), complex)
        self.steps = np.zeros(agents, int)

    @property
    def has_key(self) -> np.ndarray:
        return self.keys == _AWAY

    def reset(self) -> Tick:
        self._begin(self.agents)
        return Tick(self._decisions())

    def step(self, actions: Actions) -> Tick:
        moves = plane.headings(actions)
        for move in (moves.real, 1j * moves.imag):  # one axis at a time, to slide along a wall
            offsets = (self.places + move)[:, None] - WALLS
            inside = (np.abs(offsets.real) <= WALL_CORNERS.real) & (np.abs(offsets.imag) <= WALL_CORNERS.imag)
            self.places += move * ~inside.any(axis=1)
        self.keys[np.abs(self.places - self.keys) <= REACH] = _AWAY
        self.steps += 1
        out = self.has_key & (np.abs(self.places - self.doors) <= REACH)
        done = np.flatnonzero(out | (self.steps >= MAX_STEPS))
        if not len(done):
            return Tick(self._decisions())

        ended = Endings(done, self._observe(done), out[done].astype(np.float32), ~out[done])
        self.stats += [("KeyDoor/Found Key", float(each)) for each in self.has_key[done]]
        self._begin(done)
        return Tick(self._decisions(), ended)

    def scripted_actions(self) -> Actions:
        """Walks from doorway to doorway, to the key and then to the door."""
        room = np.abs(self.places[:, None] - ROOMS).argmin(axis=1)
        following = room + np.sign(np.where(self.has_key, DOOR_ROOM, KEY_ROOM) - room)
        doorway, onwards = (ROOMS[room] + ROOMS[following]) / 2, (ROOMS[following] - ROOMS[room]) / SIDE
        in_line = np.abs(((self.places - doorway) * onwards.conj()).imag) < DOORWAY / 2 - 0.5
        through = doorway + np.where(in_line, 1.5, -1.5) * onwards
        goal = np.where(room == following, np.where(self.has_key, self.doors, self.keys), through)
        return plane.steer(goal - self.places, 1.0)

    def render(self, agent: int) -> np.ndarray:
        canvas = plane.Canvas(HOUSE + 0.5 + 0.5j, (226, 230, 236))
        for middle, corner in zip(WALLS, WALL_CORNERS, strict=True):
            canvas.rectangle(middle, corner, (52, 61, 82))
        canvas.rectangle(self.keys[agent], _THING, (240, 184, 48))
        canvas.rectangle(self.doors[agent], _THING, (64, 184, 112) if self.has_key[agent] else (232, 96, 72))
        canvas.disc(self.places[agent], 0.5, (56, 132, 232))
        return canvas.picture

    def _begin(self, agents: np.ndarray) -> None:
        for places, room in ((self.places, START_ROOM), (self.keys, KEY_ROOM), (self.doors, DOOR_ROOM)):
            places[agents] = ROOMS[room] + plane.scatter(self.random, (SIDE / 2 - 2) * (1 + 1j), len(agents))
        self.steps[agents] = 0

    def _observe(self, agents: np.ndarray) -> list[np.ndarray]:
        places = self.places[agents]
        state = np.hstack([plane.as_floats(places[:, None] / SIDE), self.has_key[agents, None]])
        return [cast_rays(places, self.keys[agents], self.doors[agents]), state]

    def _decisions(self) -> Decisions:
        return Decisions(self.agents, self._observe(self.agents), np.zeros(len(self.agents), np.float32))
