import sys

from arm_learning.cli.main import main

sys.exit(main())
