"""Times eight directions of the channel workload against one. Usage: directions.py FOLDER [SIZE]..."""

import ctypes
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

DIRECTIONS = 8
LIMIT = 4.0  # Times one direction.
SIZES = [512, 2000]
ROUNDS = 7

Array = NDArray[np.float64]


def build(source: Path, scratch: Path) -> ctypes.CDLL:
    """One library with all four derivatives."""
    project = scratch / "ebbtide.toml"
    entry = '[[derivative]]\nhead = "residual(r)/(vx,k)"\nmode = ["tangent", "adjoint"]\ndirections = {}\n'
    project.write_text('output = "out"\nlibrary = "all.so"\n' + entry.format(1) + entry.format(DIRECTIONS))
    command = [os.environ.get("EBBTIDE", "ebbtide"), "project", str(source), "--config", str(project)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return ctypes.CDLL(str(scratch / "all.so"))


def caller(
    library: ctypes.CDLL, name: str, values: list[Array], derivatives: list[Array]
) -> Callable[[], None]:
    n = len(values[0])
    reals = [ctypes.byref(ctypes.c_double(value)) for value in (1 / n, 1 / 3, 1e4, 0.2588)]
    arrays = [
        ctypes.c_void_p(array.ctypes.data) for pair in zip(values, derivatives, strict=True) for array in pair
    ]
    routine = library[name + "_"]
    return lambda: routine(ctypes.byref(ctypes.c_int(n)), *reals, *arrays)


def measure(library: ctypes.CDLL, n: int, letter: str) -> tuple[float, float]:
    """The best times of one direction and of all, after the last has been compared with a single run."""
    random = np.random.default_rng(1)
    sizes = (n, n - 1, n - 2)
    values = [random.random((m, m)) + 0.5 for m in sizes]
    wide = [random.random((m, m, DIRECTIONS)) - 0.5 for m in sizes]
    single = [array[:, :, -1].copy() for array in wide]
    seeds = [single[-1].copy(), wide[-1].copy()]
    calls = [
        caller(library, f"residual_{letter}", values, single),
        caller(library, f"residual_{letter}v", values, wide),
    ]
    for call in calls:
        call()
    for index in (2,) if letter == "d" else (0, 1):
        error = np.linalg.norm(wide[index][:, :, -1] - single[index]) / np.linalg.norm(single[index])
        if not error < 1e-12:
            sys.exit(f"residual_{letter}v is {error:.1e} from residual_{letter}")
    best = [np.inf, np.inf]
    for _ in range(ROUNDS * (1 if n > 1000 else 4)):
        for k, derivatives in enumerate((single, wide)):
            np.copyto(derivatives[-1], seeds[k])
            start = time.perf_counter()
            calls[k]()
            best[k] = min(best[k], time.perf_counter() - start)
    return best[0], best[1]


def main() -> int:
    slow = False
    with tempfile.TemporaryDirectory() as scratch:
        library = build(Path(sys.argv[1], "channel.f90").resolve(), Path(scratch))
        for n in [int(word) for word in sys.argv[2:]] or SIZES:
            for mode, letter in (("tangent", "d"), ("adjoint", "b")):
                one, many = measure(library, n, letter)
                verdict = f"  over the limit of {LIMIT}" if many > LIMIT * one else ""
                print(
                    f"channel {n}^2, {mode}: one direction {1e3 * one:.2f} ms, {DIRECTIONS} directions "
                    f"{1e3 * many:.2f} ms, {many / one:.2f} times{verdict}",
                    flush=True,
                )
                slow |= bool(verdict)
    return int(slow)


if __name__ == "__main__":
    sys.exit(main())
