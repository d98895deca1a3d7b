"""Measures how generation time and output size grow with the length of one routine."""

import argparse
import math
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from timing import measure

STEEPEST = 1.25  # The largest exponent of growth that passes as linear.
# One line of C and one of Fortran for each line of a routine. `{k}` numbers the repetition.
Pattern = list[tuple[str, str]]
END = ("}}", "end do")
LOOPS: Pattern = [
    ("for (int i = 1; i < n - 1; i++) {{", "do i = 2, n - 1"),
    ("  t = x[i - 1] - 2*x[i] + u[i + 1];", "  t = x(i - 1) - 2*x(i) + u(i + 1)"),
    ("  w[i] = 0.{k}*t*y[i];", "  w(i) = 0.{k}d0*t*y(i)"),
    END,
    ("for (int i = 1; i < n - 1; i++) {{", "do i = 2, n - 1"),
    ("  if (w[i] > 0.{k}) u[i] = sin(u[i])*w[i - 1];", "  if (w(i) > 0.{k}d0) u(i) = sin(u(i))*w(i - 1)"),
    ("  s += w[i]*u[i];", "  s = s + w(i)*u(i)"),
    END,
    ("for (int i = 1; i < n; i++) y[i] = 0.5*y[i - 1] + s*x[i];", "y(2:n) = 0.5d0*y(1:n - 1) + s*x(2:n)"),
    ("s = cos(s);", "s = cos(s)"),
]
STRAIGHT: Pattern = [
    ("t = sin(s)*x[{k}] + 0.{k}*t;", "t = sin(s)*x({k}) + 0.{k}d0*t"),
    ("s = t*s + u[{k}];", "s = t*s + u({k})"),
    ("if (s > 1) s = s/(1 + t*t);", "if (s > 1) s = s/(1 + t*t)"),
    ("y[{k}] += s*t;", "y({k}) = y({k}) + s*t"),
]
ONE_LOOP: Pattern = [
    ("t = sin(s)*x[i - 1] + 0.{k}*t;", "t = sin(s)*x(i - 1) + 0.{k}d0*t"),
    ("s = t*s + x[i + 1];", "s = t*s + x(i + 1)"),
    ("y[i] += s*t;", "y(i) = y(i) + s*t"),
]


def repeated(pattern: Pattern, length: int) -> Pattern:
    return [(c.format(k=k), f.format(k=k)) for k in range(1, length // len(pattern) + 1) for c, f in pattern]


def one_loop(length: int) -> Pattern:
    start = [("for (int i = 1; i < n - 1; i++) {", "do i = 2, n - 1"), ("s = t = x[i];", "s = x(i); t = s")]
    return [*start, *repeated(ONE_LOOP, length), ("}", "end do")]


SHAPES: dict[str, Callable[[int], Pattern]] = {
    "many loops": lambda length: repeated(LOOPS, length),
    "no loop": lambda length: repeated(STRAIGHT, length),
    "one loop": one_loop,
}


def source_text(body: Pattern, suffix: str) -> str:
    if suffix == ".c":
        start = [
            "#include <math.h>",
            "void f(int n, const double *x, double *y, double *u, double *w) {",
            "double s = 1, t = 1;",
        ]
        return "\n".join([*start, *(line for line, _ in body), "}\n"])
    start = [
        "subroutine f(n, x, y, u, w)",
        "integer :: n, i",
        "real(8) :: x(n), y(n), u(n), w(n), s, t",
        "s = 1; t = 1",
    ]
    return "\n".join([*start, *(line for _, line in body), "end subroutine\n"])


def is_linear(shape: str, source: Path, mode: str, lengths: list[int]) -> bool:
    """Prints one row. The exponents are those between the shortest and the longest routine."""
    results = []
    for length in lengths:
        source.write_text(source_text(SHAPES[shape](length), source.suffix))
        results.append(measure(mode, source, "f", "x", "y"))
    first, last, growth = results[0], results[-1], lengths[-1] / lengths[0]
    exponents = [
        math.log(ratio, growth) for ratio in (last.seconds / first.seconds, last.lines / first.lines)
    ]
    cells = "".join(f"{result.seconds:8.2f} s{result.lines:7}" for result in results)
    verdict = "" if max(exponents) <= STEEPEST else "  not linear"
    print(
        f"{shape:11}{source.suffix:5}{mode:8}{cells}{exponents[0]:8.2f}{exponents[1]:6.2f}{verdict}",
        flush=True,
    )
    return not verdict


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lengths", type=int, nargs="+", default=[500, 1500, 5000], metavar="LINES")
    lengths = sorted(set(parser.parse_args().lengths))
    if len(lengths) < 2 or lengths[0] < len(LOOPS):
        parser.error(f"--lengths needs two different lengths of at least {len(LOOPS)}")
    print("Time and generated lines, and the exponents of their growth")
    print(" " * 24 + "".join(f"{length:11} lines" for length in lengths) + "    time  size")
    with tempfile.TemporaryDirectory() as scratch:
        rows = [
            is_linear(shape, Path(scratch, "f" + suffix), mode, lengths)
            for shape in SHAPES
            for suffix in (".c", ".f90")
            for mode in ("tangent", "adjoint")
        ]
    return 0 if all(rows) else 1


if __name__ == "__main__":
    sys.exit(main())
