<?xml version="1.0"?>
<!-- Two links of 0.5 and 0.4 m that turn in the plane z = 0. -->
<robot name="planar2">
  <material name="shell"><color rgba="0.78 0.8 0.82 1"/></material>
  <material name="drive"><color rgba="0.2 0.45 0.7 1"/></material>

  <link name="base_link">
    <inertial>
      <origin xyz="0 0 -0.09"/>
      <mass value="2.0"/>
      <inertia ixx="0.003467" iyy="0.003467" izz="0.0036" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 -0.09" rpy="0 0 0"/>
      <geometry><cylinder radius="0.06" length="0.1"/></geometry>
      <material name="shell"/>
    </visual>
    <collision>
      <origin xyz="0 0 -0.09" rpy="0 0 0"/>
      <geometry><cylinder radius="0.06" length="0.1"/></geometry>
    </collision>
  </link>

  <joint name="shoulder" type="revolute">
    <parent link="base_link"/>
    <child link="upper_arm"/>
    <origin xyz="0 0 0" rpy="0 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.9" upper="2.9" velocity="2.0" effort="40"/>
    <safety_controller soft_lower_limit="-2.8" soft_upper_limit="2.8" k_position="100" k_velocity="40"/>
  </joint>

  <link name="upper_arm">
    <inertial>
      <origin xyz="0.25 0 0"/>
      <mass value="2.0"/>
      <inertia ixx="0.000625" iyy="0.04198" izz="0.04198" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0" rpy="0 0 0"/>
      <geometry><cylinder radius="0.045" length="0.07"/></geometry>
      <material name="drive"/>
    </visual>
    <visual>
      <origin xyz="0.25 0 0" rpy="0 1.57079632679 0"/>
      <geometry><cylinder radius="0.025" length="0.5"/></geometry>
      <material name="shell"/>
    </visual>
    <collision>
      <origin xyz="0 0 0" rpy="0 0 0"/>
      <geometry><cylinder radius="0.045" length="0.07"/></geometry>
    </collision>
    <collision>
      <origin xyz="0.25 0 0" rpy="0 1.57079632679 0"/>
      <geometry><cylinder radius="0.025" length="0.5"/></geometry>
    </collision>
  </link>

  <joint name="elbow" type="revolute">
    <parent link="upper_arm"/>
    <child link="forearm"/>
    <origin xyz="0.5 0 0" rpy="0 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.9" upper="2.9" velocity="2.0" effort="20"/>
    <safety_controller soft_lower_limit="-2.8" soft_upper_limit="2.8" k_position="100" k_velocity="40"/>
  </joint>

  <link name="forearm">
    <inertial>
      <origin xyz="0.2 0 0"/>
      <mass value="1.2"/>
      <inertia ixx="0.00024" iyy="0.01612" izz="0.01612" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0" rpy="0 0 0"/>
      <geometry><cylinder radius="0.035" length="0.06"/></geometry>
      <material name="drive"/>
    </visual>
    <visual>
      <origin xyz="0.2 0 0" rpy="0 1.57079632679 0"/>
      <geometry><cylinder radius="0.02" length="0.4"/></geometry>
      <material name="shell"/>
    </visual>
    <collision>
      <origin xyz="0 0 0" rpy="0 0 0"/>
      <geometry><cylinder radius="0.035" length="0.06"/></geometry>
    </collision>
    <collision>
      <origin xyz="0.2 0 0" rpy="0 1.57079632679 0"/>
      <geometry><cylinder radius="0.02" length="0.4"/></geometry>
    </collision>
  </link>

  <joint name="tool_mount" type="fixed">
    <parent link="forearm"/>
    <child link="tool0"/>
    <origin xyz="0.4 0 0" rpy="0 0 0"/>
  </joint>

  <link name="tool0"/>
</robot>
