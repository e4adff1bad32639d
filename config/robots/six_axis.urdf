<?xml version="1.0"?>
<!-- The UR5's published dimensions, masses, ratings and joint zeros. Each link's inertia is that of
     a solid cylinder, and the shapes are ours. -->
<robot name="six_axis">
  <material name="shell"><color rgba="0.78 0.8 0.82 1"/></material>
  <material name="drive"><color rgba="0.2 0.45 0.7 1"/></material>

  <link name="base_link">
    <inertial>
      <origin xyz="0 0 0.012"/>
      <mass value="4.0"/>
      <inertia ixx="0.005521" iyy="0.005521" izz="0.01066" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.012" rpy="0 0 0"/>
      <geometry><cylinder radius="0.073" length="0.024"/></geometry>
      <material name="shell"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.012" rpy="0 0 0"/>
      <geometry><cylinder radius="0.073" length="0.024"/></geometry>
    </collision>
  </link>

  <joint name="shoulder_pan_joint" type="revolute">
    <parent link="base_link"/>
    <child link="shoulder_link"/>
    <origin xyz="0 0 0.089159" rpy="0 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-6.28319" upper="6.28319" velocity="3.15" effort="150"/>
  </joint>

  <link name="shoulder_link">
    <inertial>
      <origin xyz="0 0 0"/>
      <mass value="3.7"/>
      <inertia ixx="0.01027" iyy="0.01027" izz="0.00666" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0" rpy="0 0 0"/>
      <geometry><cylinder radius="0.058" length="0.128"/></geometry>
      <material name="drive"/>
    </visual>
    <visual>
      <origin xyz="0 0.035 0" rpy="1.57079632679 0 0"/>
      <geometry><cylinder radius="0.055" length="0.07"/></geometry>
      <material name="drive"/>
    </visual>
    <collision>
      <origin xyz="0 0 0" rpy="0 0 0"/>
      <geometry><cylinder radius="0.058" length="0.128"/></geometry>
    </collision>
    <collision>
      <origin xyz="0 0.035 0" rpy="1.57079632679 0 0"/>
      <geometry><cylinder radius="0.055" length="0.07"/></geometry>
    </collision>
  </link>

  <joint name="shoulder_lift_joint" type="revolute">
    <parent link="shoulder_link"/>
    <child link="upper_arm_link"/>
    <origin xyz="0 0.13585 0" rpy="0 0 0"/>
    <axis xyz="0 1 0"/>
    <limit lower="-6.28319" upper="6.28319" velocity="3.15" effort="150"/>
  </joint>

  <link name="upper_arm_link">
    <inertial>
      <origin xyz="0.2125 0 0"/>
      <mass value="8.393"/>
      <inertia ixx="0.01511" iyy="0.2269" izz="0.2269" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0" rpy="1.57079632679 0 0"/>
      <geometry><cylinder radius="0.058" length="0.13"/></geometry>
      <material name="drive"/>
    </visual>
    <visual>
      <origin xyz="0.2125 0 0" rpy="0 1.57079632679 0"/>
      <geometry><cylinder radius="0.043" length="0.425"/></geometry>
      <material name="shell"/>
    </visual>
    <visual>
      <origin xyz="0.425 0 0" rpy="1.57079632679 0 0"/>
      <geometry><cylinder radius="0.058" length="0.13"/></geometry>
      <material name="drive"/>
    </visual>
    <collision>
      <origin xyz="0 0 0" rpy="1.57079632679 0 0"/>
      <geometry><cylinder radius="0.058" length="0.13"/></geometry>
    </collision>
    <collision>
      <origin xyz="0.2125 0 0" rpy="0 1.57079632679 0"/>
      <geometry><cylinder radius="0.043" length="0.425"/></geometry>
    </collision>
    <collision>
      <origin xyz="0.425 0 0" rpy="1.57079632679 0 0"/>
      <geometry><cylinder radius="0.058" length="0.13"/></geometry>
    </collision>
  </link>

  <joint name="elbow_joint" type="revolute">
    <parent link="upper_arm_link"/>
    <child link="forearm_link"/>
    <origin xyz="0.425 -0.1197 0" rpy="0 0 0"/>
    <axis xyz="0 1 0"/>
    <limit lower="-3.14159" upper="3.14159" velocity="3.15" effort="150"/>
  </joint>

  <link name="forearm_link">
    <inertial>
      <origin xyz="0.24 0 0"/>
      <mass value="2.275"/>
      <inertia ixx="0.002303" iyy="0.04667" izz="0.04667" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0" rpy="1.57079632679 0 0"/>
      <geometry><cylinder radius="0.05" length="0.105"/></geometry>
      <material name="drive"/>
    </visual>
    <visual>
      <origin xyz="0.196125 0 0" rpy="0 1.57079632679 0"/>
      <geometry><cylinder radius="0.036" length="0.39225"/></geometry>
      <material name="shell"/>
    </visual>
    <visual>
      <origin xyz="0.39225 0 0" rpy="1.57079632679 0 0"/>
      <geometry><cylinder radius="0.038" length="0.09"/></geometry>
      <material name="drive"/>
    </visual>
    <collision>
      <origin xyz="0 0 0" rpy="1.57079632679 0 0"/>
      <geometry><cylinder radius="0.05" length="0.105"/></geometry>
    </collision>
    <collision>
      <origin xyz="0.196125 0 0" rpy="0 1.57079632679 0"/>
      <geometry><cylinder radius="0.036" length="0.39225"/></geometry>
    </collision>
    <collision>
      <origin xyz="0.39225 0 0" rpy="1.57079632679 0 0"/>
      <geometry><cylinder radius="0.038" length="0.09"/></geometry>
    </collision>
  </link>

  <joint name="wrist_1_joint" type="revolute">
    <parent link="forearm_link"/>
    <child link="wrist_1_link"/>
    <origin xyz="0.39225 0 0" rpy="0 0 0"/>
    <axis xyz="0 1 0"/>
    <limit lower="-6.28319" upper="6.28319" velocity="3.2" effort="28"/>
  </joint>

  <link name="wrist_1_link">
    <inertial>
      <origin xyz="0 0.093 0"/>
      <mass value="1.219"/>
      <inertia ixx="0.00195" iyy="0.00195" izz="0.0009752" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0.07 0" rpy="1.57079632679 0 0"/>
      <geometry><cylinder radius="0.036" length="0.046"/></geometry>
      <material name="shell"/>
    </visual>
    <visual>
      <origin xyz="0 0.093 0" rpy="0 0 0"/>
      <geometry><cylinder radius="0.038" length="0.094"/></geometry>
      <material name="drive"/>
    </visual>
    <collision>
      <origin xyz="0 0.07 0" rpy="1.57079632679 0 0"/>
      <geometry><cylinder radius="0.036" length="0.046"/></geometry>
    </collision>
    <collision>
      <origin xyz="0 0.093 0" rpy="0 0 0"/>
      <geometry><cylinder radius="0.038" length="0.094"/></geometry>
    </collision>
  </link>

  <joint name="wrist_2_joint" type="revolute">
    <parent link="wrist_1_link"/>
    <child link="wrist_2_link"/>
    <origin xyz="0 0.093 0" rpy="0 0 0"/>
    <axis xyz="0 0 -1"/>
    <limit lower="-6.28319" upper="6.28319" velocity="3.2" effort="28"/>
  </joint>

  <link name="wrist_2_link">
    <inertial>
      <origin xyz="0 0 -0.09465"/>
      <mass value="1.219"/>
      <inertia ixx="0.00195" iyy="0.0009752" izz="0.00195" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 -0.071" rpy="0 0 0"/>
      <geometry><cylinder radius="0.036" length="0.046"/></geometry>
      <material name="shell"/>
    </visual>
    <visual>
      <origin xyz="0 0 -0.09465" rpy="1.57079632679 0 0"/>
      <geometry><cylinder radius="0.038" length="0.094"/></geometry>
      <material name="drive"/>
    </visual>
    <collision>
      <origin xyz="0 0 -0.071" rpy="0 0 0"/>
      <geometry><cylinder radius="0.036" length="0.046"/></geometry>
    </collision>
    <collision>
      <origin xyz="0 0 -0.09465" rpy="1.57079632679 0 0"/>
      <geometry><cylinder radius="0.038" length="0.094"/></geometry>
    </collision>
  </link>

  <joint name="wrist_3_joint" type="revolute">
    <parent link="wrist_2_link"/>
    <child link="wrist_3_link"/>
    <origin xyz="0 0 -0.09465" rpy="0 0 0"/>
    <axis xyz="0 1 0"/>
    <limit lower="-6.28319" upper="6.28319" velocity="3.2" effort="28"/>
  </joint>

  <link name="wrist_3_link">
    <inertial>
      <origin xyz="0 0.065 0"/>
      <mass value="0.1879"/>
      <inertia ixx="8.593e-05" iyy="0.0001357" izz="8.593e-05" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0.0653 0" rpy="1.57079632679 0 0"/>
      <geometry><cylinder radius="0.036" length="0.034"/></geometry>
      <material name="shell"/>
    </visual>
    <collision>
      <origin xyz="0 0.0653 0" rpy="1.57079632679 0 0"/>
      <geometry><cylinder radius="0.036" length="0.034"/></geometry>
    </collision>
  </link>

  <joint name="tool_mount" type="fixed">
    <parent link="wrist_3_link"/>
    <child link="tool0"/>
    <origin xyz="0 0.0823 0" rpy="1.57079632679 0 3.14159265359"/>
  </joint>

  <link name="tool0"/>
</robot>
