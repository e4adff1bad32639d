"""Learning the torque that the model gets wrong, and keeping that safe."""
