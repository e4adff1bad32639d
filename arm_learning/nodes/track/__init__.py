"""The nodes of `track`: the player and the monitor."""
