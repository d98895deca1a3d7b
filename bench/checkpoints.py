"""The acoustic gradient in 400 MB, against storing every step. Usage: checkpoints.py FOLDER"""

import ctypes
import math
import multiprocessing
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from array import array
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

SIDE, STEPS, BUDGET = 160, 100, "400M"
ROUNDS = 3
MOST_SLOWDOWN = 1.8
MOST_GROWTH = 1.02  # Of the peak memory, with ten times the steps.


def generate(source: Path, folder: Path, *flags: str) -> Path:
    library = folder / "gradient.so"
    head = ["--head", "misfit", "--wrt", "courant2", "--of", "cost"]
    command = [os.environ.get("EBBTIDE", "ebbtide"), "adjoint", str(source), *head, *flags]
    subprocess.run(
        [*command, "-o", str(folder), "--library", str(library)], check=True, stdout=subprocess.DEVNULL
    )
    return library


class Survey:
    """The inputs. `helpers` flushes denormal numbers, which would otherwise decide the time."""

    def __init__(self, steps: int, helpers: Path) -> None:
        ctypes.CDLL(str(helpers)).flush_denormals()
        noise = random.Random(1)
        plane = [noise.random() for _ in range(SIDE**2)]
        phases = ((math.pi * 0.05 * (t - 20)) ** 2 for t in range(steps))
        self.courant2 = array("f", (0.1 + 0.05 * value for value in plane)) * SIDE
        self.gradient = array("f", [0]) * SIDE**3
        self.wavelet = array("f", ((1 - 2 * phase) * math.exp(-phase) for phase in phases))
        self.observed = array("f", (1e-3 * value for value in plane)) * steps

    def differentiate(self, library: Path) -> float:
        """Returns the seconds."""
        arrays = self.courant2, self.gradient, self.wavelet, self.observed
        addresses = [ctypes.c_void_p(values.buffer_info()[0]) for values in arrays]
        ctypes.memset(addresses[1], 0, len(self.gradient) * self.gradient.itemsize)
        misfit_b = ctypes.CDLL(str(library)).misfit_b
        cost, seed = ctypes.c_double(), ctypes.c_double(1)
        start = time.perf_counter()
        misfit_b(SIDE, len(self.wavelet), *addresses, ctypes.byref(cost), ctypes.byref(seed))
        return time.perf_counter() - start


def peak_megabytes(library: Path, steps: int, helpers: Path) -> float:
    """What one gradient adds to the inputs, in a process that has done nothing else."""
    survey = Survey(steps, helpers)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    survey.differentiate(library)
    return (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024


def main() -> int:
    workloads = Path(sys.argv[1])
    os.environ.pop("EBBTIDE_MEMORY", None)
    with tempfile.TemporaryDirectory() as scratch:
        source, helpers = workloads / "acoustic.c", Path(scratch, "helpers.so")
        by_hand = workloads / "peers" / "hand.c"
        subprocess.run(["gcc", "-fopenmp", "-fPIC", "-shared", by_hand, "-o", helpers, "-lm"], check=True)
        stored = generate(source, Path(scratch, "stored"))
        bounded = generate(source, Path(scratch, "bounded"), "--memory", BUDGET)

        peaks = []
        for steps in STEPS, 10 * STEPS:
            with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as process:
                peaks.append(process.submit(peak_megabytes, bounded, steps, helpers).result())

        survey = Survey(STEPS, helpers)
        times: dict[Path, list[float]] = {stored: [], bounded: []}
        gradients = set()
        for _ in range(1 + ROUNDS):
            for library, seconds in times.items():
                seconds.append(survey.differentiate(library))
                gradients.add(survey.gradient.tobytes())
        all_stored, in_budget = (min(seconds[1:]) for seconds in times.values())

    ratio = in_budget / all_stored
    speed = f"{in_budget:.2f} s against {all_stored:.2f} s with all stored, a ratio of {ratio:.2f}"
    memory = f"peak {peaks[0]:.0f} MB at {STEPS} steps, {peaks[1]:.0f} MB at {10 * STEPS}"
    checks = {
        "the same bits": len(gradients) == 1 and any(survey.gradient),
        speed: ratio <= MOST_SLOWDOWN,
        memory: peaks[1] <= MOST_GROWTH * peaks[0],
    }
    for text, holds in checks.items():
        print(f"acoustic.c in {BUDGET}: {text}{'' if holds else '  MISSED'}")
    return int(not all(checks.values()))


if __name__ == "__main__":
    sys.exit(main())
