"""Ports and derivatives for each device give what those for the CPU give."""

import re
import shutil
import subprocess
import unittest

from device_cases import (
    CASES,
    EXTREMES,
    MARCH,
    STRESS,
    TILES,
    TWO_LAUNCHES,
    WORKLOAD_CASES,
    apart,
    call,
    distance,
)
from project import Project

QUICKLY = {"CFLAGS": "-O0", "CXXFLAGS": "-O0", "FFLAGS": "-O0"}


class Targets(Project):
    def results(self, case, mode, target):
        folder = f"{case.head}_{mode}_{target}"
        self.ebbtide(*case.command(mode, target), "-o", folder, "--library", f"{folder}/lib.so", **QUICKLY)
        return apart(call, self.root / folder / "lib.so", case, mode)

    def results_of_raised_cuda(self, case):
        self.ebbtide(*case.command("adjoint", "cuda"), "-o", case.head)
        again = f"{case.head}_again"
        words = ("port", case.head, "--head", case.head + "_b", "--target", "cpu")
        self.ebbtide(*words, "-o", again, "--library", f"{again}/lib.so", **QUICKLY)
        return apart(call, self.root / again / "lib.so", case, "adjoint")

    def test_adjoints_agree_with_the_cpu(self):
        for case in CASES:
            expected = self.results(case, "adjoint", "cpu")
            for target in ("opencl", "openacc"):
                with self.subTest(head=case.head, target=target):
                    self.assertLess(distance(expected, self.results(case, "adjoint", target)), case.tolerance)
            with self.subTest(head=case.head, target="cuda, raised again"):
                self.assertLess(distance(expected, self.results_of_raised_cuda(case)), case.tolerance)

    def test_ports_and_tangents_agree_with_the_cpu(self):
        for case, mode, target in (
            (STRESS, "port", "openacc"),
            (TILES, "port", "opencl"),
            (MARCH, "tangent", "opencl"),
        ):
            with self.subTest(head=case.head, mode=mode):
                found = self.results(case, mode, target)
                self.assertLess(distance(self.results(case, mode, "cpu"), found), case.tolerance)

    def test_a_running_maximum_leaves_a_port_parallel(self):
        printed = self.ebbtide(*EXTREMES.command("port", "opencl"), "-o", "out")
        for line in (7, 12):
            self.assertIn(f"extremes.c:{line}: remark: parallel", printed)
        found = self.results(EXTREMES, "port", "opencl")
        self.assertLess(distance(self.results(EXTREMES, "port", "cpu"), found), EXTREMES.tolerance)

    def test_raised_kernels_have_the_derivatives_of_the_originals(self):
        for case in (TILES, TWO_LAUNCHES):
            with self.subTest(head=case.head):
                self.ebbtide("check", *case.command("adjoint", "cpu")[1:], "--set", "n=19")

    @unittest.skipUnless(shutil.which("nvcc"), "needs nvcc")
    def test_cuda_compiles_without_spills_or_atomics(self):
        for case in [TILES, *WORKLOAD_CASES]:
            with self.subTest(head=case.head):
                self.ebbtide(*case.command("adjoint", "cuda"), "-o", case.head)
                (kernels,) = (self.root / case.head).glob("*_kernels.cu")
                sources = sorted((self.root / case.head).glob("*.cu")) if case is TILES else [kernels]
                self.assertNotIn("atomic", kernels.read_text())
                architectures = [f"-gencode=arch=compute_{sm},code=sm_{sm}" for sm in (80, 90)]
                done = subprocess.run(
                    ["nvcc", "-c", "-Werror=all-warnings", "--ptxas-options=-v", *architectures, *sources],
                    cwd=self.root,
                    capture_output=True,
                    text=True,
                    check=False,
                )
                self.assertEqual(done.returncode, 0, done.stderr)
                self.assertEqual(set(re.findall(r"(\d+) bytes spill", done.stderr)), {"0"})
