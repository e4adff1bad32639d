# The controllers of gz_ros2_control.launch.py. Each run fills in the rate, the arm's joints and, for
# outputs with torque, the effort interface and its gains; the result is in the run's gazebo/ folder.
/**/controller_manager:
  ros__parameters:
    update_rate: 500
    use_sim_time: true
    joint_state_broadcaster:
      type: joint_state_broadcaster/JointStateBroadcaster
    trajectory_controller:
      type: joint_trajectory_controller/JointTrajectoryController
    effort_controller:
      type: forward_command_controller/ForwardCommandController

/**/trajectory_controller:
  ros__parameters:
    joints: []
    command_interfaces: [position]
    state_interfaces: [position, velocity]
    cmd_timeout: 0.0  # any other value drops the feed-forward torque once a trajectory has ended
    set_last_command_interface_value_as_state_on_activation: false  # that value may be stale

/**/effort_controller:
  ros__parameters:
    joints: []
    interface_name: effort
