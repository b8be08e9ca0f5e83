"""Custom side channels, in both directions."""

from uuid import UUID

import numpy as np
import pytest

import mlagents_dojo as dojo
from tests.api.games import CHANNEL, Echoing, over_the_wire, sim


class Chat(dojo.SideChannel):
    def __init__(self):
        super().__init__(CHANNEL)
        self.heard = []

    def say(self, text):
        message = dojo.OutgoingMessage()
        message.write_string(text)
        self.queue_message_to_send(message)

    def on_message_received(self, message):
        self.heard.append(message.read_string())

    def take(self):
        heard, self.heard = self.heard, []
        return heard


def test_every_player_hears_each_message_once_and_is_heard(caplog):
    chat = Chat()
    chat.say("hello")
    with dojo.vector_env(**over_the_wire(Echoing, agents=2), num_envs=2, side_channels=[chat]) as envs:
        envs.reset()
        assert chat.take() == ["hello"] * 2
        for step in range(8):  # in which the players send different numbers of messages
            for _ in range(step % 3):
                chat.say("again")
            envs.step(np.zeros((4, 1)))
            assert chat.take() == ["again"] * 2 * (step % 3)
    assert "Nothing reads" not in caplog.text


@pytest.mark.parametrize("view", [dojo.gym_env, dojo.parallel_env])
def test_what_was_said_before_opening_is_said_again_after_a_new_seed(view):
    chat = Chat()
    chat.say("level 3")
    with view(sim=sim(Echoing), side_channels=[chat]) as env:
        assert chat.take() == ["level 3"]
        chat.say("before the episode")
        env.reset()
        assert chat.take() == ["before the episode"]
        chat.say("new")
        env.reset(seed=1)
        assert chat.take() == ["level 3", "new"]


def test_a_message_outlives_a_step_that_is_refused():
    chat = Chat()
    with dojo.vector_env(sim=[sim(Echoing), "maze"], agents=1, behavior="Maze", side_channels=[chat]) as envs:
        chat.say("first")
        with pytest.raises(dojo.DojoError, match="outside its branches"):
            envs.step([9])
        chat.say("second")
        envs.step([1])
    assert chat.heard == ["first", "second"]


def test_two_channels_cannot_share_an_id():
    with pytest.raises(dojo.DojoError, match="the same id"):
        dojo.gym_env(sim="maze", side_channels=[Chat(), Chat()])


VALUES = {"bool": True, "int32": -7, "float32": 0.5, "float32_list": [1.0, -2.0], "string": "text"}


def written(message):
    for kind, value in VALUES.items():
        getattr(message, f"write_{kind}")(value)
    return bytes(message.buffer)


def test_values_are_read_as_written_and_then_the_defaults():
    message = dojo.IncomingMessage(written(dojo.OutgoingMessage()))
    assert {kind: getattr(message, f"read_{kind}")() for kind in VALUES} == VALUES
    assert [getattr(message, f"read_{kind}")() for kind in VALUES] == [False, 0, 0, [], ""]
    assert message.read_int32(5) == 5


@pytest.mark.plugin
def test_channels_and_messages_of_mlagents_envs_work_unchanged():
    from mlagents_envs.side_channel import OutgoingMessage
    from mlagents_envs.side_channel.float_properties_channel import FloatPropertiesChannel

    assert written(OutgoingMessage()) == written(dojo.OutgoingMessage())
    properties = FloatPropertiesChannel(UUID(CHANNEL))
    with dojo.gym_env(sim=sim(Echoing), side_channels=[properties]) as env:
        properties.set_property("speed", 2.5)
        properties._float_properties.clear()  # so that only the echo can bring it back
        env.reset()
    assert properties.get_property("speed") == 2.5
