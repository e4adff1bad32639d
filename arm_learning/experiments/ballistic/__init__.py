"""A self-organising map learns the torque pulse that gives the tool a wanted velocity."""
