"""C++ input: the language, the standard library, heads with objects, and what is refused."""

import subprocess
from pathlib import Path

from project import Project

CXX = Path(__file__).parent / "cxx"
HEAT = (str(CXX / "heat.cpp"), str(CXX / "run_heat.cpp"))


class Cxx(Project):
    def check(self, *words):
        self.assertIn("check passed", self.ebbtide("check", *words))

    def test_language(self):
        self.check(str(CXX / "language.cpp"), "--head", "f", "--wrt", "x", "--of", "y", "--set", "n=12")

    def test_library(self):
        sizes = ("--extent", "x=12", "--extent", "y=7")
        self.check(
            str(CXX / "library.cpp"), "--head", "f", "--wrt", "x", "--of", "y", "--set", "n=12", *sizes
        )

    def test_a_class_from_another_file(self):
        self.check(*HEAT, "--head", "run", "--wrt", "x", "--of", "run", "--set", "n=8")

    def test_a_method_with_private_members(self):
        self.check(*HEAT, "--head", "Solver::step", "--wrt", "u_,conductivity,dt", "--of", "u_", "--run", "")

    def test_a_private_method(self):
        self.check(*HEAT, "--head", "Solver::flux", "--wrt", "u_", "--run", "")

    def test_a_hidden_template_is_exported_in_its_namespace(self):
        self.ebbtide("adjoint", HEAT[0], "--head", "total<double>", "--wrt", "x", "-o", "out")
        self.write(
            "main.cpp",
            """#include "out/heat_b.h"
            int main() {
                double x[] = {3, 4}, xb[] = {0, 0};
                heat::total_b(2, x, xb, 1.0);
                return xb[0] == 6 && xb[1] == 8 ? 0 : 1;
            }""",
        )
        build = ["g++", "-Wall", "-Werror", "-fopenmp", f"-I{CXX}", "main.cpp", "out/heat_b.cpp"]
        runtime = [str(path) for path in (self.root / "out").glob("*.c")]
        subprocess.run([*build, "-xc", *runtime] if runtime else build, cwd=self.root, check=True)
        subprocess.run(["./a.out"], cwd=self.root, check=True)

    def test_refusals_are_listed_together(self):
        source = self.write(
            "grow.cpp",
            """#include <vector>
            void f(std::vector<double> &x, double *y) {
                x.push_back(x[0]);
                try { y[0] = x[1]; } catch (...) { y[0] = 0; }
            }""",
        )
        message = self.refused("adjoint", source, "--head", "f", "-o", "out", status=1)
        self.assertRegex(message, r"grow.cpp:3:\d+: error: this changes the size")
        self.assertRegex(message, r"grow.cpp:4:\d+: error: the program goes on after")

    def test_no_derivative_is_lost_in_a_foreign_object(self):
        for name, body in {
            "map": "std::map<int, double> m; m[1] = x[0]; y[0] = m[1];",
            "text": "const std::string s = std::to_string(x[0]); y[0] = std::stod(s);",
            "union": "union { double a; long b; } u; u.a = x[0]; y[0] = u.a;",
        }.items():
            with self.subTest(name):
                source = self.write(
                    f"{name}.cpp",
                    f"#include <map>\n#include <string>\nvoid f(const double *x, double *y) {{ {body} }}",
                )
                self.assertIn(f"{name}.cpp:3:", self.refused("adjoint", source, "--head", "f", "-o", "out"))
