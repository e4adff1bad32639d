"""The node of `ballistic`."""
