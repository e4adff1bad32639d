"""Every figure in the docs: `make bench`, `make bench ARGS=--quick`, `make bench ARGS='PART ...'`.

Each part is a script in this folder, with options of its own. The quick form has fewer seeds and
shorter runs: it shows that all still works, and its figures are not those of the docs.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

PARTS = (
    *("start_up", "scaling", "logs", "control_loop", "reach", "reach_scene", "learned_dynamics"),
    *("safety", "ballistic", "gptd_engine", "gptd_gymnasium", "gptd_planner"),
    *("octopus_speed", "octopus_learning", "octopus_peers", "without_numba"),
)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--quick", action="store_true")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"unknown part {min(unknown)}; choose from {', '.join(PARTS)}")
    environment, failed = os.environ | {"BENCHMARK_QUICK": "1" * options.quick}, []
    for part in options.parts or PARTS:
        print(f"\n## {part}", flush=True)
        began, script = time.perf_counter(), Path(__file__).with_name(f"{part}.py")
        if subprocess.call([sys.executable, script], env=environment):
            failed.append(part)
        print(f"\n{part} took {time.perf_counter() - began:.0f} s", flush=True)
    return f"failed: {', '.join(failed)}" if failed else 0


sys.exit(main())
