"""The line that a model drives around each circuit."""

import numpy as np

from dojo_bridge.model_check.model import Model
from dojo_bridge.report.charts import INK, new_axes, picture
from dojo_bridge.report.page import Picture
from dojo_bridge.report.probe import ModelProbe
from dojo_sims.game import Actions
from dojo_sims.race import CIRCUITS, Lap, Race, timed_laps

INTRODUCTION = (
    "One flying lap of each circuit, coloured by speed. The thin dashed line is the scripted driver's, "
    "and a red cross is a touch of the wall."
)


def driven_lap(model: Model, game: Race, circuit: int) -> Lap | None:
    memory = None

    def drive(observations: list[np.ndarray]) -> Actions:
        nonlocal memory
        continuous, discrete, memory = model.act(observations, memory=memory, deterministic=True)
        return Actions(continuous, discrete)

    return timed_laps(game, drive, circuit)[0]


def race_pictures(probe: ModelProbe, game: Race) -> list[Picture]:
    model, pictures = Model(probe.path), []
    for index, circuit in enumerate(CIRCUITS):
        axes = new_axes(6, 3.6)
        for edge in (circuit.left_edge, circuit.right_edge):
            axes.plot(edge.real, edge.imag, color=INK, linewidth=0.8)
        line = np.array([circuit.left_edge[0], circuit.right_edge[0]])
        axes.plot(line.real, line.imag, color=INK, linewidth=2)

        lap, scripted = driven_lap(model, game, index), timed_laps(Race(1, seed=0), circuit=index)[0]
        outcome = "No whole lap in an episode"
        if lap:
            places, touches = lap.positions, lap.positions[lap.touched_wall]
            dots = axes.scatter(places.real, places.imag, c=lap.speeds, s=9, cmap="viridis")
            axes.figure.colorbar(dots, label="m/s", shrink=0.8)
            axes.scatter(touches.real, touches.imag, marker="x", s=25, color="#d62728")
            outcome = f"{lap.seconds:.2f} s, at the wall in {lap.wall_contacts} decisions"
        if scripted:
            axes.plot(scripted.positions.real, scripted.positions.imag, "--", color="#e8833a", linewidth=0.7)
            outcome += f" (scripted driver: {scripted.seconds:.2f} s)"
        axes.set_aspect("equal")
        axes.set_axis_off()
        pictures.append(picture(axes, f"{probe.label} on {circuit.name}", outcome))
    return pictures
