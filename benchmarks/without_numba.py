"""How much longer the GPTD planner trains without Numba.

    python benchmarks/without_numba.py [--arms planar2 six_axis seven_axis]

Each training has a process of its own, in which Numba can or cannot be imported. CPU time includes
the snapshots, but neither imports nor compiling.
"""

import argparse
import subprocess
import sys

import common

ARMS = ["planar2", "six_axis", "seven_axis"]
HIDE_NUMBA = "import sys; sys.modules['numba'] = None"
TRAIN = """
import time
from arm_learning.experiments.training.checkpoint import make_trainer

for steps in (3000, {steps}):  # the first compiles
    trainer = make_trainer("Reach-v0", {{"robot": "{arm}", "steps": steps}})
    began = time.process_time()
    rates = [snapshot.score.success_rate for _, snapshot in trainer.snapshots()]
print(time.process_time() - began, max(rates))
"""


def row(arm):
    code = TRAIN.format(arm=arm, steps=common.amount(400_000, 10_000))
    (fast, fast_rate), (slow, slow_rate) = (
        map(float, subprocess.check_output([sys.executable, "-c", first + code]).split())
        for first in ("", HIDE_NUMBA)
    )
    rates = f"{fast_rate:.1%}, {slow_rate:.1%}"
    return [arm, f"{fast:.1f}", f"{slow:.1f}", f"{slow / fast:.1f}", rates]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--arms", nargs="+", default=common.amount(ARMS, ARMS[:1]))
    header = ["Arm", "With Numba, CPU-s", "Without", "Ratio", "Best success with, without"]
    common.print_table("Training Reach-v0", header, map(row, parser.parse_args().arms))


if __name__ == "__main__":
    main()
