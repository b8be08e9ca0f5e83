"""A game that shows whatever a test wants, and models with planted quirks."""

import numpy as np

from dojo_sims.game import Decisions, Endings, Game, GameSpec, Sensor, Tick
from tests.evaluation.models import INT64, Graph


class Stage(Game):
    """Shows noise, and pays nothing. Each episode lasts `length` decisions."""

    spec = GameSpec("Stage", (Sensor("VectorSensor_size4", (4,)),), continuous_size=1)
    length = 10
    allowed = None

    def observe(self):
        return [self.random.uniform(-1, 1, (len(self.agents), *each.shape)) for each in self.spec.sensors]

    def last_rewards(self):
        return np.zeros(len(self.agents))

    def timed_out(self):
        return np.zeros(len(self.agents), bool)

    def reset(self):
        self.steps = 0
        return Tick(self._decisions())

    def step(self, actions):
        self.steps += 1
        if self.steps < self.length:
            return Tick(self._decisions())
        seen = self._decisions().observations
        ended = Endings(self.agents, seen, self.last_rewards().astype(np.float32), self.timed_out())
        return self.reset()._replace(ended=ended)

    def _decisions(self):
        seen = [each if each.dtype == np.uint8 else each.astype(np.float32) for each in self.observe()]
        masks = None if self.allowed is None else np.tile(np.array(self.allowed, bool), (len(self.agents), 1))
        return Decisions(self.agents, seen, np.zeros(len(self.agents), np.float32), masks)


def sim(game):
    return f"{game.__module__}:{game.__name__}"


def _layer(graph, weights):
    """`weights` has the shape of the one sensor, and then that of the result."""
    *shape, size = np.shape(weights)
    flat = graph.apply("Flatten", graph.input("obs_0", *shape))
    return graph.apply("MatMul", flat, graph.weight(np.reshape(weights, (-1, size))))


def linear(weights, bias=0.0, noise=0.0):
    """Continuous actions, clipped as a trained model's are."""
    graph = Graph()
    best = graph.apply("Add", _layer(graph, weights), graph.weight(bias))
    sampled = graph.apply("Add", best, graph.apply("RandomNormalLike", best, scale=noise or 1e-9))
    limits = graph.weight(-1), graph.weight(1)
    clipped = (graph.apply("Clip", each, *limits) for each in (sampled, best))
    return graph.continuous(*clipped, np.shape(weights)[-1])


def chooser(weights, bias, branches, graph=None):
    """Discrete branches, whose logits are linear."""
    graph = graph or Graph()
    logits = graph.apply("Add", _layer(graph, weights), graph.weight(bias))
    blocked = graph.apply("Sub", graph.input("action_masks", sum(branches)), graph.weight(1))
    masked = graph.apply("Add", logits, graph.apply("Mul", blocked, graph.weight(1e8)))
    places = np.split(np.arange(sum(branches)), np.cumsum(branches)[:-1])
    parts = [graph.apply("Gather", masked, graph.weight(each, np.int64), axis=1) for each in places]
    sampled = [graph.apply("Multinomial", part, dtype=INT64) for part in parts]
    best = [graph.apply("ArgMax", part, axis=1) for part in parts]
    graph.output("discrete_actions", graph.apply("Concat", *sampled, axis=1), INT64)
    graph.output("deterministic_discrete_actions", graph.apply("Concat", *best, axis=1), INT64)
    graph.constant_output("discrete_action_output_shape", [branches])
    return graph


def echo_later(weights):
    """Its action is what it saw one decision ago, so no observation matters at once."""
    graph = Graph(memory=1)
    remembered = graph.apply("Flatten", graph.input("recurrent_in", 1, 1))
    graph.output(
        "recurrent_out", graph.apply("Unsqueeze", _layer(graph, weights), graph.weight([1], np.int64))
    )
    return graph.continuous(remembered, remembered, 1)
