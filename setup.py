from glob import glob

from setuptools import find_packages, setup

PACKAGE = "arm_learning"
ROS_WHEELS = [
    "ros-jazzy-rclpy[fastrtps]==7.1.6",
    "ros-jazzy-rosgraph-msgs==2.0.3",
    "ros-jazzy-std-srvs==5.3.6",
    *(
        f"ros-jazzy-{name}-msgs==5.3.6"
        for name in ("diagnostic", "geometry", "sensor", "std", "trajectory", "visualization")
    ),
]

setup(
    name=PACKAGE,
    version="0.2.0",
    description="Make an arm reach a noisy target, and learn the torque that its model gets wrong.",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=[PACKAGE, f"{PACKAGE}.*"]),
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{PACKAGE}"]),
        (f"share/{PACKAGE}", ["package.xml"]),
        (f"lib/{PACKAGE}", glob("libexec/*")),
        (f"share/{PACKAGE}/launch", glob("launch/*.launch.py")),
        (f"share/{PACKAGE}/config", glob("config/*.*")),
        (f"share/{PACKAGE}/config/robots", glob("config/robots/*")),
    ],
    install_requires=[
        "beautifulsoup4>=4.10",  # tells the encoding of a user's file
        "matplotlib>=3.6",
        # The SIMD code (octopus/lanes.py, gptd/products.py) uses Numba's internals, which may
        # change in any minor release. Raise the bound once the tests pass on the next one.
        "numba>=0.58,<0.69",
        "numpy>=1.26",
        "pillow>=9",
        "pin>=3",
        "pyyaml>=6",
        "rich>=13",
        "scipy>=1.11",
        "xacro>=2",
    ],
    extras_require={
        "ros": ROS_WHEELS,
        "gym": ["gymnasium>=1.1"],
        "bags": ["rosbags>=0.11"],
        "dask": ["distributed>=2023.12"],
        # Jazzy's launch_testing plugin breaks pytest 9.
        "test": [
            "distributed>=2023.12",
            "gymnasium>=1.1",
            "hypothesis",
            "mujoco",
            "pytest<9",
            "rosbags>=0.11",
        ],
        "bench": [
            *("example-robot-data", "gymnasium[mujoco]", "minisom", "pin-pink", "pyelastica"),
            *("quadprog", "stable-baselines3"),
        ],
        "lint": ["import-linter==2.18", "mypy==2.5.0", "ruff==0.17.8", "types-PyYAML"],
    },
    entry_points={"console_scripts": [f"{PACKAGE} = {PACKAGE}.cli.main:main"]},
)
