<?xml version="1.0"?>
<!-- Ritter and Schulten's arm: massless links of 1 and 0.9 m, with 1 kg at the elbow and the tip. -->
<robot name="point_mass2">
  <material name="shell"><color rgba="0.78 0.8 0.82 1"/></material>
  <material name="drive"><color rgba="0.2 0.45 0.7 1"/></material>

  <link name="base_link">
    <visual>
      <origin xyz="0 0 0"/>
      <geometry><cylinder radius="0.05" length="0.06"/></geometry>
      <material name="shell"/>
    </visual>
  </link>

  <joint name="shoulder" type="continuous">
    <parent link="base_link"/>
    <child link="upper_arm"/>
    <origin xyz="0 0 0"/>
    <axis xyz="0 0 1"/>
    <limit velocity="2" effort="100"/>
  </joint>

  <link name="upper_arm">
    <inertial>
      <origin xyz="1 0 0"/>
      <mass value="1"/>
      <inertia ixx="0" iyy="0" izz="0" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0.5 0 0" rpy="0 1.57079632679 0"/>
      <geometry><cylinder radius="0.012" length="1"/></geometry>
      <material name="shell"/>
    </visual>
    <visual>
      <origin xyz="1 0 0"/>
      <geometry><sphere radius="0.04"/></geometry>
      <material name="drive"/>
    </visual>
  </link>

  <joint name="elbow" type="continuous">
    <parent link="upper_arm"/>
    <child link="forearm"/>
    <origin xyz="1 0 0"/>
    <axis xyz="0 0 1"/>
    <limit velocity="2" effort="100"/>
  </joint>

  <link name="forearm">
    <inertial>
      <origin xyz="0.9 0 0"/>
      <mass value="1"/>
      <inertia ixx="0" iyy="0" izz="0" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0.45 0 0" rpy="0 1.57079632679 0"/>
      <geometry><cylinder radius="0.012" length="0.9"/></geometry>
      <material name="shell"/>
    </visual>
    <visual>
      <origin xyz="0.9 0 0"/>
      <geometry><sphere radius="0.04"/></geometry>
      <material name="drive"/>
    </visual>
  </link>

  <joint name="tool_mount" type="fixed">
    <parent link="forearm"/>
    <child link="tool"/>
    <origin xyz="0.9 0 0"/>
  </joint>

  <link name="tool"/>
</robot>
