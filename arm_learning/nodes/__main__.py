"""`python -m arm_learning.nodes NODE name:=value ...`: one node, as `ros2 run` starts it."""

import sys

from arm_learning.nodes.main import main

sys.exit(main("".join(sys.argv[1:2]), sys.argv[2:]))
