"""What Unity would say of a model and a prefab."""
