"""Statistics on their way between mlagents and a run's logger."""

import atexit
import logging
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.metadata import EntryPoint
from typing import Any

import yaml
from mlagents.plugins.trainer_type import register_trainer_plugins
from mlagents.trainers import stats
from mlagents.trainers.settings import RunOptions
from mlagents_envs.side_channel.stats_side_channel import StatsAggregationMethod
from mlagents_envs.timers import set_gauge

from dojo_trainers.config.behavior import BehaviorSettings
from dojo_trainers.config.lessons import require_stock_measures
from dojo_trainers.config.run_config import RunConfig
from dojo_trainers.core.aggregation import Aggregation
from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.statistics import ELO, EPISODE_LENGTH
from dojo_trainers.logs.extra_outputs import extra_outputs
from dojo_trainers.logs.logger import Logger, LogOutput, Summary
from dojo_trainers.plugin.settings import host_config
from dojo_trainers.results.status import TrainingStatus

logger = logging.getLogger(__name__)

_MOST_VALUES = 100_000  # of one statistic between two summaries, which a behavior without agents never has
_STOCK_WRITERS = (stats.ConsoleWriter, stats.GaugeWriter, stats.TensorboardWriter)


@cache
def registered_outputs() -> list[LogOutput]:
    """Made once, as all behaviors share them. mlagents tells no trainer that the command is over."""
    outputs = extra_outputs(host_config(), leave_out=["stats_writers"])  # it has loaded those itself
    for output in outputs:
        atexit.register(output.close)
    return outputs


class Reporter:
    """Stands where mlagents expects a trainer's `StatsReporter`."""

    def __init__(self, behavior: str, statistics: Logger, status: TrainingStatus) -> None:
        self._behavior = behavior
        self._statistics = statistics
        self._status = status

    def add_stat(
        self, key: str, value: float, aggregation: StatsAggregationMethod = StatsAggregationMethod.AVERAGE
    ) -> None:
        if key == ELO:  # the ghost trainer notes it only at exit, which a killed run never reaches
            self._status.set_elo(self._behavior, value)
        if key != EPISODE_LENGTH:  # the run counts that itself
            self._statistics.add(key, value, Aggregation(aggregation.value))

    def set_stat(self, key: str, value: float) -> None:
        self._statistics.add(key, value, Aggregation.MOST_RECENT)

    def add_property(self, kind: stats.StatsPropertyType, value: Any) -> None:
        """mlagents only says that this is self-play, which the settings say too."""


class Gauges(LogOutput):
    """For the `timers.json` that mlagents writes."""

    def write(self, summary: Summary) -> None:
        for name, value in summary.gauges().items():
            set_gauge(name, value)


class StatsWriters(LogOutput):
    """The writers of `mlagents.stats_writer` plugins."""

    def __init__(self, writers: Sequence[stats.StatsWriter]) -> None:
        self.writers = [writer for writer in writers if type(writer) not in _STOCK_WRITERS]
        self._values: dict[str, dict[str, deque[float]]] = defaultdict(
            lambda: defaultdict(lambda: deque(maxlen=_MOST_VALUES))
        )

    @classmethod
    def of_plugins(cls, plugins: Iterable[EntryPoint], config: RunConfig) -> "StatsWriters":
        register_trainer_plugins()
        written = yaml.safe_load(config.configuration_text({}))
        try:
            require_stock_measures(config.environment_parameters)
        except DojoError:  # the parser of mlagents would fail on these lessons
            del written["environment_parameters"]
        options = RunOptions.from_dict(written)
        writers = []
        for plugin in plugins:
            try:
                writers += plugin.load()(options)
            except Exception:  # as in mlagents, another package's fault does not stop training
                logger.exception("The stats writer plugin %s failed, and is not used.", plugin.name)
        return cls(writers)

    def start(self, behavior: str, settings: BehaviorSettings) -> None:
        for writer in self.writers:
            writer.add_property(behavior, stats.StatsPropertyType.HYPERPARAMETERS, settings.model_dump())
            if settings.self_play is not None:
                writer.add_property(behavior, stats.StatsPropertyType.SELF_PLAY, True)

    def add(self, behavior: str, name: str, value: float, aggregation: Aggregation) -> None:
        if self.writers:
            self._values[behavior][name].append(value)
        for writer in self.writers:
            writer.on_add_stat(behavior, name, value, StatsAggregationMethod(aggregation))

    def write(self, summary: Summary) -> None:
        values = self._values.pop(summary.behavior, {})
        summaries = {
            name: stats.StatsSummary(
                list(values[name])[-each.count :], StatsAggregationMethod(each.aggregation)
            )
            for name, each in summary.statistics.items()
            if name in values
        }
        for name, value in {"Step": summary.step, "Is Training": summary.training}.items():
            summaries[name] = stats.StatsSummary([float(value)], StatsAggregationMethod.MOST_RECENT)
        for writer in self.writers:
            writer.write_stats(summary.behavior, summaries, summary.step)
