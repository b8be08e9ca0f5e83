import ctypes
import os
import signal
import sys

import pytest

from tests.processes import WINDOWS

# A shell's background job ignores Ctrl+C, and the commands that the tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
if WINDOWS:
    ctypes.windll.kernel32.SetConsoleCtrlHandler(None, False)

# Tests run side by side, a process for each core, and threads that wait for one another would spin.
os.environ["OMP_NUM_THREADS"] = "1"

HAS_MLAGENTS = sys.version_info[:2] == (3, 10)  # by version, so that a broken install fails there
collect_ignore = [] if HAS_MLAGENTS else ["plugin"]


def pytest_collection_modifyitems(config, items):
    elsewhere = ["current_python" if HAS_MLAGENTS else "plugin", "posix" if WINDOWS else "windows"]
    left_out = {item for item in items if any(map(item.get_closest_marker, elsewhere))}
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]


def _fail_if_skipped(report):
    """In CI every tool is installed."""
    if os.environ.get("CI") == "true" and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"Skipped in CI: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_if_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_if_skipped((yield))
