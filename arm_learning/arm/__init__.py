"""A URDF as a chain of joints, and its motions."""
