"""Unity's wire protocol, the direct driver, and the work of the other commands."""
