"""What generated code moves and launches, and what it says when the device fails it."""

import os
import re
import shutil
import subprocess
import sys
import unittest
from pathlib import Path

from device_cases import HEAT, MARCH, PROGRAMS, TWO_LAUNCHES
from project import Project


class DeviceRuntime(Project):
    def build(self, case, mode, target="opencl"):
        self.ebbtide(*case.command(mode, target), "-o", "out", "--library", "out/lib.so")

    def log_of(self, case, mode, status=0, **environment):
        script = f"import device_cases as d, sys; d.call(sys.argv[1], d.{case.head.upper()}, {mode!r})"
        done = subprocess.run(
            [sys.executable, "-B", "-c", script, self.root / "out/lib.so"],
            cwd=Path(__file__).parent,
            env={**os.environ, "EBBTIDE_LOG": "debug", **environment},
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stderr

    def test_two_launches_become_one(self):
        for mode in ("port", "adjoint"):
            with self.subTest(mode=mode):
                self.build(TWO_LAUNCHES, mode)
                self.assertRegex(self.log_of(TWO_LAUNCHES, mode), r"\b1 launch")

    def test_a_hundred_steps_move_each_field_once(self):
        for mode, fields in (("port", 2), ("adjoint", 4)):
            with self.subTest(mode=mode):
                self.build(MARCH, mode)
                log = self.log_of(MARCH, mode)
                self.assertGreaterEqual(int(re.findall(r"(\d+) launches", log)[-1]), 100)
                self.assertEqual(len(re.findall(r"\b2[34]\d\d bytes to the device", log)), fields, log[-999:])

    def test_a_flawed_device_ends_the_program_with_the_cause(self):
        self.build(HEAT, "adjoint")
        library = str(self.root / "broken.so")
        subprocess.run(["gcc", "-shared", "-fPIC", PROGRAMS / "broken_opencl.c", "-o", library], check=True)
        causes = {
            "devices": "finds no device",
            "doubles": "Toy has no double",
            "memory": "Toy is out of memory",
        }
        for flaw, cause in causes.items():
            with self.subTest(flaw=flaw):
                self.assertIn(
                    cause, self.log_of(HEAT, "adjoint", 1, EBBTIDE_OPENCL_LIBRARY=library, FLAW=flaw)
                )
        missing = str(self.root / "missing.so")
        self.assertIn("no OpenCL library", self.log_of(HEAT, "adjoint", 1, EBBTIDE_OPENCL_LIBRARY=missing))
        self.assertIn("EBBTIDE_DEVICE", self.log_of(HEAT, "adjoint", 1, EBBTIDE_DEVICE="99"))

    @unittest.skipUnless(shutil.which("nvcc"), "needs nvcc")
    def test_cuda_never_falls_back_to_the_cpu(self):
        self.build(HEAT, "adjoint", "cuda")
        log = self.log_of(HEAT, "adjoint", 1, CUDA_VISIBLE_DEVICES="")
        self.assertRegex(log, "no CUDA driver|CUDA finds no device")

    def test_the_gpu_suite_needs_no_ebbtide_and_sees_a_wrong_result(self):
        def suite(command, **environment):
            words = [command, self.root, "--target", "opencl", "--heads", "heat", "--side", "64"]
            return subprocess.run(
                [sys.executable, "-B", Path(__file__).with_name("gpu_suite.py"), *words],
                env={**os.environ, **environment},
                capture_output=True,
                text=True,
                check=False,
            )

        self.assertIn("has no sources", suite("run").stderr)
        self.assertEqual(suite("generate").returncode, 0)
        done = suite("run", EBBTIDE="missing")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertRegex(done.stdout, r"heat .* ok\ndiffusion adjoint")
        expected = self.root / "heat/expected.json"
        expected.write_text(expected.read_text().replace("[", "[-", 1))
        self.assertRegex(suite("run").stdout, "heat .* FAILED")
