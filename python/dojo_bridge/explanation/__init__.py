"""What a model does in a scene, what it looks at, and what it costs."""
