"""What --profile adds to the time of an adjoint, for long loops and for very short ones."""

import ctypes
import os
import subprocess
import sys
import tempfile
import time
from array import array
from pathlib import Path

SOURCE = """\
#include <math.h>
void diffuse(int n, int steps, const double *k, double *u, double *next)
{
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n - 1; i++)
            next[i] = u[i] + k[i] * sin(u[i - 1] - 2 * u[i] + u[i + 1]);
        for (int i = 1; i < n - 1; i++)
            u[i] = next[i];
    }
}
"""
POINTS = 4_000_000  # In all steps together.
LENGTHS = (100_000, 1000, 20)
ROUNDS = 15


def generate(source: Path, folder: Path, *flags: str) -> ctypes.CDLL:
    command = [os.environ.get("EBBTIDE", "ebbtide"), "adjoint", str(source), "--head", "diffuse(u)/(u,k)"]
    library = str(folder / "adjoint.so")
    subprocess.run(
        [*command, *flags, "-o", str(folder), "--library", library], check=True, stdout=subprocess.DEVNULL
    )
    return ctypes.CDLL(library)


def seconds(library: ctypes.CDLL, n: int) -> float:
    """Of the processor, on one thread."""
    values = (0.2, 0.0, 0.5, 1.0, 0.0)
    arrays = [array("d", (value * (1 + i % 3 / 10) for i in range(n))) for value in values]
    start = time.thread_time()
    library.diffuse_b(n, POINTS // n, *(ctypes.c_void_p(one.buffer_info()[0]) for one in arrays))
    return time.thread_time() - start


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(OMP_NUM_THREADS="1", EBBTIDE_PROFILE=os.devnull)
        source = Path(scratch, "diffuse.c")
        source.write_text(SOURCE)
        libraries = (
            generate(source, Path(scratch, "plain")),
            generate(source, Path(scratch, "timed"), "--profile"),
        )
        for n in LENGTHS:
            rounds = [[seconds(library, n) for library in libraries] for _ in range(ROUNDS)]
            plain, timed = (min(times) for times in zip(*rounds, strict=True))
            print(
                f"loops of {n:6} points: {1e3 * plain:6.1f} ms, and {timed / plain - 1:+.1%} with --profile"
            )
    return 0


if __name__ == "__main__":
    sys.exit(main())
