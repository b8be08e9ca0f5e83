"""What `auto` changes as a run goes on. None of it depends on `max_steps`.

An `age` counts the steps in the replay, so a game whose rewards have changed is met as a new one.
"""

TRAINED_EPSILON = 0.1  # while a trained policy waits for its critic
_EXPLORATION_EVENTS = 3  # by which the share of random actions has halved at the earliest
_MOST_UNGUIDED = 0.3  # that share before any event, which leaves most play to the search for novelty
_LAST_NOVEL_EVENT = 150
_SETTLING_STEPS = 10_000
_BLURRED_VALUES = 50  # observed ones, from which a new replay has the most blur
_FEWEST_AVERAGED, _MOST_AVERAGED = 50, 2000  # updates
_STEPS_PER_HORIZON = 600


def epsilon(age: int, events: float, exploration_steps: int) -> float:
    """The share of random actions. `events` counts the endings and unusual rewards that have been seen."""
    unguided = min(_halving(events, _EXPLORATION_EVENTS), _MOST_UNGUIDED)
    return max(_halving(max(age - exploration_steps, 0), exploration_steps), unguided)


def novelty(events: float, gamma: float) -> float:
    """The weight of the reward for new states. At first, their values are as large as a usual return."""
    return (1 - gamma) * _halving(events, _EXPLORATION_EVENTS) if events < _LAST_NOVEL_EVENT else 0.0


def temperature(age: int, first: float, last: float) -> float:
    """The worth of a nat of entropy, where the usual advantage is 1."""
    return last + (first - last) * _halving(age, _SETTLING_STEPS)


def rate_share(age: int, lowest: float) -> float:
    """Of the learning rate. Large steps find a skill, and only small ones keep it."""
    return max(_halving(age, 2 * _SETTLING_STEPS), lowest)


def blur(age: int, values: int) -> float:
    """A share of the most. Many values and few steps are what is soonest learned by heart."""
    return min(_halving(age, _SETTLING_STEPS) * values / _BLURRED_VALUES, 1) ** 0.5


def actor_tau(updates: int, averaged_share: float) -> float:
    """The weight of the latest policy in the actor's average."""
    return 1 / min(_FEWEST_AVERAGED + averaged_share * updates, _MOST_AVERAGED)


def discount(steps: int, first_horizon: int, gamma: float) -> float:
    """Near rewards are learned first, as their values have less noise. The horizon grows to gamma's."""
    return min(1 - 1 / (first_horizon + steps / _STEPS_PER_HORIZON), gamma)


def _halving(count: float, half: float) -> float:
    """Falls from 1 at a count of 0, through 1/2 at `half`, towards 0."""
    return half / (half + count)
