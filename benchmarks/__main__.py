"""Run benchmarks, each in a process of its own. By default, all that measure speed."""

import subprocess
import sys

from benchmarks import tables

SPEED = [
    "grids",
    "networks",
    "marquardt",
    "estimators",
    "prediction",
    "scale",
    "interfaces",
    "throughput",
    "page",
]
OTHERS = ["reading", "quality", "honesty", "coverage", "sizes", "ablation", "soak"]
TAKE_DATA = ["grids", "estimators", "quality", "honesty", "sizes", "ablation"]

parser = tables.parser(__doc__)
parser.add_argument("parts", nargs="*", help=", ".join(SPEED + OTHERS))
given = parser.parse_args()
failed = []
for part in given.parts or SPEED:
    print(f"\n== {part}", flush=True)
    data = ["--data", given.data] if given.data and part in TAKE_DATA else []
    if subprocess.run([sys.executable, "-m", f"benchmarks.{part}", *data]).returncode:
        failed.append(part)
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
