<?xml version="1.0"?>
<!-- A seven-axis arm with a spherical shoulder and wrist, of the size and strength of a 7 kg
     collaborative arm. It is no copy of a real one. -->
<robot name="seven_axis">
  <material name="shell"><color rgba="0.78 0.8 0.82 1"/></material>
  <material name="drive"><color rgba="0.2 0.45 0.7 1"/></material>

  <link name="base_link">
    <inertial>
      <origin xyz="0 0 0.07"/>
      <mass value="5.0"/>
      <inertia ixx="0.01829" iyy="0.01829" izz="0.02025" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.07" rpy="0 0 0"/>
      <geometry><cylinder radius="0.09" length="0.14"/></geometry>
      <material name="shell"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.07" rpy="0 0 0"/>
      <geometry><cylinder radius="0.09" length="0.14"/></geometry>
    </collision>
  </link>

  <joint name="joint_1" type="revolute">
    <parent link="base_link"/>
    <child link="link_1"/>
    <origin xyz="0 0 0.15" rpy="0 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.9" upper="2.9" velocity="1.8" effort="180"/>
  </joint>

  <link name="link_1">
    <inertial>
      <origin xyz="0 0 0.1045"/>
      <mass value="3.6"/>
      <inertia ixx="0.02331" iyy="0.02331" izz="0.007605" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.095" rpy="0 0 0"/>
      <geometry><cylinder radius="0.052" length="0.19"/></geometry>
      <material name="shell"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.095" rpy="0 0 0"/>
      <geometry><cylinder radius="0.052" length="0.19"/></geometry>
    </collision>
  </link>

  <joint name="joint_2" type="revolute">
    <parent link="link_1"/>
    <child link="link_2"/>
    <origin xyz="0 0 0.19" rpy="0 0 0"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2.05" upper="2.05" velocity="1.8" effort="180"/>
  </joint>

  <link name="link_2">
    <inertial>
      <origin xyz="0 0 0.07"/>
      <mass value="3.6"/>
      <inertia ixx="0.02405" iyy="0.02405" izz="0.006919" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0" rpy="1.57079632679 0 0"/>
      <geometry><cylinder radius="0.062" length="0.1364"/></geometry>
      <material name="drive"/>
    </visual>
    <visual>
      <origin xyz="0 0 0.1" rpy="0 0 0"/>
      <geometry><cylinder radius="0.0496" length="0.2"/></geometry>
      <material name="shell"/>
    </visual>
    <collision>
      <origin xyz="0 0 0" rpy="1.57079632679 0 0"/>
      <geometry><cylinder radius="0.062" length="0.1364"/></geometry>
    </collision>
    <collision>
      <origin xyz="0 0 0.1" rpy="0 0 0"/>
      <geometry><cylinder radius="0.0496" length="0.2"/></geometry>
    </collision>
  </link>

  <joint name="joint_3" type="revolute">
    <parent link="link_2"/>
    <child link="link_3"/>
    <origin xyz="0 0 0.2" rpy="0 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.9" upper="2.9" velocity="2.0" effort="110"/>
  </joint>

  <link name="link_3">
    <inertial>
      <origin xyz="0 0 0.11"/>
      <mass value="3.0"/>
      <inertia ixx="0.01916" iyy="0.01916" izz="0.005046" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.1" rpy="0 0 0"/>
      <geometry><cylinder radius="0.0464" length="0.2"/></geometry>
      <material name="shell"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.1" rpy="0 0 0"/>
      <geometry><cylinder radius="0.0464" length="0.2"/></geometry>
    </collision>
  </link>

  <joint name="joint_4" type="revolute">
    <parent link="link_3"/>
    <child link="link_4"/>
    <origin xyz="0 0 0.2" rpy="0 0 0"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2.1" upper="2.1" velocity="2.2" effort="110"/>
  </joint>

  <link name="link_4">
    <inertial>
      <origin xyz="0 0 0.0665"/>
      <mass value="2.6"/>
      <inertia ixx="0.01497" iyy="0.01497" izz="0.003933" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0" rpy="1.57079632679 0 0"/>
      <geometry><cylinder radius="0.055" length="0.121"/></geometry>
      <material name="drive"/>
    </visual>
    <visual>
      <origin xyz="0 0 0.095" rpy="0 0 0"/>
      <geometry><cylinder radius="0.044" length="0.19"/></geometry>
      <material name="shell"/>
    </visual>
    <collision>
      <origin xyz="0 0 0" rpy="1.57079632679 0 0"/>
      <geometry><cylinder radius="0.055" length="0.121"/></geometry>
    </collision>
    <collision>
      <origin xyz="0 0 0.095" rpy="0 0 0"/>
      <geometry><cylinder radius="0.044" length="0.19"/></geometry>
    </collision>
  </link>

  <joint name="joint_5" type="revolute">
    <parent link="link_4"/>
    <child link="link_5"/>
    <origin xyz="0 0 0.19" rpy="0 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.9" upper="2.9" velocity="2.6" effort="60"/>
  </joint>

  <link name="link_5">
    <inertial>
      <origin xyz="0 0 0.1045"/>
      <mass value="1.8"/>
      <inertia ixx="0.009533" iyy="0.009533" izz="0.002074" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.095" rpy="0 0 0"/>
      <geometry><cylinder radius="0.0384" length="0.19"/></geometry>
      <material name="shell"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.095" rpy="0 0 0"/>
      <geometry><cylinder radius="0.0384" length="0.19"/></geometry>
    </collision>
  </link>

  <joint name="joint_6" type="revolute">
    <parent link="link_5"/>
    <child link="link_6"/>
    <origin xyz="0 0 0.19" rpy="0 0 0"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2.05" upper="2.05" velocity="3.0" effort="30"/>
  </joint>

  <link name="link_6">
    <inertial>
      <origin xyz="0 0 0.028"/>
      <mass value="1.5"/>
      <inertia ixx="0.002713" iyy="0.002713" izz="0.001519" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0" rpy="1.57079632679 0 0"/>
      <geometry><cylinder radius="0.045" length="0.099"/></geometry>
      <material name="drive"/>
    </visual>
    <visual>
      <origin xyz="0 0 0.04" rpy="0 0 0"/>
      <geometry><cylinder radius="0.036" length="0.08"/></geometry>
      <material name="shell"/>
    </visual>
    <collision>
      <origin xyz="0 0 0" rpy="1.57079632679 0 0"/>
      <geometry><cylinder radius="0.045" length="0.099"/></geometry>
    </collision>
    <collision>
      <origin xyz="0 0 0.04" rpy="0 0 0"/>
      <geometry><cylinder radius="0.036" length="0.08"/></geometry>
    </collision>
  </link>

  <joint name="joint_7" type="revolute">
    <parent link="link_6"/>
    <child link="link_7"/>
    <origin xyz="0 0 0.08" rpy="0 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-3" upper="3" velocity="3.0" effort="30"/>
  </joint>

  <link name="link_7">
    <inertial>
      <origin xyz="0 0 0.0385"/>
      <mass value="0.7"/>
      <inertia ixx="0.00104" iyy="0.00104" izz="0.0006174" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.035" rpy="0 0 0"/>
      <geometry><cylinder radius="0.0336" length="0.07"/></geometry>
      <material name="shell"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.035" rpy="0 0 0"/>
      <geometry><cylinder radius="0.0336" length="0.07"/></geometry>
    </collision>
  </link>

  <joint name="tool_mount" type="fixed">
    <parent link="link_7"/>
    <child link="tool0"/>
    <origin xyz="0 0 0.07" rpy="0 0 0"/>
  </joint>

  <link name="tool0"/>
</robot>
