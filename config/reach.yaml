# An example: ros2 launch arm_learning reach.launch.py params_file:=reach.yaml
/**:
  ros__parameters:
    robot: seven_axis
    noise: 0.01
    outliers: 0.1
    floor: 0.0
    obstacles: ["box 0.45 0.2 0.25 0.15 0.15 0.5", "sphere -0.2 -0.4 0.6 0.1"]
