"""Unity's messages, as far as the connection to a scene and .demo files have them in common."""
