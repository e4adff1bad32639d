<?xml version="1.0"?>
<package format="3">
  <name>arm_learning</name>
  <version>0.2.0</version>
  <description>Make an arm reach a noisy target, and learn the torque that its model gets wrong.</description>
  <maintainer email="maintainers@users.noreply.armlearning.example">arm_learning maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>builtin_interfaces</exec_depend>
  <exec_depend version_gte="3.0.1">coal</exec_depend>
  <exec_depend>control_msgs</exec_depend>
  <exec_depend>controller_manager</exec_depend>
  <exec_depend>controller_manager_msgs</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>forward_command_controller</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>gz_ros2_control</exec_depend>
  <exec_depend>joint_state_broadcaster</exec_depend>
  <exec_depend version_gte="4.22.0">joint_trajectory_controller</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <!-- Ubuntu's NumPy and SciPy otherwise run on the reference BLAS, which is far slower. -->
  <exec_depend>libopenblas-dev</exec_depend>
  <exec_depend version_gte="4.0.0">pinocchio</exec_depend>
  <exec_depend version_gte="4.10">python3-bs4</exec_depend>
  <exec_depend version_gte="3.6">python3-matplotlib</exec_depend>
  <exec_depend version_gte="1.26">python3-numpy</exec_depend>
  <exec_depend version_gte="9">python3-pil</exec_depend>
  <exec_depend>python3-pip</exec_depend>
  <exec_depend version_gte="13">python3-rich</exec_depend>
  <exec_depend version_gte="1.11">python3-scipy</exec_depend>
  <exec_depend version_gte="6">python3-yaml</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend version_gte="7.1.4">rclpy</exec_depend>
  <exec_depend>robot_state_publisher</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>ros_gz_bridge</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>rviz2</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend>tf2_ros_py</exec_depend>
  <exec_depend>trajectory_msgs</exec_depend>
  <exec_depend>util-linux</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>
  <exec_depend version_gte="2">xacro</exec_depend>

  <test_depend>python3-hypothesis</test_depend>
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
