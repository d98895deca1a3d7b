"""Old Fortran, directives, complex numbers, and libraries that have no source."""

import subprocess
from pathlib import Path

from project import HEAD, Project

LEGACY = Path(__file__).parent / "legacy"


def kernel(body: str) -> str:
    return f"subroutine f(n, x, y)\ninteger n\nreal(8) x(n), y(n)\n{body}\nend\n"


class LegacyFortran(Project):
    def passes(self, name: str, *flags: str) -> None:
        output = self.ebbtide("check", str(LEGACY / name), *HEAD, "--set", "n=12", *flags)
        self.assertIn("check passed", output)

    def refusal(self, source: str) -> str:
        return self.refused("adjoint", self.write("f.f90", source), *HEAD, "-o", "out")

    def test_shared_storage(self):
        self.passes("storage.f")

    def test_complex_numbers(self):
        self.passes("complex.f90")

    def test_directives(self):
        self.passes("regions.f90")

    def test_library_without_source(self):
        build = ["gfortran", "-fPIC", "-c", "-Jlib", str(LEGACY / "library.f90")]
        (self.root / "lib").mkdir()
        subprocess.run(build, cwd=self.root, check=True)
        subprocess.run(["ar", "rc", "lib/libtoolkit.a", "library.o"], cwd=self.root, check=True)
        self.passes("client.f90", "-Ilib", "-Llib", "-ltoolkit")

    def test_errors_matter_only_where_a_derivative_goes(self):
        broken = "subroutine g(x)\nuse absent\nreal(8) x\nx = x*factor\nend\n"
        with_data = kernel("real(8) c\ndata c /2.5d0/\ny = c*x")
        sources = self.write("g.f90", broken), self.write("f.f90", with_data)
        self.assertIn("(2.5)", self.ebbtide("tangent", *sources, *HEAD, "--print-ir"))
        self.assertRegex(self.refusal(broken + kernel("y = x\ncall g(y(1))")), r"f.f90:2:.*'absent'")

    def test_derivatives_through_files_are_refused(self):
        for unit, between in (("9", "rewind 9"), ("text", "")):
            with self.subTest(unit):
                body = f"character(40) text\nwrite ({unit}, *) x(1)\n{between}\nread ({unit}, *) y(1)"
                self.assertIn("derivative", self.refusal(kernel(body)))
