"""`DOJO_TEST_DEVICE=cuda pytest tests/learning tests/tape` trains on a GPU."""

import os

DEVICE = os.environ.get("DOJO_TEST_DEVICE", "cpu")
