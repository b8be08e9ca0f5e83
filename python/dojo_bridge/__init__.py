"""Unity's wire protocol, the direct driver and the commands."""

import dojo_trainers  # noqa: F401  (which keeps the old import paths of both packages working)
