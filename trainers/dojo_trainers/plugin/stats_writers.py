"""Lets the `mlagents.stats_writer` plugins of other packages hear the direct bridge."""

from importlib.metadata import entry_points
from importlib.util import find_spec

from dojo_trainers.config.run_config import RunConfig
from dojo_trainers.logs.logger import LogOutput

_NO_WRITERS = ("default", "dojo")  # those of mlagents, which we replace, and our own hook in `host`


def log_outputs(config: RunConfig) -> list[LogOutput]:
    """The entry point. mlagents is slow to import, so it is left alone unless there is such a plugin."""
    plugins = [each for each in entry_points(group="mlagents.stats_writer") if each.name not in _NO_WRITERS]
    if not plugins or find_spec("mlagents") is None:
        return []
    from dojo_trainers.plugin.statistics import StatsWriters

    return [StatsWriters.of_plugins(plugins, config)]
