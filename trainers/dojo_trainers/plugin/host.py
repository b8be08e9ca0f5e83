"""What a plugin can do for the connection of `mlagents-learn`, which is the host's own."""

import atexit
import logging
import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

import torch
from mlagents.trainers.cli_utils import DetectDefault
from mlagents.trainers.settings import EnvironmentSettings, RunOptions

from dojo_trainers.core.text import escape_unencodable_output
from dojo_trainers.core.windows import interrupt_on_break
from dojo_trainers.plugin.exits import exit_on_error
from dojo_trainers.plugin.folder import clear_for_stock_trainers
from dojo_trainers.plugin.images import explain_misread_png
from dojo_trainers.plugin.settings import SHELLS
from dojo_trainers.plugin.trainer import DojoTrainer, open_runs
from dojo_trainers.protocol.proxy import editor_advice, proxy_bypass
from dojo_trainers.results.layout import PlayerLogLayout
from dojo_trainers.run.device import QUICKEST

logger = logging.getLogger(__name__)

# mlagents has one limit for a pause, for Play and for an Editor that has died, and saves only when it is up.
EDITOR_PATIENCE_SECONDS = 3600


def prepare(options: RunOptions) -> list:
    """A `mlagents.stats_writer` entry point, the only one that is given the options before Unity connects.

    It adds no writer, and leaves a run of only stock trainers alone.
    """
    behaviors = [options.default_settings, *options.behaviors.values()]
    if not any(each is not None and each.trainer_type in SHELLS for each in behaviors):
        return []
    escape_unencodable_output()
    interrupt_on_break()
    DojoTrainer.device = options.torch_settings.device or QUICKEST
    if all(each is None or each.trainer_type in SHELLS for each in behaviors):
        torch.set_default_device(None)  # mlagents makes it cuda, which only its own trainers need
    start, stock = options.checkpoint_settings, {each.trainer_type for each in behaviors[1:]} - SHELLS.keys()
    folder, sources = Path(start.write_path), [each.init_path for each in behaviors[1:] if each.init_path]
    starts_from_itself = any(Path(source).resolve().is_relative_to(folder.resolve()) for source in sources)
    if stock and not (start.resume or start.inference or starts_from_itself):
        clear_for_stock_trainers(folder)
    atexit.unregister(explain_misread_png)  # a program may train several times
    atexit.register(explain_misread_png)
    settings = options.env_settings
    logs = PlayerLogLayout(Path(start.run_logs_dir))
    _restarts.player_logs = None if settings.env_path is None else logs
    logging.getLogger("mlagents.trainers.subprocess_env_manager").addHandler(_restarts)
    if settings.env_path is not None:
        os.environ.update(proxy_bypass())  # which the players inherit
        return []
    if advice := editor_advice():
        logger.warning(advice)
    # Stock's example configs, and every configuration.yaml, spell the default out.
    flagged = "timeout_wait" in DetectDefault.non_default_args
    if not flagged and settings.timeout_wait == EnvironmentSettings().timeout_wait:
        settings.timeout_wait = EDITOR_PATIENCE_SECONDS
    return []


class _RestartWatch(logging.Handler):
    """mlagents announces a restart only in its log, just before it starts a player or waits for Play."""

    player_logs: PlayerLogLayout | None  # None for the Editor

    def emit(self, record: logging.LogRecord) -> None:
        failed = re.match(r"(?:Restarting worker\[|Worker (?=\d+ exceeded))(\d+)", record.getMessage())
        if failed and self.player_logs is not None:
            _keep_crash_log(self.player_logs, int(failed[1]))
        elif failed and failed[0].startswith("Restarting") and open_runs:
            with exit_on_error():
                for run in open_runs:
                    run.meet_new_play()
            saved = ", and the run is saved" if any(run.training for run in open_runs) else ""
            logger.info("The Editor stopped%s. Press Play to go on, or Ctrl+C to end.", saved)


def _keep_crash_log(logs: PlayerLogLayout, player: int) -> None:
    """The new player would overwrite it."""
    with suppress(OSError):
        kept = shutil.copyfile(logs.current(player), logs.next_crash(player))
        logger.warning("The log of player %d is kept as %s.", player, kept)


_restarts = _RestartWatch()  # one, though a program may train several times
