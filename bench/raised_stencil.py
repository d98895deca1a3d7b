"""CUDA stencils that are raised to the CPU, against the same loop written in OpenMP."""

import ctypes
import os
import statistics
import subprocess
import sys
import tempfile
import time
from array import array
from pathlib import Path

OPENMP = """\
void f(int n, const double *restrict x, double *restrict y)
{
#pragma omp parallel for
    for (int j = 1; j < n - 1; j++)
#pragma omp simd
        for (int i = 1; i < n - 1; i++) {
            const int p = j * n + i;
            y[p] = 0.6 * x[p] + 0.1 * (x[p - 1] + x[p + 1] + x[p - n] + x[p + n]);
        }
}
"""
CUDA = """\
__global__ void stencil(int n, const double *x, double *y)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x, j = blockIdx.y * blockDim.y + threadIdx.y;
    const int p = j * n + i;
    BODY
}
extern "C" void f(int n, const double *x, double *y)
{
    stencil<<<dim3((n + 31) / 32, (n + 7) / 8), dim3(32, 8)>>>(n, x, y);
}
"""
BODIES = {
    "plain": """\
    if (i < 1 || i >= n - 1 || j < 1 || j >= n - 1) return;
    y[p] = 0.6 * x[p] + 0.1 * (x[p - 1] + x[p + 1] + x[p - n] + x[p + n]);""",
    "shared tile": """\
    __shared__ double t[10][34];
    const int a = threadIdx.x + 1, b = threadIdx.y + 1;
    if (i < n && j < n) {
        t[b][a] = x[p];
        if (a == 1 && i > 0) t[b][0] = x[p - 1];
        if (a == 32 && i < n - 1) t[b][33] = x[p + 1];
        if (b == 1 && j > 0) t[0][a] = x[p - n];
        if (b == 8 && j < n - 1) t[9][a] = x[p + n];
    }
    __syncthreads();
    if (i > 0 && i < n - 1 && j > 0 && j < n - 1)
        y[p] = 0.6 * t[b][a] + 0.1 * (t[b][a - 1] + t[b][a + 1] + t[b - 1][a] + t[b + 1][a]);""",
}
SIDES = (512, 4096)
POINTS = 20 * 4096**2  # In all turns together.


def raised(folder: Path, body: str) -> ctypes.CDLL:
    folder.mkdir()
    (folder / "f.cu").write_text(CUDA.replace("BODY", body))
    command = [os.environ.get("EBBTIDE", "ebbtide"), "port", "f.cu", "--head", "f", "--target", "cpu"]
    subprocess.run([*command, "-o", "out", "--library", "f.so"], cwd=folder, check=True, capture_output=True)
    return ctypes.CDLL(str(folder / "f.so"))


def by_hand(folder: Path) -> ctypes.CDLL:
    (folder / "f.c").write_text(OPENMP)
    flags = ["-O3", "-march=native", "-fopenmp", "-shared", "-fPIC"]
    subprocess.run(["gcc", *flags, "f.c", "-o", "f.so"], cwd=folder, check=True)
    return ctypes.CDLL(str(folder / "f.so"))


def seconds(library: ctypes.CDLL, n: int, x: "array[float]", y: "array[float]") -> float:
    start = time.perf_counter()
    library.f(n, *(ctypes.c_void_p(one.buffer_info()[0]) for one in (x, y)))
    return time.perf_counter() - start


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        reference = by_hand(Path(scratch))
        for name, body in BODIES.items():
            libraries = (reference, raised(Path(scratch, name), body))
            for n in SIDES:
                x = array("d", (i % 7 for i in range(n + 1))) * n
                results = [array("d", [0.0]) * n**2 for _ in libraries]
                for library, y in zip(libraries, results, strict=True):
                    seconds(library, n, x, y)
                if max(abs(a - b) for a, b in zip(*results, strict=True)) > 1e-12:
                    sys.exit(f"the {name} stencil differs from the OpenMP loop")
                turns = [[seconds(one, n, x, results[0]) for one in libraries] for _ in range(POINTS // n**2)]
                hand, ours = (statistics.median(times) for times in zip(*turns, strict=True))
                print(f"{name:12} {n:5}^2: OpenMP {1e3 * hand:7.3f} ms, raised {ours / hand:.2f} times that")
    return 0


if __name__ == "__main__":
    sys.exit(main())
