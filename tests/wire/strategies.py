"""Random behaviors and agent infos, for property tests."""

import numpy as np
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st

from dojo_bridge.wire.info_reader import InfoReader
from dojo_bridge.wire.specs import describe_sensor
from dojo_sims.game import GameSpec, Sensor
from dojo_trainers.protocol.protos import AgentInfoList

seeded = settings(
    derandomize=True, deadline=None, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
)

# Some of these floats are made of the very bytes that the reader looks for.
DECOYS = np.frombuffer(b"\n\n\n\n=P@j\x01H\x01@\0\0\0\0}pZ=", "<f4").tolist()
floats = st.sampled_from(DECOYS) | st.floats(-1e6, 1e6, width=32).map(lambda value: value + 0.0)
ids = st.sampled_from([0, 1, 10, 127, 128, 16_383, 16_384, 2**31 - 2]) | st.integers(0, 300)
sensors = st.builds(
    Sensor,
    name=st.text("aZ.*(\\ é", min_size=1, max_size=6),
    shape=st.lists(st.integers(1, 4), min_size=1, max_size=3).map(tuple),
    goal=st.booleans(),
)
specs = st.builds(
    GameSpec,
    behavior=st.just("Test"),
    sensors=st.lists(sensors, min_size=1, max_size=3).map(tuple),
    continuous_size=st.sampled_from([0, 1, 2, 40]),
    branches=st.lists(st.sampled_from([1, 3, 128, 210]), max_size=2).map(tuple),
).filter(lambda spec: spec.continuous_size or spec.branches)


@st.composite
def info_lists(draw):
    """A spec and infos of it, built by the library with every optional field drawn for each agent."""
    spec, infos = draw(specs), AgentInfoList()
    random = np.random.default_rng(draw(st.integers(0, 999)))
    for _ in range(draw(st.integers(1, 6))):
        info = infos.value.add(id=draw(ids), reward=draw(floats), done=draw(st.booleans()))
        info.max_step_reached = info.done and draw(st.booleans())
        if draw(st.booleans()):
            info.group_id, info.group_reward = draw(ids) + 1, draw(floats)
        if draw(st.booleans()):
            info.action_mask.extend((random.random(sum(spec.branches)) < 0.5).tolist())
        for sensor in spec.sensors:
            info.observations.append(describe_sensor(sensor))
            values = random.choice([*DECOYS, 1.5, -3e5], np.prod(sensor.shape))
            info.observations[-1].float_data.data.extend(values.tolist())
    return spec, infos


def reader_of(spec):
    return InfoReader(spec, [describe_sensor(sensor) for sensor in spec.sensors])
