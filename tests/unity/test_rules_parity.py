"""Ten thousand random actions for the games with pictures: the C# rules alone against a batch in NumPy."""

import numpy as np

from dojo_sims.arcade import Arcade
from dojo_sims.race import RaceLabelled
from tests.unity import dotnet
from tests.unity.parity import SharedRandom
from tests.unity.players import SOURCES
from tests.unity.project import DOJO

RANDOM_AGENTS, SCRIPTED_AGENTS, DECISIONS = 20, 4, 510
AGENTS = RANDOM_AGENTS + SCRIPTED_AGENTS
ARCADE_RECORD = np.dtype([("screen", "u1", (84, 84)), ("reward", "i4"), ("ended", "?")])
RACE_RECORD = np.dtype([("reward", "f8"), ("picture", "u1", (3, 48, 64)), ("features", "f8", 11 + 27)])


class SharedStreams(SharedRandom):
    """Gives each agent of a batch its own stream, for games that draw for all their agents at once."""

    def __init__(self):
        super().__init__(0)
        self.streams = [SharedRandom(agent) for agent in range(AGENTS)]

    def random(self, size):
        assert size == AGENTS
        return np.concatenate([stream.random(1) for stream in self.streams])


def replay_in_csharp(game, actions, record, folder):
    """Given actions by [decision, agent], returns records likewise."""
    sources = [*sorted(DOJO.glob("*/Rules/*.cs")), SOURCES / "SharedRandom.cs", SOURCES / "ReplayRules.cs"]

    def build(built):
        dotnet.compile_for_dotnet(built / "Replay.dll", sources, program=True)

    np.savetxt(folder / "actions", np.swapaxes(actions, 0, 1).reshape(AGENTS, -1))
    program = dotnet.cached("replay", sources, build) / "Replay.dll"
    result = dotnet.run(program, game, folder / "actions", folder / "records")
    assert result.returncode == 0, result.stderr
    records = np.fromfile(folder / "records", record).reshape(AGENTS, DECISIONS).T
    (folder / "records").unlink()
    return records


def test_the_arcades_are_equal_byte_for_byte(tmp_path):
    game, random = Arcade(AGENTS, SharedStreams()), np.random.default_rng(0)
    game.reset()
    expected, played = np.zeros((DECISIONS, AGENTS), ARCADE_RECORD), []
    for record in expected:
        actions = game.scripted_actions()
        actions.discrete[:RANDOM_AGENTS, 0] = random.integers(3, size=RANDOM_AGENTS)
        played.append(actions.discrete)
        for part in filter(None, game.step(actions)):  # an ending replaces the next episode's start
            record["screen"][part.agents] = part.observations[0][:, -1]
            record["reward"][part.agents] = part.rewards
            record["ended"][part.agents] = hasattr(part, "interrupted")

    seen = replay_in_csharp("arcade", played, ARCADE_RECORD, tmp_path)
    for field in ARCADE_RECORD.names:
        assert np.array_equal(seen[field], expected[field]), field
    assert expected["ended"].any(axis=0).all()
    assert expected["reward"].sum(axis=0).max() > 40


def test_the_races_agree_on_named_and_randomly_made_circuits(tmp_path):
    game, random = RaceLabelled(AGENTS, SharedStreams()), np.random.default_rng(0)
    game.parameters["circuit"] = lambda count: np.resize([0, 1, 2, 117], count)
    game.reset()
    expected, played = np.zeros((DECISIONS, AGENTS), RACE_RECORD), []
    # Each car leans to a side and to the throttle, or all would soon stand still in the middle of the road.
    leanings = random.uniform((-1, 0), (1, 1), (RANDOM_AGENTS, 2))
    for record in expected:
        actions = game.scripted_actions()
        actions.continuous[:RANDOM_AGENTS] = leanings + random.uniform(-1, 1, leanings.shape)
        played.append(actions.continuous)
        deciding = game.step(actions).deciding
        record["reward"], record["picture"] = deciding.rewards, deciding.observations[0]
        record["features"] = np.hstack(deciding.observations[1:])

    seen = replay_in_csharp("race", played, RACE_RECORD, tmp_path)
    for field in ("reward", "features"):
        np.testing.assert_allclose(seen[field], expected[field], rtol=0, atol=1e-5)
    # A pixel whose spot lies on the very border of two cells of the map may round either way.
    assert np.mean(seen["picture"] != expected["picture"]) < 1e-6
    assert expected["features"][..., 9].sum() > 1000  # decisions against a wall
