"""Ebbtide differentiates its own output."""

import json
import os
import subprocess
import sys
import unittest
from pathlib import Path

from project import HEAD, Project

PROGRAMS = Path(__file__).parent / "second_order"
CHANNEL = Path(__file__).parents[3] / "shared/workloads/channel.f90"
STEADY = Path(__file__).parent / "steady"
# Unoptimised, every routine computes the same values, so a perfect fit has seeds of exactly 0.
PLAIN = {"CFLAGS": "-O0", "FFLAGS": "-O0", "CXXFLAGS": "-O0"}
OF_ADJOINT = ("--head", "f_b", "--wrt", "x", "--of", "xb")
OF_TANGENT = ("--head", "f_d", "--wrt", "x", "--of", "yd")


class Hessians(Project):
    def first(self, mode, source, *flags):
        self.write(source, (PROGRAMS / source).read_text())
        self.ebbtide(mode, source, *HEAD, "-o", "first", "--grain", "2", *flags)

    def products(self, mode, name, *words):
        self.ebbtide(mode, *words, "-o", "second", "--library", "second.so", "--grain", "2", **PLAIN)
        done = subprocess.run(
            [sys.executable, PROGRAMS / "products.py", self.root / "second.so", name],
            env={
                **os.environ,
                "EBBTIDE_MEMORY": "least",
                "OMP_NUM_THREADS": "2",
                "OMP_WAIT_POLICY": "passive",
            },
            stdout=subprocess.PIPE,
            timeout=100,
            check=True,
        )
        report = json.loads(done.stdout)
        for point in ("misfit", "perfect fit"):
            self.assertLess(report[point]["symmetry"], 1e-12, report)
            self.assertLess(report[point]["differences"], 1e-7, report)

    def test_tangent_of_adjoint_in_c(self):
        self.first("adjoint", "fit.c", "--memory", "1M")
        self.assertIn("ebbtide_must_replay", self.derivative_file("first").read_text())
        self.products("tangent", "f_b_d", "first", *OF_ADJOINT)

    def test_several_products_in_fortran_from_named_files(self):
        self.first("adjoint", "fit.f90", "--memory", "1M")
        (derivative,) = (p for p in self.root.glob("first/fit_b*") if "ebbtide_must_replay" in p.read_text())
        self.products("tangent", "f_b_dv", "fit.f90", str(derivative), *OF_ADJOINT, "--directions", "3")

    def test_adjoint_of_tangent_in_c(self):
        self.first("tangent", "fit.c")
        self.products("adjoint", "f_d_b", "first", *OF_TANGENT)

    def test_adjoint_of_tangent_in_fortran(self):
        self.first("tangent", "fit.f90")
        self.products("adjoint", "f_d_b", "first", *OF_TANGENT)

    def test_check_in_cxx(self):
        source = (PROGRAMS / "fit.c").read_text().replace("= malloc", "= (double *)malloc")
        self.ebbtide("adjoint", self.write("fit.cpp", source), *HEAD, "-o", "first")
        report = self.ebbtide("check", "first", *OF_ADJOINT, "--set", "n=9", **PLAIN)
        self.assertIn("its tangent is checked alone", report)
        self.assertRegex(report, r"tangent against differences.* ok")

    @unittest.skipUnless(CHANNEL.exists(), "the workloads are not here")
    def test_the_channel(self):
        self.ebbtide("adjoint", str(CHANNEL), "--head", "residual(r)/(vx,k)", "-o", "first")
        report = self.ebbtide("check", "first", "--head", "residual_b(vxb)/(vx)", **PLAIN)
        self.assertRegex(report, r"adjoint against tangent.* ok")

    def test_refusals(self):
        self.first("adjoint", "fit.c")
        self.assertIn(
            "has a tangent, but no adjoint", self.refused("adjoint", "first", *OF_ADJOINT, "-o", "second")
        )
        self.assertIn("name another folder", self.refused("tangent", "first", *OF_ADJOINT, "-o", "first"))
        self.ebbtide("adjoint", str(STEADY / "buffers.c"), *HEAD, "-o", "steady")
        self.assertIn("fixed-point loop", self.refused("tangent", "steady", *OF_ADJOINT, "-o", "second"))
