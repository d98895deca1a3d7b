"""Tests and measures generated code on a device. `generate` needs Ebbtide; `run` needs only compilers."""

import argparse
import ctypes
import json
import shutil
import subprocess
import sys
import time
from array import array
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

from device_cases import CASES, HEAT, PROGRAMS, apart, as_c, call, distance
from project import EBBTIDE

COMPILERS = {
    "c": ["gcc", "-O2", "-fPIC", "-fopenmp"],
    "c++": ["g++", "-O2", "-fPIC", "-fopenmp"],
    "fortran": ["gfortran", "-O2", "-fPIC", "-fopenmp"],
    "cuda": ["nvcc", "-O2", "-Xcompiler=-fPIC,-fopenmp", "-arch=sm_80"],
}


def generate(folder, target, cases):
    for case in cases:
        own, reference = folder / case.head, folder / "reference"
        shutil.rmtree(own, ignore_errors=True)
        for words in (
            [*case.command("adjoint", target), "-o", own],
            [*case.command("adjoint", "cpu"), "-o", reference, "--library", reference / "lib.so"],
        ):
            subprocess.run([EBBTIDE, *words], check=True, stdout=subprocess.DEVNULL)
        expected = apart(call, reference / "lib.so", case, "adjoint")
        (own / "expected.json").write_text(json.dumps(expected))
        shutil.copy(case.source, own)
        shutil.rmtree(reference)


def build(own, case, target):
    units = json.loads((own / "ebbtide.json").read_text())["compile"]
    # The original was copied here with the rest.
    units = [{**unit, "file": Path(unit["file"]).name} for unit in units]
    if case is HEAT and target == "cuda":
        units.append({"file": PROGRAMS / "caller.cu", "language": "cuda"})
    objects = [f"{k}.o" for k in range(len(units))]
    for unit, name in zip(units, objects, strict=True):
        subprocess.run(
            [*COMPILERS[unit["language"]], "-I.", "-c", unit["file"], "-o", name], cwd=own, check=True
        )
    libraries = ["-lgomp", "-ldl", "-lm", *["-lgfortran"] * case.is_fortran]
    linker = "nvcc" if target == "cuda" else "g++"
    subprocess.run([linker, "-shared", *objects, *libraries, "-o", "lib.so"], cwd=own, check=True)
    return own / "lib.so"


def call_with_device_pointers(library):
    values = HEAT.arguments("adjoint")
    moved = ctypes.CDLL(str(library)).heat_b_on_device(*map(as_c, values.values()))
    return HEAT.results("adjoint", values), moved


def measure(path, target, side):
    """The difference of a long and a short residence leaves out the transfers at their ends."""
    library = ctypes.CDLL(str(path))
    arrays = [array("d", [1.0]) * side**2 for _ in range(6)]

    def seconds(calls):
        start = time.perf_counter()
        getattr(library, f"ebbtide_{target}_begin")()
        for _ in range(calls):
            library.heat_b(side, *map(as_c, arrays))
        library.ebbtide_device_end()
        return time.perf_counter() - start

    calls = 2000 if target == "cuda" else 20
    seconds(1)
    each = (seconds(calls + 1) - seconds(1)) / calls
    # It reads x, k and yb, and reads and writes xb and kb.
    bandwidth = 7 * 8 * side**2 / each
    text = f"diffusion adjoint, {side} x {side}: {1e3 * each:.3f} ms, {bandwidth / 1e9:.1f} GB/s"
    if target != "cuda":
        return text
    library.copy_bandwidth.restype = ctypes.c_double
    copy = library.copy_bandwidth(ctypes.c_size_t(8 * side**2), 200)
    return f"{text}, {bandwidth / copy:.0%} of the copy bandwidth of {copy / 1e9:.1f} GB/s"


def run(folder, target, cases, side):
    if not (folder / HEAT.head / "expected.json").exists():
        sys.exit(
            f"{folder} has no sources. Run `./run build` and `./run gpu` where LLVM is, and copy it here."
        )
    if target == "cuda" and not shutil.which("nvcc"):
        sys.exit(f"nvcc is not on PATH. The sources in {folder} can be copied to a machine that has it.")
    usable = [
        c for c in cases if (folder / c.head).is_dir() and (shutil.which("gfortran") or not c.is_fortran)
    ]
    libraries = {case.head: build(folder / case.head, case, target) for case in usable}
    print(f"compiled: {', '.join(libraries)}; left out: {len(cases) - len(usable)}", flush=True)
    failures = 0
    for case in usable:
        expected = json.loads((folder / case.head / "expected.json").read_text())
        errors = {case.head: distance(expected, apart(call, libraries[case.head], case, "adjoint"))}
        if case is HEAT and target == "cuda":
            found, moved = apart(call_with_device_pointers, libraries[case.head])
            errors["device pointers"] = distance(expected, found) if moved == 0 else float("inf")
        for name, error in errors.items():
            failures += error >= case.tolerance
            print(f"{name:16} {error:8.1e}  {'ok' if error < case.tolerance else 'FAILED'}", flush=True)
    print(apart(measure, libraries[HEAT.head], target, side))
    return 1 if failures else 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=["generate", "run"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--target", choices=["cuda", "opencl"], default="cuda")
    parser.add_argument("--heads", nargs="+", default=[case.head for case in CASES])
    parser.add_argument("--side", type=int, default=8192, help="of the grid that is timed")
    given = parser.parse_args()
    folder, cases = given.folder.resolve(), [case for case in CASES if case.head in given.heads]
    if given.command == "generate":
        return generate(folder, given.target, cases)
    try:
        return run(folder, given.target, cases, given.side)
    except BrokenProcessPool:
        return "The generated code ended its process; its message is above."


if __name__ == "__main__":
    sys.exit(main())
