"""Ports and derivatives for each device give what those for the CPU give."""

import re
import shutil
import subprocess
import unittest

from device_cases import CASES, MARCH, TILES, TWO_LAUNCHES, WORKLOAD_CASES, apart, call, distance
from project import Project


class Targets(Project):
    def results(self, case, mode, target):
        folder = f"{case.head}_{mode}_{target}"
        self.ebbtide(*case.command(mode, target), "-o", folder, "--library", f"{folder}/lib.so")
        return apart(call, self.root / folder / "lib.so", case, mode)

    def test_opencl_and_openacc_agree_with_the_cpu(self):
        for case in CASES:
            for mode in ("port", "tangent", "adjoint") if case in (MARCH, TILES) else ("adjoint",):
                expected = self.results(case, mode, "cpu")
                for target in ("opencl", "openacc"):
                    with self.subTest(head=case.head, mode=mode, target=target):
                        self.assertLess(distance(expected, self.results(case, mode, target)), case.tolerance)

    def test_raised_kernels_have_the_derivatives_of_the_originals(self):
        for case in (TILES, TWO_LAUNCHES):
            with self.subTest(head=case.head):
                self.ebbtide("check", *case.command("adjoint", "cpu")[1:], "--set", "n=19")

    def test_cuda_is_raised_again_with_the_same_results(self):
        for case in CASES:
            with self.subTest(head=case.head):
                self.ebbtide(*case.command("adjoint", "cuda"), "-o", case.head)
                again = f"{case.head}_again"
                self.ebbtide(
                    *("port", case.head, "--head", case.head + "_b", "--target", "cpu"),
                    *("-o", again, "--library", f"{again}/lib.so"),
                )
                found = apart(call, self.root / again / "lib.so", case, "adjoint")
                self.assertLess(distance(self.results(case, "adjoint", "cpu"), found), case.tolerance)

    @unittest.skipUnless(shutil.which("nvcc"), "needs nvcc")
    def test_cuda_compiles_without_spills_or_atomics(self):
        for case in [TILES, *WORKLOAD_CASES]:
            with self.subTest(head=case.head):
                self.ebbtide(*case.command("adjoint", "cuda"), "-o", case.head)
                (kernels,) = (self.root / case.head).glob("*_kernels.cu")
                self.assertNotIn("atomic", kernels.read_text())
                architectures = [f"-gencode=arch=compute_{sm},code=sm_{sm}" for sm in (80, 90)]
                done = subprocess.run(
                    ["nvcc", "-c", "-Werror=all-warnings", "--ptxas-options=-v", *architectures, kernels],
                    cwd=self.root,
                    capture_output=True,
                    text=True,
                    check=False,
                )
                self.assertEqual(done.returncode, 0, done.stderr)
                self.assertEqual(set(re.findall(r"(\d+) bytes spill", done.stderr)), {"0"})
