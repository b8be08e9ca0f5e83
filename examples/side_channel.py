"""A side channel of your own: Python names a level, and the game says that it has loaded it.

python side_channel.py               plays the NumPy game below
python side_channel.py Builds/Game   plays a build with one agent, and with LevelLoader.cs on any object
"""

import sys

import mlagents_dojo as dojo
from dojo_sims.maze import Maze

CHANNEL_ID = "5f0b7c1e-8f4a-4d0e-b6a3-2c9d1e7a4b55"  # make your own with uuid.uuid4()


class Levels(dojo.SideChannel):
    """Our end."""

    def load(self, name, difficulty):
        message = dojo.OutgoingMessage()
        message.write_string(name)
        message.write_int32(difficulty)
        self.queue_message_to_send(message)

    def on_message_received(self, message):
        print("The game says:", message.read_string())


class LevelLoader(dojo.SideChannel):
    """The game's end, as LevelLoader.cs has it in C#."""

    def on_message_received(self, message):
        reply = dojo.OutgoingMessage()
        reply.write_string(f"Loaded {message.read_string()} at difficulty {message.read_int32()}")
        self.queue_message_to_send(reply)


class MazeWithLevels(Maze):
    def __init__(self, agents, seed):
        super().__init__(agents, seed)
        self.side_channels.append(LevelLoader(CHANNEL_ID))


if __name__ == "__main__":
    levels = Levels(CHANNEL_ID)
    where = {"env": sys.argv[1]} if sys.argv[1:] else {"sim": "__main__:MazeWithLevels"}
    with dojo.gym_env(**where, side_channels=[levels]) as env:
        for name, difficulty in ("cellar", 1), ("tower", 3):
            levels.load(name, difficulty)
            env.reset()
