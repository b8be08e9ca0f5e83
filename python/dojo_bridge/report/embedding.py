"""The t-SNE map of the last hidden layer, after figure 4 of Mnih et al. (2015)."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.offsetbox import AnnotationBbox, OffsetImage

from dojo_bridge.evaluation.entrants import trained_parameters
from dojo_bridge.evaluation.evaluate import play_game
from dojo_bridge.evaluation.policies import ModelPolicy
from dojo_bridge.evaluation.scorer import Moment
from dojo_bridge.evaluation.watchers import draw
from dojo_bridge.explanation.habits import stack_masks
from dojo_bridge.model_check.model import Model
from dojo_bridge.report.charts import INK, new_axes, picture
from dojo_bridge.report.page import Picture
from dojo_bridge.report.probe import ModelProbe
from dojo_sims.game import Game
from dojo_trainers.core.errors import DojoError

INTRODUCTION = (
    "Each dot is a state that the model met in play, placed by t-SNE so that states with a like last hidden "
    "layer lie together. The screens are spread from the lowest value to the highest."
)
EPISODES = 12
EPSILON = 0.05
STRIDE = 4  # neighbouring decisions look alike
LAST_KEPT_STEP = 400
LOOK_AHEAD = 300  # decisions played after that, so that the last states' returns are nearly whole
FEWEST_STATES = 20
SCREENS_A_SIDE = 4
SCREEN_POINTS = 78


class State(NamedTuple):
    moment: Moment
    screen: np.ndarray | None


class States:
    """A watcher that keeps a sample of states, and every reward."""

    def __init__(self, game: Game) -> None:
        self.kept: list[State] = []
        self._game = game
        self._totals: dict[int, list[float]] = defaultdict(list)

    def __call__(self, moment: Moment) -> None:
        self._totals[moment.episode].append(moment.reward)
        if not moment.last and moment.step < LAST_KEPT_STEP and (moment.step + moment.episode) % STRIDE == 0:
            own = moment._replace(observations=[observation.copy() for observation in moment.observations])
            self.kept.append(State(own, draw(moment, self._game)))

    def returns(self, gamma: float) -> np.ndarray:
        """The discounted reward that followed each kept state."""
        following = [np.diff(self._totals[moment.episode][moment.step :]) for moment, _ in self.kept]
        return np.array([rewards @ gamma ** np.arange(len(rewards)) for rewards in following])


def embedding_picture(probe: ModelProbe, game: Game) -> Picture:
    try:
        from sklearn.manifold import TSNE
    except ModuleNotFoundError:
        raise DojoError(
            "The map of its hidden layer needs scikit-learn: install mlagents-dojo[report]."
        ) from None
    states = States(game)
    policy = ModelPolicy(Model(probe.path), epsilon=EPSILON)
    parameters, steps = trained_parameters(probe.path), LAST_KEPT_STEP + LOOK_AHEAD
    play_game(policy, game, parameters=parameters, episodes=EPISODES, max_steps=steps, watchers=[states])
    moments = [state.moment for state in states.kept]
    if len(moments) < FEWEST_STATES:
        raise DojoError("Its episodes are too short for a map.")

    observations = [
        np.stack(sensor) for sensor in zip(*(moment.observations for moment in moments), strict=True)
    ]
    insight = probe.inspect(observations, stack_masks(moments))
    if insight.q_values is None:
        values = states.returns(float(probe.run.settings.get("reward_signals.extrinsic.gamma", 0.99)))
        meaning = "discounted reward that followed"
    else:
        branches = np.split(insight.q_values, np.cumsum(game.spec.branches)[:-1], axis=1)
        values, meaning = np.mean([branch.max(axis=1) for branch in branches], axis=0), "highest Q value"
    if not np.ptp(insight.hidden, axis=0).any():
        raise DojoError("Its last hidden layer is the same in every state.")
    places = TSNE(perplexity=min(30, len(moments) / 4), max_iter=500, random_state=0).fit_transform(
        insight.hidden
    )

    axes = new_axes(9, 6)
    places = (places - places.min(axis=0)) / np.ptp(places, axis=0)
    dots = axes.scatter(places[:, 0], places[:, 1], c=values, s=12, cmap="turbo", linewidths=0)
    axes.figure.colorbar(
        dots, label=f"Value: the {meaning}", location="bottom", shrink=0.4, aspect=35, pad=0.02
    )
    _add_screens(axes, states.kept, places, values)
    axes.set(xlim=(-0.32, 1.32), ylim=(-0.03, 1.03))
    axes.set_axis_off()
    return picture(axes, probe.label, f"{len(moments):,} states of {EPISODES} episodes", "png")


def _add_screens(axes: Axes, states: list[State], places: np.ndarray, values: np.ndarray) -> None:
    """States spread over the range of values, each on the side and at the height nearest its dot."""
    ranks = np.linspace(0, len(values) - 1, 2 * SCREENS_A_SIDE).round().astype(int)
    from_the_left = sorted(values.argsort()[ranks], key=lambda index: places[index, 0])
    columns = from_the_left[:SCREENS_A_SIDE], from_the_left[SCREENS_A_SIDE:]
    shown = [index for column in columns for index in sorted(column, key=lambda index: -places[index, 1])]
    for slot, index in enumerate(shown):
        if (screen := states[index].screen) is None:
            continue
        side, row = divmod(slot, SCREENS_A_SIDE)
        x, y = (-0.19, 1.19)[side], 1 - (row + 0.45) / SCREENS_A_SIDE
        image = OffsetImage(screen, zoom=SCREEN_POINTS / max(screen.shape) * 0.9)
        pointer = {"arrowstyle": "-", "color": INK, "linewidth": 0.5, "alpha": 0.6}
        axes.add_artist(AnnotationBbox(image, places[index], (x, y), pad=0.05, arrowprops=pointer))
        axes.annotate(
            f"{values[index]:.3g}",
            (x, y),
            (0, -SCREEN_POINTS / 2 - 6),
            textcoords="offset points",
            ha="center",
            size=8,
        )
        axes.scatter(places[index, 0], places[index, 1], s=45, facecolors="none", edgecolors=INK)
