"""The environments that the bridge plays: the Editor, built players, or games in this process."""
