"""Make an arm reach a noisy target, and learn what its model gets wrong."""

__version__ = "0.1.0"
