"""Thin ROS shells around the library: the only code that imports ROS."""
