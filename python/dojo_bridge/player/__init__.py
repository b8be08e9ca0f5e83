"""The headless player: built-in games behind Unity's protocol."""
