"""Times the generation of each workload's adjoint. Usage: workloads.py FOLDER"""

import sys
from pathlib import Path

from timing import measure

LIMIT = 2.0  # Seconds.
WORKLOADS = [
    ("diffusion.c", "diffuse", "c,d", "c_new"),
    ("channel.f90", "residual", "vx,k", "r"),
    ("acoustic.c", "misfit", "courant2", "cost"),
]


def main() -> int:
    slow = False
    for name, head, wrt, of in WORKLOADS:
        result = measure("adjoint", Path(sys.argv[1], name), head, wrt, of)
        verdict = f"  over the limit of {LIMIT} s" if result.seconds > LIMIT else ""
        print(f"{name:12} generated in {result.seconds:.2f} s, {result.lines} lines{verdict}")
        slow |= bool(verdict)
    return int(slow)


if __name__ == "__main__":
    sys.exit(main())
