"""Times ebbtide-flow ($EBBTIDE_FLOW, or the one on PATH). Usage: flow.py [WORKLOADS_FOLDER]

With the folder of the workloads, the diffusion step is compared with their triad.
"""

import ctypes
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

ROUNDS = 5
# On a shared machine the bandwidth swings by a third within seconds, so a best run says little.
BANDWIDTH_ROUNDS = 25
MOST_FORWARD_SOLVES = 3
LEAST_SHARE_OF_TRIAD = 0.85
SIDE = 4000
STEPS = 30


def flow(scratch: Path, label: str, *words: str) -> float:
    """The number after `label` in the summary."""
    program = os.environ.get("EBBTIDE_FLOW", "ebbtide-flow")
    command = [program, *words, "--quiet", "--no-figure", "-o", str(scratch / "result")]
    summary = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    (value,) = re.findall(rf"^{label}  +([\d.e+-]+)", summary, re.MULTILINE)
    return float(value)


def sensitivity_is_cheap(scratch: Path, points: int) -> bool:
    costs = [flow(scratch, "cost", "sensitivity", "--points", str(points)) for _ in range(ROUNDS)]
    cost = statistics.median(costs)
    print(
        f"sensitivity, {points}²: {cost:.2f} forward solves, with its own; the limit is {MOST_FORWARD_SOLVES}"
    )
    return cost <= MOST_FORWARD_SOLVES


def diffusion_is_fast(scratch: Path, workloads: Path) -> bool:
    # The library and the arrays are made as measure.py makes them.
    flags = ["-O3", "-march=native", "-fopenmp", "-fPIC", "-shared"]
    subprocess.run(["gfortran", *flags, workloads / "peers/hand.c", "-o", scratch / "hand.so"], check=True)
    triad = ctypes.CDLL(str(scratch / "hand.so")).triad
    arrays = [np.full(SIDE * SIDE, 0.5) for _ in range(3)]
    pointers = [array.ctypes.data_as(ctypes.c_void_p) for array in arrays]

    triads, steps = [], []
    for _ in range(BANDWIDTH_ROUNDS):
        start = time.perf_counter()
        for _ in range(STEPS):
            triad(ctypes.c_long(SIDE * SIDE), *pointers)
        triads.append(STEPS * 3 * arrays[0].nbytes / (time.perf_counter() - start) / 1e9)
        steps.append(flow(scratch, "T_eff", "diffuse", "--points", str(SIDE), "--steps", str(STEPS)))
    step, bandwidth = statistics.mean(steps), statistics.mean(triads)
    share = step / bandwidth
    print(
        f"diffusion, {SIDE}²: {step:.1f} GB/s, {share:.0%} of the triad's {bandwidth:.1f} GB/s;"
        f" the limit is {LEAST_SHARE_OF_TRIAD:.0%}"
    )
    return share >= LEAST_SHARE_OF_TRIAD


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        verdicts = [sensitivity_is_cheap(scratch, points) for points in (64, 128)]
        if len(sys.argv) > 1:
            verdicts.append(diffusion_is_fast(scratch, Path(sys.argv[1])))
        start = time.perf_counter()
        flow(scratch, "misfit", "invert")
        print(f"inversion, with its defaults: {time.perf_counter() - start:.1f} s")
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
