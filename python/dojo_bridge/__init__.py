"""Unity's wire protocol, the direct driver and the commands."""
