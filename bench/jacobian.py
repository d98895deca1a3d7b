"""Times the channel workload's Jacobian against its residual, in one run. Usage: jacobian.py FOLDER"""

import ctypes
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

SIZE, COMPARED_SIZE, ROUNDS = 512, 24, 20
MOST_COLOURS, MOST_EVALUATIONS = 12, 15
Array = NDArray[np.float64]


class Matrix(ctypes.Structure):
    """An ebbtide_jacobian."""

    _fields_ = (
        *((name, ctypes.c_int64) for name in ("rows", "all_rows", "columns", "nonzeros")),
        ("row_start", ctypes.POINTER(ctypes.c_int64)),
        ("column", ctypes.POINTER(ctypes.c_int64)),
        ("value", ctypes.POINTER(ctypes.c_double)),
        ("row_number", ctypes.POINTER(ctypes.c_int64)),
        *((name, ctypes.c_int64) for name in ("colours", "patterns", "base")),
        ("plan", ctypes.c_void_p),
    )

    def dense(self) -> Array:
        full = np.zeros((self.rows, self.columns))
        rows = np.repeat(np.arange(self.rows), np.diff(self.row_start[: self.rows + 1]))
        full[rows, self.column[: self.nonzeros]] = self.value[: self.nonzeros]
        return full


class Channel:
    def __init__(self, library: ctypes.CDLL, n: int) -> None:
        random = np.random.default_rng(1)
        self.library = library
        self.vx, self.k = random.random(n * n), 1 + random.random((n - 1) ** 2)
        self.r = np.empty((n - 2) ** 2)
        self.matrix = Matrix()
        reals = (ctypes.byref(ctypes.c_double(value)) for value in (1 / n, 1 / 3, 1e3, 1))
        self.scalars = [ctypes.byref(ctypes.c_int(n)), *reals]

    def call(self, name: str, arrays: list[Array], *more: Any) -> None:
        self.library[name](*self.scalars, *(ctypes.c_void_p(array.ctypes.data) for array in arrays), *more)

    def residual(self) -> None:
        self.call("residual_", [self.vx, self.k, self.r])

    def jacobian(self) -> None:
        self.call("residual_j_", [self.vx, self.k, self.r], ctypes.byref(self.matrix))

    def column(self, seed: Array) -> Array:
        tangent = np.empty_like(self.r)
        self.call("residual_d_", [self.vx, seed, self.k, self.r, tangent])
        return tangent


def build(source: Path, scratch: Path) -> ctypes.CDLL:
    library = scratch / "libchannel.so"
    request = [str(source), "--head", "residual", "--wrt", "vx", "--of", "r", "-o", str(scratch / "out")]
    for words in (["tangent", *request], ["jacobian", *request, "--library", str(library)]):
        subprocess.run([os.environ.get("EBBTIDE", "ebbtide"), *words], check=True, stdout=subprocess.DEVNULL)
    return ctypes.CDLL(str(library))


def seconds(work: Callable[[], None]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        library = build(Path(sys.argv[1], "channel.f90"), Path(scratch))
    small = Channel(library, COMPARED_SIZE)
    small.jacobian()
    by_columns = np.column_stack([small.column(seed) for seed in np.eye(len(small.vx))])
    error = np.max(np.abs(small.matrix.dense() - by_columns)) / np.max(np.abs(by_columns))

    channel = Channel(library, SIZE)
    channel.residual()
    before = peak_megabytes()
    first = seconds(channel.jacobian)
    grown = peak_megabytes() - before
    rounds = [(seconds(channel.residual), seconds(channel.jacobian)) for _ in range(ROUNDS)]
    residual, jacobian = (min(times) for times in zip(*rounds, strict=True))
    matrix = channel.matrix
    print(f"channel Jacobian, {COMPARED_SIZE}²: within {error:.0e} of the tangent's columns")
    ratio = jacobian / residual
    print(f"at {SIZE}²: {matrix.nonzeros} entries, {matrix.colours} colours (limit {MOST_COLOURS})")
    print(f"  residual    {1e3 * residual:6.1f} ms")
    print(f"  Jacobian    {1e3 * jacobian:6.1f} ms, {ratio:.1f} residuals (limit {MOST_EVALUATIONS})")
    print(f"  first call  {1e3 * first:6.1f} ms, {first / residual:.0f} residuals, {grown:.0f} MB more")
    is_right = error < 1e-13 and matrix.patterns == 1
    return int(not is_right or matrix.colours > MOST_COLOURS or ratio > MOST_EVALUATIONS)


if __name__ == "__main__":
    sys.exit(main())
