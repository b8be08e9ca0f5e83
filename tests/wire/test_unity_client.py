"""The bridge against Unity's own C# communicator."""

import numpy as np

from dojo_bridge.wire.info_reader import InfoReader
from dojo_sims.game import Actions, GameSpec, Sensor
from tests.unity.players import complaints, probe_player
from tests.wire.harness import Recorder, built


def play_well(spec, deciding):
    [seen] = deciding.observations
    if spec.behavior == "Line":
        return Actions(seen[:, 1:].copy(), np.zeros((len(seen), 0), int))
    return Actions(np.zeros((len(seen), 0), np.float32), seen.argmax(axis=1)[:, None])


def test_unity_is_read_in_bulk_and_obeys_actions_and_resets(tmp_path, monkeypatch):
    monkeypatch.delattr(InfoReader, "read_one_by_one")
    scene = built(tmp_path, probe_player("Line", "Choice", agents=70))  # ids of one byte and of two

    def enough(seen):
        if len(seen) == 33:
            scene.set_parameters({}, reset=True)
        return len(seen) == 70

    scene.play(controller := Recorder(enough, play_well))
    assert complaints(tmp_path) == []
    assert [index for index, message in enumerate(controller.messages) if message.fresh] == [0, 33]
    assert {spec for message in controller.messages for spec, _, _ in message.ticks} == {
        GameSpec("Line", (Sensor("VectorSensor_size2", (2,)),), continuous_size=1),
        GameSpec("Choice", (Sensor("VectorSensor_size4", (4,)),), branches=(4,)),
    }
    ticks = [
        (spec.behavior, tick) for message in controller.messages[1:33] for spec, _, tick in message.ticks
    ]
    choices = [tick for behavior, tick in ticks if behavior == "Choice"]
    assert len(choices) == 32
    for deciding, ended in choices:
        assert ended.rewards.tolist() == [1] * 70
        assert sorted(ended.agents) == sorted(deciding.agents)
        np.testing.assert_array_equal(deciding.masks, np.roll(deciding.observations[0], 1, axis=1) == 0)
    assert choices[0].deciding.agents.max() > 127
    arrivals = [tick.ended for behavior, tick in ticks if behavior == "Line" and tick.ended]
    assert sum(len(ended.agents) for ended in arrivals) == 70
    assert sum(len(message.stats.get("Line/Hit", [])) for message in controller.messages[:33]) == 70
