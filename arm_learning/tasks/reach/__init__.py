"""Reach-v0: bring any arm's tool to a point, on its kinematic model."""
