"""Games that step all their agents at once, as twins of the Unity scenes."""
