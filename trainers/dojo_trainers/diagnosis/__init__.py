"""Why a behavior may not learn: what `doctor` and training both look for."""
