"""Tables of joint data, from CSV files and ROS 2 bags. `reader.read_table` is the way in."""
