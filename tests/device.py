"""With `DOJO_TEST_DEVICE=cuda`, the tests that docs/contributing/platforms.md names train on a GPU."""

import os

DEVICE = os.environ.get("DOJO_TEST_DEVICE", "cpu")
