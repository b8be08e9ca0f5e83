"""Both ends of Unity's communicator protocol."""
