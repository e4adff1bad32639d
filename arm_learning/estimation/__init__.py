"""What measurements say of the target: its position, velocity and orientation."""
