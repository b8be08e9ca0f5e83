"""The search space, checked with the trainers' own rules before anything starts."""

from collections.abc import Iterator, Mapping
from itertools import combinations, product
from typing import Any

from dojo_bridge.sweep.record import Choice, Span
from dojo_trainers.config.behavior import BehaviorSettings, idle_keys
from dojo_trainers.config.keys import PARAMETERS
from dojo_trainers.config.run_config import RunConfig
from dojo_trainers.core.errors import DojoError, did_you_mean
from dojo_trainers.validation import Number, Settings

MOST_KEYS = 16
MOST_OPTIONS = 32
_BOOKKEEPING = ("summary_freq", "checkpoint_interval", "keep_checkpoints", "even_checkpoints")
_ABSENT = object()


class _WrittenSpan(Settings):
    low: Number
    high: Number
    log: bool = False


class _Parameter(Settings):
    value: Number


def read_space(search: Mapping[str, Any], config: RunConfig, behavior: str) -> dict[str, Choice | Span]:
    if len(search) > MOST_KEYS:
        raise DojoError(f"search has {len(search)} keys. The most is {MOST_KEYS}.")
    space = {key: _dimension(key, written) for key, written in search.items()}
    for key in space:
        _check_key(key, space, config)

    try:
        tried = [config.settings_with(behavior, values) for values in _extremes(space)]
    except DojoError as error:
        raise DojoError(f"The search would try a config that cannot be trained.\n{error}") from None
    for key, dimension in space.items():
        if key.startswith(PARAMETERS):
            continue
        reasons = [_why_idle(key, settings) for settings in tried]
        if all(reasons):
            raise DojoError(f"search.{key} would not change what is learned, as {reasons[0]}.")
        if isinstance(dimension, Span):
            kinds = {type(_look_up(settings, key)) for settings in tried}
            if not kinds & {int, float}:
                raise DojoError(f"search.{key} is not a number, so it takes a list and no range.")
            if key.endswith(".memory_size"):
                raise DojoError(f"search.{key} must be even, so it takes a list and no range.")
            dimension.whole = int in kinds
    return space


def _dimension(key: str, written: Any) -> Choice | Span:
    where = f"search.{key}"
    if isinstance(written, Mapping):
        if written and not written.keys() & _WrittenSpan.model_fields:
            raise DojoError(
                f"{where}: should be a list or {{low, high}}. Join nested keys with dots: "
                f"{key}.{next(iter(written))}."
            )
        span = _WrittenSpan.parse(written, where)
        if span.low >= span.high:
            raise DojoError(f"{where}: low {span.low:g} should be below high {span.high:g}.")
        if span.log and span.low <= 0:
            raise DojoError(f"{where}: a log range should lie above 0, and low is {span.low:g}.")
        return Span(**span.model_dump(), whole=False)
    if not isinstance(written, list) or not 1 <= len(written) <= MOST_OPTIONS:
        raise DojoError(
            f"{where}: should be a list of 1 to {MOST_OPTIONS} values, or a range with low and high."
        )
    for index, option in enumerate(written):
        if option in written[:index]:
            raise DojoError(f"{where}: {option!r} is given twice.")
        if key.startswith(PARAMETERS):
            _Parameter.parse({"value": option}, where)
    return Choice(options=written)


def _check_key(key: str, space: Mapping[str, Any], config: RunConfig) -> None:
    if key.startswith(("behaviors.", "default_settings.")):
        raise DojoError(f"search.{key}: start inside the behavior, as in hyperparameters.learning_rate.")
    if key in _BOOKKEEPING:
        raise DojoError(f"search.{key} would not change what is learned.")
    for other in space:
        if other.startswith(f"{key}."):
            raise DojoError(f"search.{other} lies inside search.{key}. Keep one of them.")
    known = [PARAMETERS + name for name in config.environment_parameters]
    if key.startswith(PARAMETERS) and key not in known:  # Unity ignores a misspelt one
        raise DojoError(
            f"search.{key} is not in the base config.{did_you_mean(key, known)} "
            "Give it the value there at which models are to be scored."
        )


def _extremes(space: Mapping[str, Choice | Span]) -> Iterator[dict[str, Any]]:
    """Each pair of keys at all its options and ends. No rule of a trainer ties more than two keys."""
    ends = {
        key: each.options if isinstance(each, Choice) else [each.low, each.high]
        for key, each in space.items()
    }
    first = {key: values[0] for key, values in ends.items()}
    yield first
    for count in (1, 2):
        for keys in combinations(ends, count):
            for values in product(*(ends[key][1:] for key in keys)):
                yield first | dict(zip(keys, values, strict=True))


def _why_idle(key: str, settings: BehaviorSettings) -> str | None:
    if _look_up(settings, key) is _ABSENT:
        return f"{settings.trainer_type} has no use for it"
    return idle_keys(settings).get(key.rpartition(".")[2])


def _look_up(settings: BehaviorSettings, key: str) -> Any:
    node: Any = settings.model_dump()
    for name in key.split("."):
        node = node.get(name, _ABSENT) if isinstance(node, dict) else _ABSENT
    return node
