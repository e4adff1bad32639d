"""The track scenario: repeat a move, and follow it better each time."""
